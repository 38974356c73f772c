/* The blocks and the graph of each side, read on first need. */
#include "core/diff/heap/heap.h"

ms_error *ms_diff_create_heap(ms_diff *diff)
{
    if (!(diff->heap = calloc(1, sizeof *diff->heap)))
        return &ms_no_memory;
    diff->heap->old.memory = ms_memory_as_space(&diff->old->host);
    diff->heap->new.memory = ms_memory_as_space(&diff->new->host);
    return ms_allocators_find_pools(diff->new, &diff->heap->pools);
}

void ms_diff_free_heap(ms_diff *diff)
{
    ms_diff_heap *heap = diff->heap;
    if (!heap)
        return;
    HASH_CLEAR(hh, heap->containers_with_rows);
    ms_graph_drop(&heap->old.graph);
    ms_graph_drop(&heap->new.graph);
    ms_blocks_free(&heap->old.blocks);
    ms_blocks_free(&heap->new.blocks);
    ms_blocks_free(&heap->state);
    ms_array_free(&heap->pools);
    for (size_t i = 0; i < MS_COUNT(heap->names); i++)
        ms_text_free(&heap->names[i]);
    free(MS_TAKE(diff->heap));
}

ms_error *ms_heap_load(ms_diff *diff)
{
    ms_diff_heap *heap = diff->heap;
    if (heap->has_blocks)
        return NULL;
    heap->has_blocks = true;
    if (diff->processes != MS_ONE_PROCESS)
        return ms_blocks_read(&heap->new.blocks, diff->new, NULL, diff->work);
    MS_TRY(ms_blocks_read(&heap->old.blocks, diff->old, NULL, diff->work));
    MS_TRY(ms_blocks_read(&heap->new.blocks, diff->new, &heap->old.blocks, diff->work));
    ms_heap_check_activity(diff);
    return NULL;
}

ms_error *ms_heap_graph(ms_diff *diff, bool old_side, ms_graph **out)
{
    ms_heap_side *side = old_side ? &diff->heap->old : &diff->heap->new;
    /* A WHAT was resolved on the new side, and may have meant something else before. */
    const ms_objects *selected = diff->spaces.items->selected;
    const ms_objects *roots = old_side ? NULL : &selected[!selected[0].count];
    if (!side->blocks.snapshot)
        MS_TRY(ms_blocks_read(&side->blocks, diff->old, NULL, diff->work));
    if (!side->graph)
        MS_TRY(ms_graph_create(&side->blocks, old_side ? diff->old_map : diff->new_map, roots,
                               diff->work, &side->graph));
    *out = side->graph;
    return NULL;
}

ms_error *ms_heap_prefer_newer(ms_diff *diff, ms_heap_owner *owner)
{
    if (!owner->rival)
        return NULL;
    ms_node nodes[2];
    bool is_new[2];
    for (int i = 0; i < 2; i++) {
        MS_TRY(ms_graph_node(diff->heap->new.graph, i ? owner->rival : owner->node, &nodes[i]));
        ms_range pointer = {nodes[i].source,
                            nodes[i].source + diff->new->host.platform.pointer_size};
        is_new[i] = ms_delta_next(&diff->spaces.items->delta, pointer) < pointer.end;
    }
    if (is_new[1] && !is_new[0] && ms_range_compare(&nodes[0].range, &nodes[1].range) == 0)
        *owner = (ms_heap_owner){owner->holds, owner->rival, owner->node, owner->via};
    return NULL;
}
