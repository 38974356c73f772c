/*
 * A Rust variable keeps its bytes when its value is moved out, and the debug info does not say that
 * it has. So a local may seem to own a block that now belongs to something else. Of those that
 * claim one block, only the likeliest is followed:
 *
 * - A holder on the heap or in a static, since nothing can be moved out of those and stay behind.
 * - Among locals, the later. That is a guess if the earlier is a larger struct, and then that one
 * is taken: a value may have been stored in its field, or been taken from it.
 *
 * The first walk learns who they are. If it has followed a loser, it is made again.
 */
#include "core/base/hash.h"
#include "core/heap/internal.h"

typedef struct {
    uint64_t address;
    const ms_thread *thread;
    const ms_frame *frame;
    const ms_local *local; /* null if it is not in one */
} holder;

typedef struct ms_held_block {
    uint64_t target;
    holder best;
    uint64_t followed; /* the address of the first holder that was */
    uint64_t on_heap;  /* how many such holders an Rc has */
    uint64_t on_stack;
    bool is_in_doubt;
    UT_hash_handle hh;
} held_block;

static holder holder_at(const ms_graph *graph, const ms_pointer_site *site)
{
    const ms_record *record = &graph->records.items[site->node];
    const ms_root *root =
        record->edge == MS_EDGE_ROOT ? &graph->roots.items[record->ordinal] : NULL;
    if (!root || !root->local || root->local->is_static)
        return (holder){site->address};
    return (holder){site->address, root->thread, root->frame, root->local};
}

/* A frame has the locals of its innermost block first, and each `let` opens one. */
static bool is_later(const holder *a, const holder *b)
{
    if (a->thread != b->thread)
        return a->thread->id.number > b->thread->id.number;
    return a->frame != b->frame ? a->frame->number < b->frame->number : a->local < b->local;
}

static void weigh(held_block *held, holder rival)
{
    if (!held->best.local || !rival.local) {
        held->best = held->best.local ? rival : held->best;
        held->is_in_doubt = false;
        return;
    }
    holder later = is_later(&rival, &held->best) ? rival : held->best;
    holder earlier = later.address == rival.address ? held->best : rival;
    const ms_type *type = earlier.local->type;
    bool may_have_stored = type->size > later.local->type->size && !ms_rust_variants(type);
    held->is_in_doubt = may_have_stored || later.thread != earlier.thread;
    held->best = may_have_stored ? earlier : later;
}

/* Any live Rc gives a true name, so its holders are weighed only if they outnumber its count. */
static bool is_contested(const ms_graph *graph, const held_block *held, const holder *rival)
{
    uint64_t count;
    return ms_memory_read_pointer(&graph->snapshot->host, held->target, &count) &&
           (rival->local ? held->on_stack + held->on_heap > count : held->on_heap >= count);
}

static ms_error *add_held(ms_graph *graph, uint64_t target, holder first)
{
    held_block *held = ms_arena_alloc(&graph->arena, sizeof *held);
    if (!held)
        return &ms_no_memory;
    *held = (held_block){target, first, first.address, .on_stack = 1};
    HASH_ADD(hh, graph->holders.blocks, target, sizeof target, held);
    return ms_hash_check(&held->hh);
}

ms_error *ms_graph_judge_holder(ms_graph *graph, const ms_pointer_site *site, ms_tenure tenure,
                                uint64_t target, ms_holder_verdict *out)
{
    holder own = holder_at(graph, site);
    held_block *held;
    *out = MS_HOLDER_OWNS;
    HASH_FIND(hh, graph->holders.blocks, &target, sizeof target, held);
    if (!held)
        return own.local && !graph->holders.are_known ? add_held(graph, target, own) : NULL;
    if (!graph->holders.are_known && own.address != held->best.address) {
        ++*(own.local ? &held->on_stack : &held->on_heap);
        if (tenure == MS_TENURE_SHARES && !is_contested(graph, held, &own))
            return NULL;
        weigh(held, own);
        held->is_in_doubt &= tenure == MS_TENURE_OWNS;
        graph->holders.need_walk |= held->best.address != held->followed || held->is_in_doubt;
    }
    if (own.address == held->best.address)
        *out = held->is_in_doubt ? MS_HOLDER_MAY_OWN : MS_HOLDER_OWNS;
    else if (own.local && (tenure == MS_TENURE_OWNS || own.address == held->followed))
        *out = MS_HOLDER_WAS_MOVED;
    return NULL;
}

void ms_graph_doubt_nodes(ms_graph *graph, size_t first)
{
    for (size_t id = first; id < graph->records.count; id++)
        graph->records.items[id].is_disputed = graph->records.items[id].follows_dispute = true;
}

void ms_graph_forget_holders(ms_graph *graph)
{
    HASH_CLEAR(hh, graph->holders.blocks);
}
