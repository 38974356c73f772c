/*
 * A Rust variable keeps its bytes when its value is moved out, and the debug info does not say that
 * it has. So a local may seem to own a block that now belongs to something else. Of those that
 * claim one block, only the likeliest is followed:
 *
 * - A holder on the heap or in a static, since nothing can be moved out of those and stay behind.
 * - Among locals, the later, if it is larger, has the same name, or is in a function that was
 * called.
 * - Otherwise it is a guess, as `let b = a` looks just like `a = b`: the later, unless the earlier
 *   is a larger struct, in whose field the value was probably stored. In a diff, one that has come
 *   by the block since goes before both.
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
    bool held_it_before;   /* on the old side of a diff within one process */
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
    uint64_t size = later.local->type->size;
    bool may_have_stored = type->size > size && !ms_rust_variants(type);
    bool was_passed = later.frame != earlier.frame && size == type->size;
    bool is_clear =
        size > type->size || was_passed || strcmp(later.local->name, earlier.local->name) == 0;
    held->is_in_doubt = !is_clear || later.thread != earlier.thread;
    if (!is_clear && later.held_it_before != earlier.held_it_before)
        held->best = later.held_it_before ? earlier : later;
    else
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

/* Where the memory that it owns starts; 0 if it has none. */
static uint64_t read_target(const ms_layout *layout, ms_memory_space *memory, uint64_t address)
{
    ms_cursor cursor;
    uint64_t target = 0;
    if (!layout->value)
        ms_memory_read_pointer(memory->memory, address, &target);
    else if (ms_cursor_start(&cursor, layout->value, &memory->space, address))
        target = cursor.storage.start;
    return target;
}

static bool is_free(const ms_blocks *blocks, uint64_t address)
{
    const ms_block *block = address ? ms_blocks_find(blocks, address) : NULL;
    return block && ms_block_is_free(block);
}

static ms_error *note_life(ms_graph *graph, const ms_pointer_site *site, bool is_dead)
{
    ms_range first = {site->address, site->address + 1};
    /* In another variant, the old bytes there were no such holder. */
    uint64_t old = ms_graph_old_site(graph, site);
    if (is_dead)
        return ms_ranges_add(&graph->holders.dead, first);
    return old && is_free(graph->old->blocks, read_target(site->layout, &graph->old_memory, old))
               ? ms_ranges_add(&graph->holders.were_dead, first)
               : NULL;
}

static ms_error *judge(ms_graph *graph, const holder *own, ms_tenure tenure, uint64_t target,
                       ms_holder_verdict *out, bool *is_dead)
{
    held_block *held;
    HASH_FIND(hh, graph->holders.blocks, &target, sizeof target, held);
    if (!held)
        return own->local && !graph->holders.are_known ? add_held(graph, target, *own) : NULL;
    if (!graph->holders.are_known && own->address != held->best.address) {
        ++*(own->local ? &held->on_stack : &held->on_heap);
        if (tenure == MS_TENURE_SHARES && !is_contested(graph, held, own))
            return NULL;
        weigh(held, *own);
        held->is_in_doubt &= tenure == MS_TENURE_OWNS;
        graph->holders.need_walk |= held->best.address != held->followed || held->is_in_doubt;
    }
    if (own->address == held->best.address)
        *out = held->is_in_doubt ? MS_HOLDER_MAY_OWN : MS_HOLDER_OWNS;
    else if (own->local && (tenure == MS_TENURE_OWNS || own->address == held->followed))
        *out = MS_HOLDER_WAS_MOVED;
    *is_dead = *out == MS_HOLDER_WAS_MOVED && tenure == MS_TENURE_OWNS && !held->is_in_doubt;
    return NULL;
}

ms_error *ms_graph_judge_holder(ms_graph *graph, const ms_pointer_site *site,
                                ms_holder_verdict *out)
{
    holder own = holder_at(graph, site);
    *out = MS_HOLDER_OWNS;
    if (!own.local && !graph->holders.blocks)
        return NULL;
    uint64_t target = own.local && own.local->place == MS_LOCAL_VALUE
                          ? own.local->where
                          : read_target(site->layout, &graph->memory, site->address);
    bool is_dead = own.local && is_free(graph->blocks, target);
    uint64_t old =
        own.local && graph->old && graph->old->is_same_process ? ms_graph_old_site(graph, site) : 0;
    own.held_it_before = old && read_target(site->layout, &graph->old_memory, old) == target;
    if (target && !is_dead)
        MS_TRY(judge(graph, &own, site->layout->tenure, target, out, &is_dead));
    return own.local && site->address ? note_life(graph, site, is_dead) : NULL;
}

ms_local_life ms_graph_life_of(const ms_graph *graph, ms_range part)
{
    if (ms_ranges_overlap(&graph->holders.dead, part))
        return MS_LOCAL_IS_DEAD;
    return ms_ranges_overlap(&graph->holders.were_dead, part) ? MS_LOCAL_WAS_DEAD
                                                              : MS_LOCAL_IS_ALIVE;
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
