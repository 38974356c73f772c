/* Writes after free in a call whose frees were noted, and how much of free memory stays in doubt.
 */
#include "core/alloc/frees.h"

#include "core/diff/heap/heap.h"

static uint64_t count_nonzero(const ms_memory *memory, ms_range range)
{
    uint64_t count = 0;
    size_t size = 0;
    for (uint64_t at = range.start; at < range.end; at += size) {
        const uint8_t *bytes = ms_memory_peek(memory, at, &size);
        if (!bytes)
            break;
        size = ms_min(size, range.end - at);
        if (memcmp(bytes, ms_zeros, size) != 0)
            for (size_t i = 0; i < size; i++)
                count += bytes[i] != 0;
    }
    return count;
}

/* What the heap has gained was not compared, but it began as zeros. */
static ms_error *count_unjudged(ms_diff *diff, const ms_ranges *judged)
{
    const ms_blocks *blocks = &diff->heap->new.blocks;
    MS_AUTO(ms_array_free) ms_ranges gained = {0};
    MS_EACH (group, &diff->groups)
        if (group->kind == MS_ADDED && group->class == MS_CLASS_HEAP)
            MS_TRY(ms_ranges_add(&gained, group->range));
    MS_EACH (block, &blocks->all) {
        for (ms_range part = {.end = block->range.start};
             ms_block_is_free(block) && part.end < block->range.end;) {
            part.start = part.end;
            bool is_free = ms_blocks_use(blocks, part.start, &part.end) == MS_BYTES_FREE;
            if (!is_free || MS_FIND_NARROWING(judged, part.start, &part))
                continue;
            diff->blocks.unjudged += MS_FIND_NARROWING(&gained, part.start, &part)
                                         ? count_nonzero(&diff->new->host, part)
                                         : ms_delta_count(&diff->spaces.items->delta, part);
        }
    }
    return NULL;
}

ms_error *ms_diff_judge_frees(ms_diff *diff, ms_diff_space *host)
{
    const ms_frees *frees = diff->options.frees;
    ms_diff_heap *heap = diff->heap;
    if (!frees || host != diff->spaces.items ||
        (diff->options.freed_nothing && !ms_frees_may_go_unseen(diff->new)))
        return NULL;
    MS_AUTO(ms_array_free) ms_ranges judged = {0};
    MS_TRY(ms_heap_load(diff));
    if (heap->freed_nothing)
        return NULL;
    if (!heap->old.blocks.is_busy && !heap->new.blocks.is_busy)
        MS_TRY(ms_frees_judge(frees, &heap->old.blocks, &heap->new.blocks, &judged,
                              &heap->written_after_free));
    return count_unjudged(diff, &judged);
}
