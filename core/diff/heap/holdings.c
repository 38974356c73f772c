/* A container that is ignored, or allowed to change, may allocate. */
#include "core/diff/heap/heap.h"
#include "core/value/owned_ranges.h"

/* Whether it was free, or part of what is ignored. */
static bool was_nobody_elses(const ms_diff *diff, const ms_block *block)
{
    const ms_blocks *old = &diff->heap->old.blocks;
    for (size_t i = MS_SEEK(&old->all, block->range.start);
         i < old->all.count && old->all.items[i].range.start < block->range.end; i++)
        if (old->all.items[i].state == MS_BLOCK_USED &&
            !MS_FIND(&diff->spaces.items->ignored, old->all.items[i].range.start))
            return false;
    return !ms_ranges_overlap(&old->unknown, block->range);
}

ms_error *ms_diff_ignore_holdings(ms_diff *diff, ms_diff_space *host)
{
    const ms_selection *ignored = diff->options.ignored;
    ms_memory_space memory = ms_memory_as_space(&diff->new->host);
    MS_AUTO(ms_array_free) ms_ranges gained = {0};
    if (!ignored || host != diff->spaces.items || diff->processes != MS_ONE_PROCESS)
        return NULL;
    MS_TRY(
        ms_add_all_owned_ranges(diff->new, &memory.space, &ignored->holders, diff->work, &gained));
    MS_TRY(ms_ranges_subtract(&gained, &host->ignored));
    if (gained.count)
        MS_TRY(ms_heap_load(diff));
    MS_EACH (range, &gained) {
        const ms_block *block = ms_blocks_find(&diff->heap->new.blocks, range->start);
        if (!block || block->state != MS_BLOCK_USED || !was_nobody_elses(diff, block))
            continue;
        /* In a block that it has kept, what lies past its end may be an overrun. */
        const ms_block *before = ms_blocks_find(&diff->heap->old.blocks, range->start);
        bool is_kept =
            before && before->state == MS_BLOCK_USED && ms_range_compare(before, block) == 0;
        MS_TRY(ms_ranges_add(&host->gained,
                             is_kept ? ms_range_clip(*range, block->range) : block->range));
    }
    return ms_ranges_unite(&host->ignored, &host->gained);
}
