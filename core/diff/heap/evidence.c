/* Whether the allocator can have run between the two snapshots. */
#include "core/diff/heap/heap.h"

enum {
    RETURN_ADDRESS_REACH = 256, /* bytes below the stack pointer */
};

static bool is_unchanged(ms_diff *diff, ms_range range)
{
    ms_diff_space *host = diff->spaces.items;
    const ms_range *compared = MS_FIND(&host->compared, range.start);
    return range.start >= range.end || (compared && range.end <= compared->end &&
                                        ms_delta_next(&host->delta, range) == range.end);
}

static bool is_state_unchanged(ms_diff *diff)
{
    const ms_blocks *old = &diff->heap->old.blocks, *new = &diff->heap->new.blocks;
    if (!new->state.count || old->all.count != new->all.count)
        return false;
    MS_EACH (segment, &new->segments)
        if (!ms_blocks_have_state(new, segment->allocator))
            return false;
    MS_EACH (range, &new->state)
        if (!is_unchanged(diff, *range))
            return false;
    for (size_t i = 0; i < new->all.count; i++) {
        const ms_block *before = &old->all.items[i], *after = &new->all.items[i];
        if (before->range.start != after->range.start || before->state != after->state ||
            before->list != after->list ||
            (after->state == MS_BLOCK_INTERNAL && !is_unchanged(diff, after->range)))
            return false;
    }
    return true;
}

/* Whether the thread moved forward within one frame, and left below its stack pointer no return
 * address from the code in between. */
static bool advanced_without_call(ms_diff *diff, const ms_thread *old, const ms_thread *new)
{
    if (!old || !new || !old->frames.count || !new->frames.count || old->sp != new->sp ||
        old->frames.items->pc >= new->frames.items->pc)
        return false;
    uint64_t word = diff->new->host.platform.pointer_size, value;
    for (uint64_t back = word; back <= RETURN_ADDRESS_REACH; back += word)
        if (!ms_memory_read_pointer(&diff->new->host, new->sp - back, &value) ||
            (value > old->frames.items->pc && value <= new->frames.items->pc))
            return false;
    return true;
}

static bool made_no_calls(ms_diff *diff)
{
    const ms_snapshot *new = diff->new;
    MS_EACH (thread, &new->threads) {
        /* The locals of a function that calls nothing may be in the red zone. */
        uint64_t end = thread->sp;
        for (size_t i = 0; thread->frames.count && i < thread->frames.items->local_count; i++) {
            const ms_local *local = &thread->frames.items->locals[i];
            if (local->place == MS_LOCAL_IN_MEMORY && ms_range_has(thread->red_zone, local->where))
                end = ms_min(end, local->where);
        }
        const ms_range *held = MS_FIND(&diff->spaces.items->compared, end - 1);
        if (!held || !is_unchanged(diff, (ms_range){ms_max(held->start, thread->stack.start), end}))
            return false;
    }
    return advanced_without_call(diff, ms_snapshot_thread(diff->old, new->thread),
                                 ms_snapshot_thread(new, new->thread));
}

void ms_heap_check_activity(ms_diff *diff)
{
    diff->heap->is_state_unchanged = is_state_unchanged(diff);
    diff->heap->made_no_calls = diff->heap->is_state_unchanged && made_no_calls(diff);
}
