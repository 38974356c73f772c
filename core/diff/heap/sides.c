/* The blocks and the graph of each side, read on first need. */
#include "core/diff/counterparts.h"
#include "core/diff/heap/heap.h"
#include "core/heap/pools.h"
#include "core/verify/verify.h"

ms_error *ms_diff_create_heap(ms_diff *diff)
{
    if (!(diff->heap = calloc(1, sizeof *diff->heap)))
        return &ms_no_memory;
    diff->heap->old.memory = ms_memory_as_space(&diff->old->host);
    diff->heap->new.memory = ms_memory_as_space(&diff->new->host);
    MS_TRY(ms_heap_may_have_static_pools(diff->new, &diff->heap->may_have_more_pools));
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
    ms_graph_drop(&heap->old.whole_graph);
    ms_graph_drop(&heap->new.whole_graph);
    ms_blocks_free(&heap->old.blocks);
    ms_blocks_free(&heap->new.blocks);
    ms_blocks_free(&heap->state);
    ms_array_free(&heap->pools);
    ms_scratch_free(&heap->scratch);
    ms_array_free(&heap->parameters);
    ms_array_free(&heap->written_after_free);
    for (size_t i = 0; i < MS_COUNT(heap->names); i++)
        ms_text_free(&heap->names[i]);
    free(MS_TAKE(diff->heap));
}

/* Slots that only one side knows of would seem to have come or gone. */
static ms_error *drop_pools(ms_blocks *blocks, const char *unread, const ms_blocks *earlier,
                            ms_work *work)
{
    const ms_snapshot *snapshot = blocks->snapshot;
    if (!unread || blocks->unread_pool)
        return NULL;
    ms_blocks_free(blocks);
    MS_TRY(ms_blocks_read(blocks, snapshot, earlier, work));
    blocks->unread_pool = unread;
    return NULL;
}

ms_error *ms_heap_load(ms_diff *diff)
{
    ms_diff_heap *heap = diff->heap;
    if (heap->has_blocks)
        return NULL;
    heap->has_blocks = true;
    MS_TRY(ms_heap_read_blocks(&heap->old.blocks, diff->old, diff->old_map, NULL, diff->work));
    const ms_blocks *earlier = diff->processes == MS_ONE_PROCESS ? &heap->old.blocks : NULL;
    MS_TRY(ms_heap_read_blocks(&heap->new.blocks, diff->new, diff->new_map, earlier, diff->work));
    MS_TRY(drop_pools(&heap->old.blocks, heap->new.blocks.unread_pool, NULL, diff->work));
    MS_TRY(drop_pools(&heap->new.blocks, heap->old.blocks.unread_pool, earlier, diff->work));
    if (earlier)
        ms_heap_check_activity(diff);
    return NULL;
}

static ms_error *find_old_root(void *context, ms_root *root, ms_range range)
{
    const ms_diff *diff = context;
    if (root->given && diff->heap->parameters.count) {
        root->label = root->given->name;
        root->old = (ms_variable){.range = range, .has_address = true};
    } else if (root->given) {
        ms_range old = ms_diff_selected_in_old(diff->spaces.items, root->given);
        root->old = (ms_variable){.range = old, .has_address = ms_range_size(old)};
    } else if (root->local && !(root->local->is_static && range.start)) {
        root->old = ms_diff_old_local(diff, root->thread, root->frame, root->local);
    } else {
        bool is_global = ms_snapshot_module_at(diff->new, range.start);
        root->old = ms_diff_old_global(diff, is_global ? NULL : root->thread, range);
    }
    return NULL;
}

static bool is_unchanged(void *context, ms_range range)
{
    return ms_diff_is_unchanged(context, range);
}

static ms_error *has_old_type(void *context, const ms_type *type, bool *out)
{
    return ms_diff_has_old_type(context, type, out);
}

static ms_error *create_graph(ms_diff *diff, ms_heap_side *side, const ms_objects *roots,
                              const ms_graph_old_side *old)
{
    bool is_old = side == &diff->heap->old;
    ms_graph_options options = {diff->options.is_for_growth,
                                diff->processes == MS_ONE_PROCESS ? &diff->spaces.items->delta
                                                                  : NULL,
                                is_old ? &diff->heap->new.blocks : &diff->heap->old.blocks};
    return ms_graph_create_with(&side->blocks, is_old ? diff->old_map : diff->new_map, roots, old,
                                options, diff->work, &side->graph);
}

static ms_error *create_new_graph(ms_diff *diff)
{
    ms_diff_heap *heap = diff->heap;
    const ms_diff_space *host = diff->spaces.items;
    bool is_packed = diff->old->host.source;
    bool is_rebuilt = host->pairing && !ms_pairing_has_one_build(host->pairing);
    heap->old_side =
        (ms_graph_old_side){&heap->old.blocks,
                            diff->processes == MS_ONE_PROCESS,
                            find_old_root,
                            is_rebuilt ? has_old_type : NULL,
                            diff,
                            is_packed && diff->processes == MS_ONE_PROCESS ? is_unchanged : NULL};
    const ms_objects *selected = &host->selected[!host->selected[0].count];
    const ms_graph_old_side *old =
        diff->processes == MS_PROCESSES_BY_ADDRESS ? NULL : &heap->old_side;
    MS_TRY(create_graph(diff, &heap->new, selected, old));
    if (!selected->count)
        MS_TRY(ms_heap_find_parameters(diff));
    if (!heap->parameters.count)
        return NULL;
    ms_graph_free(MS_TAKE(heap->new.graph));
    return create_graph(diff, &heap->new, &heap->parameters, old);
}

ms_error *ms_heap_graph(ms_diff *diff, bool old_side, ms_graph **out)
{
    ms_heap_side *side = old_side ? &diff->heap->old : &diff->heap->new;
    MS_TRY(ms_heap_load(diff));
    /* A WHAT was resolved on the new side, and may have meant something else before. */
    if (!side->graph)
        MS_TRY(old_side ? create_graph(diff, side, NULL, NULL) : create_new_graph(diff));
    *out = side->graph;
    return NULL;
}

ms_error *ms_heap_whole_graph(ms_diff *diff, bool old_side, ms_graph **out)
{
    ms_heap_side *side = old_side ? &diff->heap->old : &diff->heap->new;
    MS_TRY(ms_heap_graph(diff, old_side, out));
    if (!ms_graph_is_whole(*out) && !side->whole_graph)
        MS_TRY(ms_graph_create_with(&side->blocks, old_side ? diff->old_map : diff->new_map, NULL,
                                    NULL, (ms_graph_options){diff->options.is_for_growth},
                                    diff->work, &side->whole_graph));
    *out = side->whole_graph ? side->whole_graph : *out;
    return NULL;
}

ms_error *ms_diff_verify(ms_diff *diff, bool old_side, size_t named, ms_verification *out)
{
    ms_heap_side *side = old_side ? &diff->heap->old : &diff->heap->new;
    ms_graph *graph;
    MS_TRY(ms_heap_whole_graph(diff, old_side, &graph));
    return ms_verify_heap(&side->blocks, graph, NULL, named, diff->work, out);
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
