/* Memory that an allocator took from the system or gave back, with none of the program's in it. */
#include "core/diff/heap/heap.h"

static bool lies_in_segments(const ms_blocks *blocks, ms_range range)
{
    for (ms_range part = {.end = range.start}; part.end < range.end;) {
        part = (ms_range){part.end, range.end};
        if (!MS_FIND_NARROWING(&blocks->segments, part.start, &part) &&
            !MS_FIND_NARROWING(&blocks->released, part.start, &part) &&
            !MS_FIND_NARROWING(&blocks->state, part.start, &part))
            return false;
    }
    return !ms_ranges_overlap(&blocks->unknown, range);
}

/* A block that is ignored may be freed. One that has come, or grown, has bytes that nobody saw,
 * unless they are an ignored container's. */
static bool holds_used_block(const ms_blocks *blocks, const ms_group *group)
{
    for (size_t i = MS_SEEK(&blocks->all, group->range.start);
         i < blocks->all.count && blocks->all.items[i].range.start < group->range.end; i++) {
        const ms_block *block = &blocks->all.items[i];
        if (block->state == MS_BLOCK_USED &&
            !MS_FIND(group->kind == MS_ADDED ? &group->space->gained : &group->space->ignored,
                     block->range.start))
            return true;
    }
    MS_EACH (outer, &blocks->outer)
        if (ms_range_overlaps(outer->range, group->range))
            return true;
    return false;
}

static bool is_allocators_own(const ms_diff *diff, const ms_group *group)
{
    if (group->kind == MS_MODIFIED || group->class != MS_CLASS_HEAP ||
        ms_group_is_whole_blocks(group))
        return false;
    const ms_blocks *own =
        group->kind == MS_ADDED ? &diff->heap->new.blocks : &diff->heap->old.blocks;
    const ms_blocks *other =
        group->kind == MS_ADDED ? &diff->heap->old.blocks : &diff->heap->new.blocks;
    /* Memory that the other side's allocator has too was only protected, and by the program,
     * unless that allocator does so itself. */
    size_t next = MS_SEEK(&other->segments, group->range.start);
    if (next < other->segments.count &&
        other->segments.items[next].range.start < group->range.end &&
        !ms_allocators[other->segments.items[next].allocator]->purges)
        return false;
    return !own->is_busy && lies_in_segments(own, group->range) && !holds_used_block(own, group);
}

void ms_diff_hide_heap_growth(ms_diff *diff)
{
    if (!diff->options.hides_heap_growth || !diff->heap->has_blocks ||
        diff->processes != MS_ONE_PROCESS)
        return;
    size_t kept = 0;
    MS_EACH (group, &diff->groups) {
        if (!is_allocators_own(diff, group)) {
            diff->groups.items[kept++] = *group;
            continue;
        }
        uint64_t size = ms_range_size(group->range);
        *(group->kind == MS_ADDED ? &diff->totals.added : &diff->totals.removed) -= size;
        diff->totals.hidden_mappings += size;
    }
    diff->groups.count = kept;
}
