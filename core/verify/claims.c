/*
 * Pointers and lengths that a description vouches for, and that the blocks contradict. A program
 * that is stopped in the middle of a change may be about to put that right.
 */
#include <inttypes.h>

#include "core/value/described/descriptions.h"
#include "core/verify/internal.h"

enum {
    DANGLING_LIMIT = 4096, /* of the pointers into free blocks whose rules are looked up */
};

typedef struct {
    ms_verifier *verifier;
    ms_description_list descriptions;
    ms_graph_faults faults;
    size_t dangling;
    bool is_freeing;
    ms_ranges locals; /* one byte for each address that a local of any frame points at */
} claims;

static void free_claims(claims *all)
{
    ms_array_free(&all->descriptions);
    ms_array_free(&all->faults);
    ms_array_free(&all->locals);
}

/* `place` is "FILE:LINE". If it is null, asks whether the user has any description at all. */
static bool is_users(const claims *all, const char *place)
{
    MS_EACH (description, &all->descriptions) {
        const ms_description_source *source = ms_description_origin(*description);
        if (source->kind != MS_DESCRIPTION_SHIPPED &&
            (!place || (ms_starts_with(place, source->name) && place[strlen(source->name)] == ':')))
            return true;
    }
    return false;
}

static bool is_vouched_for(const claims *all, const ms_graph_fault *fault)
{
    return fault->is_entry || (fault->place && is_users(all, fault->place));
}

static ms_error *take_local(claims *all, ms_graph_pointer pointer)
{
    ms_node node;
    const ms_frame *frame = NULL;
    MS_TRY(ms_graph_node(all->verifier->graph, pointer.node, &node));
    if (node.kind == MS_NODE_ROOT)
        MS_TRY(ms_graph_frame(all->verifier->graph, pointer.node, &frame));
    return frame && pointer.value < UINT64_MAX
               ? MS_APPEND(&all->locals, (ms_range){pointer.value, pointer.value + 1})
               : NULL;
}

/* Adds a fault for a pointer into a free block, if a rule of the user's says that it has elements.
 */
static ms_error *take_counted(claims *all, ms_graph_pointer pointer)
{
    const ms_blocks *blocks = all->verifier->blocks;
    const ms_block *block = ms_blocks_find(blocks, pointer.value);
    if (!block || !ms_block_is_free(block) || !pointer.address || all->dangling++ >= DANGLING_LIMIT)
        return NULL;
    MS_AUTO(ms_text_free) ms_text name = {0};
    ms_memory_space memory = ms_memory_as_space(&blocks->snapshot->host);
    ms_object member;
    ms_described_count count;
    MS_TRY(ms_graph_name_pointer(all->verifier->graph, pointer, MS_PATH_SHORT, &name, &member));
    if (!ms_described_has_count(member.type) ||
        ms_described_count_of(member.type, &memory.space, pointer.address, &count) !=
            MS_RULE_HOLDS ||
        !count.used)
        return NULL;
    ms_graph_fault fault = {MS_FAULT_FREED, pointer};
    fault.place = ms_described_place(member.type, &memory.space, pointer.address);
    return is_vouched_for(all, &fault) ? MS_APPEND(&all->faults, fault) : NULL;
}

static ms_error *take_pointer(void *context, ms_graph_pointer pointer)
{
    MS_TRY(take_local(context, pointer));
    return is_users(context, NULL) ? take_counted(context, pointer) : NULL;
}

static ms_error *describe_dangling(ms_verifier *self, const ms_graph_fault *fault,
                                   const ms_block *block, ms_finding *finding, ms_text *out)
{
    uint64_t end;
    ms_text_format(out, " leads into the free block 0x%" PRIx64, block->range.start);
    if (finding->range.start)
        MS_TRY(ms_advise_blame(&self->adviser, finding->range, "to see who stored it",
                               &finding->advice));
    /* Only an allocator that keeps a link in the block writes to it. */
    if (ms_blocks_use(self->blocks, block->range.start, &end) == MS_BYTES_BOOKKEEPING)
        return ms_advise_blame(&self->adviser, block->range, "to see who freed it",
                               &finding->advice);
    return ms_advise_find(&self->adviser, fault->pointer.value, "to see what else points at it",
                          &finding->advice);
}

static ms_error *describe_length(ms_verifier *self, const ms_graph_fault *fault,
                                 const ms_block *block, ms_finding *finding, ms_text *out)
{
    uint64_t value = fault->pointer.value;
    if (fault->kind == MS_FAULT_TOO_LONG && block)
        ms_text_format(out, " claims %s bytes at 0x%" PRIx64 ", and its block has %s left",
                       ms_count(fault->size).text, value, ms_count(block->range.end - value).text);
    else
        ms_text_add(out, " does not make sense");
    /* A length that lies in front of the data is the first thing that an overflow hits. */
    if (block && block > self->blocks->all.items && block[-1].range.end == block->range.start) {
        finding->neighbour = block[-1].range.start;
        ms_text_add(out, "; its block follows ");
        MS_TRY(ms_format_named_block(self->graph, finding->neighbour, out));
    }
    if (block && !ms_range_has(block->range, fault->pointer.address))
        MS_TRY(ms_advise_blame(&self->adviser, block->range, "to see who wrote the block's start",
                               &finding->advice));
    return finding->range.start ? ms_advise_blame(&self->adviser, finding->range,
                                                  "to see who stored it", &finding->advice)
                                : NULL;
}

static ms_error *add_fault(const claims *all, const ms_graph_fault *fault, const ms_ranges *locals)
{
    ms_verifier *self = all->verifier;
    static const ms_finding_kind kinds[] = {[MS_FAULT_NONSENSE] = MS_FINDING_NONSENSE,
                                            [MS_FAULT_TOO_LONG] = MS_FINDING_PAST_END,
                                            [MS_FAULT_FREED] = MS_FINDING_DANGLING};
    const ms_block *block = ms_blocks_find(self->blocks, fault->pointer.value);
    uint64_t member = fault->pointer.address,
             word = self->blocks->snapshot->host.platform.pointer_size;
    ms_finding finding = {{member, member + word},
                          kinds[fault->kind],
                          fault->kind == MS_FAULT_TOO_LONG,
                          block ? block->range.start : 0};
    finding.is_doubt = true;
    if (fault->kind == MS_FAULT_FREED && !block)
        return NULL;
    if (fault->kind == MS_FAULT_FREED) {
        const ms_block *holder = ms_blocks_find(self->blocks, member);
        finding.is_certain = !self->blocks->is_busy && !all->is_freeing &&
                             !ms_ranges_overlap(locals, block->range) &&
                             !(holder && ms_ranges_overlap(locals, holder->range));
    }
    MS_AUTO(ms_text_free) ms_text text = {0}, name = {0};
    if (ms_verifier_names(self, finding.kind)) {
        ms_object pointer;
        MS_TRY(ms_graph_name_pointer(self->graph, fault->pointer, MS_PATH_SHORT, &name, &pointer));
        MS_TRY(ms_verifier_keep(self, &name, &finding.owner));
        ms_text_add(&text, ms_text_string(&name));
        MS_TRY(fault->kind == MS_FAULT_FREED
                   ? describe_dangling(self, fault, block, &finding, &text)
                   : describe_length(self, fault, block, &finding, &text));
        if (fault->place)
            ms_text_format(&text, "; by the rule at %s", fault->place);
        if (!finding.is_certain)
            ms_text_add(&text, "; the program may be in the middle of changing it");
    }
    MS_TRY(ms_verifier_keep(self, &text, &finding.text));
    return MS_APPEND(&self->result->findings, finding);
}

/* Whether a thread is in a function that, by its name, takes things apart. */
static bool is_freeing(const ms_snapshot *snapshot)
{
    static const char *const verbs[] = {"free",    "close",  "destr", "delete", "dealloc", "clear",
                                        "release", "remove", "empty", "sweep",  "::~"};
    MS_EACH (thread, &snapshot->threads)
        MS_EACH (frame, &thread->frames)
            for (size_t i = 0; frame->function && i < MS_COUNT(verbs); i++)
                if (strcasestr(frame->function, verbs[i]))
                    return true;
    return false;
}

ms_error *ms_verify_claims(ms_verifier *self)
{
    MS_AUTO(free_claims) claims all = {self};
    MS_AUTO(ms_array_free) ms_ranges locals = {0};
    MS_TRY(ms_descriptions_for(self->blocks->snapshot, &all.descriptions));
    self->result->has_descriptions = all.descriptions.count;
    /* Outside its lists and maps, a library leaves pointers stale all the time. */
    MS_EACH (fault, ms_graph_faults_of(self->graph))
        if (is_vouched_for(&all, fault))
            MS_TRY(MS_APPEND(&all.faults, *fault));
    if (all.faults.count || is_users(&all, NULL))
        MS_TRY(ms_graph_each_pointer(self->graph, take_pointer, &all));
    all.is_freeing = all.faults.count && is_freeing(self->blocks->snapshot);
    MS_TRY(ms_ranges_add_unsorted(&locals, &all.locals));
    MS_EACH (fault, &all.faults)
        MS_TRY(add_fault(&all, fault, &locals));
    return NULL;
}
