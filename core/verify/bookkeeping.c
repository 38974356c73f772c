/* Damage to what the allocators keep for themselves, named after the blocks around it. */
#include <inttypes.h>

#include "core/verify/internal.h"

enum {
    TAIL_SIZE = 8,
};

typedef struct {
    uint64_t value;
    ms_graph_pointer found;
} pointer_search;

static ms_error *match_pointer(void *context, ms_graph_pointer pointer)
{
    pointer_search *search = context;
    if (pointer.value != search->value)
        return NULL;
    search->found = pointer;
    return &ms_stop;
}

/* Where bounds are unknown, the graph has no node for what an untyped pointer leads to. */
static ms_error *find_owner(ms_verifier *self, uint64_t block, const char **out)
{
    MS_AUTO(ms_text_free) ms_text name = {0};
    pointer_search search = {block};
    ms_object pointer;
    MS_TRY(ms_format_block_owner(self->graph, block, &name));
    if (!name.length && MS_FIND(&self->blocks->unknown, block))
        MS_TRY(ms_error_except(ms_graph_each_pointer(self->graph, match_pointer, &search),
                               MS_ERROR_STOP));
    if (search.found.node)
        MS_TRY(ms_graph_name_pointer(self->graph, search.found, MS_PATH_SHORT, &name, &pointer));
    return ms_verifier_keep(self, &name, out);
}

static void format_named(uint64_t block, const char *owner, ms_text *out)
{
    ms_text_format(out, "0x%" PRIx64, block);
    if (owner)
        ms_text_format(out, " (%s)", owner);
}

static bool ends_in_text(const ms_memory *memory, ms_range range)
{
    uint8_t tail[TAIL_SIZE];
    if (ms_range_size(range) < sizeof tail ||
        !ms_memory_read(memory, range.end - sizeof tail, tail, sizeof tail))
        return false;
    for (size_t i = 0; i < sizeof tail; i++)
        if (!ms_is_text_byte(tail[i]))
            return false;
    return true;
}

static ms_error *describe_neighbour(ms_verifier *self, const ms_block *before, ms_finding *finding,
                                    ms_text *out)
{
    const ms_memory *memory = &self->blocks->snapshot->host;
    finding->neighbour = before->range.start;
    MS_TRY(find_owner(self, finding->neighbour, &finding->neighbour_owner));
    ms_text_format(out, "; it follows the %s%s-byte block ",
                   ms_block_is_free(before) ? "free " : "",
                   ms_count(ms_range_size(before->range)).text);
    format_named(finding->neighbour, finding->neighbour_owner, out);
    if (ends_in_text(memory, before->range)) {
        ms_text_add(out, ", which ends in ");
        ms_format_sample(memory, (ms_range){before->range.end - TAIL_SIZE, before->range.end}, out);
    }
    return NULL;
}

static ms_error *describe_header(ms_verifier *self, const ms_damage *damage, ms_finding *finding,
                                 ms_text *out)
{
    const ms_blocks *blocks = self->blocks;
    MS_AUTO(ms_text_free) ms_text block = {0};
    uint64_t size = 0, word = ms_range_size(damage->range);
    bool is_size = ms_damage_is_size(blocks, damage);
    format_named(damage->block, finding->owner, &block);
    MS_TRY(ms_text_check(&block));
    ms_format_header(damage, block.data, out);
    ms_text_add(out, " overwritten: ");
    if (is_size && ms_memory_read_pointer(&blocks->snapshot->host, damage->range.start, &size))
        ms_text_format(out, "size 0x%" PRIx64, size);
    else
        ms_format_sample(&blocks->snapshot->host, damage->range, out);
    MS_TRY(ms_advise_blame(&self->adviser, damage->range, MS_WHO_WROTE_IT, &finding->advice));

    size_t next = MS_SEEK(&blocks->all, damage->range.start);
    const ms_segment *segment = MS_FIND(&blocks->segments, damage->range.start);
    if (!segment || next <= segment->first || damage->range.start >= damage->block)
        return NULL;
    const ms_block *before = &blocks->all.items[next - 1];
    if (ms_ranges_overlap(&blocks->unknown, (ms_range){before->range.end, damage->range.start}))
        return NULL;
    MS_TRY(describe_neighbour(self, before, finding, out));
    /* A size that is wrong but plausible leads the walk to a place where no header ever was. */
    if (!is_size || finding->owner || ms_block_is_free(before) ||
        !MS_FIND(&blocks->unknown, damage->block))
        return NULL;
    ms_text_add(out, "; or there never was a header here, and that block's own size is wrong");
    return ms_advise_blame(&self->adviser,
                           (ms_range){before->range.start - word, before->range.start},
                           "to see who wrote that size", &finding->advice);
}

static ms_error *describe_free_block(ms_verifier *self, const ms_damage *damage,
                                     ms_finding *finding, ms_text *out)
{
    ms_text_add(out, "free block ");
    format_named(damage->block, finding->owner, out);
    ms_text_format(out, " changed (write after free?); malloc's own word at +%" PRIu64 " is now ",
                   damage->range.start - damage->block);
    ms_format_sample(&self->blocks->snapshot->host, damage->range, out);
    MS_TRY(ms_advise_blame(&self->adviser, damage->range, MS_WHO_WROTE_IT, &finding->advice));
    return ms_advise_find(&self->adviser, damage->block, "to see what still points at it",
                          &finding->advice);
}

static ms_error *add_damage(ms_verifier *self, const ms_damage *damage)
{
    static const ms_finding_kind kinds[] = {[MS_DAMAGE_HEADER] = MS_FINDING_HEADER,
                                            [MS_DAMAGE_LINK] = MS_FINDING_FREE_BLOCK,
                                            [MS_DAMAGE_DOUBLE_FREE] = MS_FINDING_DOUBLE_FREE,
                                            [MS_DAMAGE_BAD_FREE] = MS_FINDING_BAD_FREE};
    ms_finding finding = {damage->range, kinds[damage->kind], !self->blocks->is_busy,
                          damage->block};
    MS_AUTO(ms_text_free) ms_text text = {0};
    if (ms_verifier_names(self, finding.kind)) {
        MS_TRY(find_owner(self, damage->block, &finding.owner));
        if (damage->kind == MS_DAMAGE_HEADER)
            MS_TRY(describe_header(self, damage, &finding, &text));
        else if (damage->kind == MS_DAMAGE_LINK)
            MS_TRY(describe_free_block(self, damage, &finding, &text));
        else
            MS_TRY(ms_describe_bad_free(&self->adviser, self->blocks, self->graph, damage, &text,
                                        &finding.advice));
    }
    MS_TRY(ms_verifier_keep(self, &text, &finding.text));
    return MS_APPEND(&self->result->findings, finding);
}

ms_error *ms_verify_bookkeeping(ms_verifier *self)
{
    const ms_blocks *blocks = self->blocks;
    MS_AUTO(ms_blocks_free) ms_blocks all = {0};
    MS_EACH (damage, &blocks->damage)
        MS_TRY(MS_APPEND(&all.damage, *damage));
    for (uint8_t i = 0; ms_allocators[i]; i++) {
        MS_AUTO(ms_blocks_free) ms_blocks own = {blocks->snapshot, .reader = i};
        if (ms_allocators[i]->find_more_damage && ms_blocks_have_state(blocks, i))
            MS_TRY(ms_allocators[i]->find_more_damage(&own, blocks, self->work));
        MS_EACH (damage, &own.damage)
            if (!MS_FIND(&blocks->damage, damage->range.start))
                MS_TRY(MS_APPEND(&all.damage, *damage));
    }
    MS_SORT(&all.damage, ms_range_compare);
    MS_DROP_OVERLAPS(&all.damage);
    MS_EACH (damage, &all.damage) {
        MS_TRY(ms_work_poll(self->work));
        MS_TRY(add_damage(self, damage));
    }
    return NULL;
}
