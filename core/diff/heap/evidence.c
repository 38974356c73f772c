/* Whether the allocator can have run between the two snapshots. */
#include "core/diff/heap/heap.h"

enum {
    RETURN_ADDRESS_REACH = 256, /* bytes below the stack pointer */
};

static bool is_state_unchanged(ms_diff *diff)
{
    const ms_blocks *old = &diff->heap->old.blocks, *new = &diff->heap->new.blocks;
    if (!new->state.count || old->all.count != new->all.count)
        return false;
    MS_EACH (segment, &new->segments)
        if (!ms_blocks_have_state(new, segment->allocator))
            return false;
    MS_EACH (range, &new->state)
        if (!ms_diff_is_unchanged(diff, *range))
            return false;
    for (size_t i = 0; i < new->all.count; i++) {
        const ms_block *before = &old->all.items[i], *after = &new->all.items[i];
        if (before->range.start != after->range.start || before->state != after->state ||
            before->list != after->list ||
            (after->state == MS_BLOCK_INTERNAL && !ms_diff_is_unchanged(diff, after->range)))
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
        if (!held ||
            !ms_diff_is_unchanged(diff, (ms_range){ms_max(held->start, thread->stack.start), end}))
            return false;
    }
    return advanced_without_call(diff, ms_snapshot_thread(diff->old, new->thread),
                                 ms_snapshot_thread(new, new->thread));
}

static bool has_other_value(const ms_frame *old, const ms_local *local)
{
    for (size_t i = 0; i < old->local_count; i++)
        if (old->locals[i].place == MS_LOCAL_VALUE && strcmp(old->locals[i].name, local->name) == 0)
            return old->locals[i].where != local->where;
    return false;
}

/* A thread that went once round a loop looks as if it had only moved forward, except that
 * something has counted the round: a local, or a global of the program's. */
static bool may_have_looped(ms_diff *diff)
{
    ms_delta *delta = &diff->spaces.items->delta;
    const ms_thread *old = ms_snapshot_thread(diff->old, diff->new->thread);
    const ms_thread *new = ms_snapshot_thread(diff->new, diff->new->thread);
    for (size_t i = 0; i < ms_min(old->frames.count, new->frames.count); i++) {
        const ms_frame *frame = &new->frames.items[i];
        /* Without debug info the counter may be in any slot, or in a register. */
        if (!frame->has_all_locals &&
            (!i || ms_delta_next(delta, frame->range) != frame->range.end))
            return true;
        for (const ms_local *local = frame->locals; local < frame->locals + frame->local_count;
             local++) {
            ms_range range = {local->where, local->where + (local->type ? local->type->size : 0)};
            if (local->place == MS_LOCAL_IN_MEMORY
                    ? range.start < range.end && ms_delta_next(delta, range) != range.end
                    : local->place == MS_LOCAL_VALUE &&
                          has_other_value(&old->frames.items[i], local))
                return true;
        }
    }
    const ms_loaded_module *program = ms_snapshot_executable(diff->new);
    return program && ms_delta_next(delta, program->range) != program->range.end;
}

static ms_heap_reuse judge_reuse(ms_diff *diff)
{
    const ms_diff_heap *heap = diff->heap;
    if (!heap->is_state_unchanged || heap->old.blocks.is_busy || heap->new.blocks.is_busy)
        return MS_REUSE_POSSIBLE;
    if (heap->freed_nothing)
        return MS_REUSE_EXCLUDED;
    if (!made_no_calls(diff))
        return MS_REUSE_POSSIBLE;
    return may_have_looped(diff) ? MS_REUSE_UNLIKELY : MS_REUSE_EXCLUDED;
}

void ms_heap_check_activity(ms_diff *diff)
{
    diff->heap->freed_nothing =
        diff->options.freed_nothing &&
        ms_blocks_freed_nothing(&diff->heap->old.blocks, &diff->heap->new.blocks);
    diff->heap->is_state_unchanged = is_state_unchanged(diff);
    diff->heap->reuse = judge_reuse(diff);
}
