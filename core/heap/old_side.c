/*
 * Where each node's path led on the old side of a diff. In one process most led to the node itself,
 * so only the others are recorded.
 */
#include "core/heap/internal.h"
#include "core/types/scalar.h"

static int compare_to_move(const void *id, const void *move)
{
    return MS_ORDER(*(const ms_node_id *)id, ((const ms_moved_node *)move)->node);
}

/* An untyped target counts as one byte, so that it can be told from nothing. */
static ms_range extent_of(const ms_graph *graph, const ms_record *record)
{
    ms_range range = ms_record_range(graph, record);
    if (record->edge == MS_EDGE_DANGLING)
        range.end = range.start + record->count;
    return (ms_range){range.start, ms_max(range.end, range.start + 1)};
}

ms_range ms_graph_old_range(const ms_graph *graph, ms_node_id id)
{
    const ms_record *record = &graph->records.items[id];
    if (!graph->old || !id)
        return (ms_range){0};
    if (!record->has_moved)
        return extent_of(graph, record);
    const ms_moved_node *move =
        graph->moves.count
            ? bsearch(&id, graph->moves.items, graph->moves.count, sizeof *move, compare_to_move)
            : NULL;
    return move ? move->old : (ms_range){0};
}

uint64_t ms_graph_old_address(const ms_graph *graph, ms_node_id id, uint64_t address)
{
    const ms_record *record = &graph->records.items[id];
    if (!graph->old || !record->has_moved)
        return graph->old ? address : 0;
    ms_range old = ms_graph_old_range(graph, id);
    uint64_t offset = address - record->address;
    return offset < ms_range_size(old) ? old.start + offset : 0;
}

uint64_t ms_graph_old_site(const ms_graph *graph, const ms_pointer_site *site)
{
    return site->is_new ? 0 : ms_graph_old_address(graph, site->node, site->address);
}

uint64_t ms_graph_old_pointer(const ms_graph *graph, const ms_pointer_site *site, uint64_t value)
{
    const ms_record *record = &graph->records.items[site->node];
    if (record->edge == MS_EDGE_ROOT && !graph->roots.items[record->ordinal].old.has_address)
        return graph->roots.items[record->ordinal].old.value;
    uint64_t address = ms_graph_old_site(graph, site);
    ms_range own = {site->address, site->address + site->layout->type->size};
    if (address && address == own.start && graph->old->is_unchanged &&
        !site->layout->described->rules && graph->old->is_unchanged(graph->old->context, own))
        return value;
    return address && ms_graph_read_pointer(&graph->old_memory, site->layout, address, &value)
               ? value
               : 0;
}

ms_range ms_graph_old_room(const ms_graph *graph, uint64_t address)
{
    if (!address)
        return (ms_range){0};
    const ms_block *block = ms_blocks_find(graph->old->blocks, address);
    if (block)
        return block->state == MS_BLOCK_USED ? (ms_range){address, block->range.end}
                                             : (ms_range){0};
    uint64_t end;
    bool is_held = MS_FIND(&graph->old_memory.memory->extents, address) &&
                   ms_blocks_use(graph->old->blocks, address, &end) == MS_BYTES_UNKNOWN;
    return is_held ? (ms_range){address, end} : (ms_range){0};
}

static ms_error *check_layout(const ms_graph *graph, const ms_record *record, bool *is_same)
{
    const ms_graph_old_side *old = graph->old;
    ms_layout *layout = ms_record_layout(graph, record);
    *is_same = true;
    if (!old->has_type || record->edge == MS_EDGE_ROOT || record->edge == MS_EDGE_STORAGE)
        return NULL;
    if (!layout->knows_old)
        MS_TRY(old->has_type(old->context, layout->type, &layout->is_in_old));
    layout->knows_old = true;
    *is_same = layout->is_in_old;
    return NULL;
}

ms_error *ms_graph_set_old(ms_graph *graph, ms_node_id id, ms_range old)
{
    if (!graph->old || !id)
        return NULL;
    ms_record *record = &graph->records.items[id];
    ms_range own = extent_of(graph, record);
    bool has_same_layout;
    MS_TRY(check_layout(graph, record, &has_same_layout));
    old.end = old.start + (has_same_layout ? ms_min(ms_range_size(old), ms_range_size(own)) : 0);
    record->has_moved = old.start != own.start || old.end != own.end;
    return record->has_moved && ms_range_size(old)
               ? MS_APPEND(&graph->moves, (ms_moved_node){id, old})
               : NULL;
}

ms_error *ms_graph_each_old_place(ms_graph *graph, bool owners_only,
                                  ms_error *(*take)(void *context, ms_old_place place),
                                  void *context)
{
    for (ms_node_id id = 1; id < graph->records.count; id++) {
        const ms_record *record = &graph->records.items[id];
        ms_old_place place = {
            ms_record_range(graph, record), ms_graph_old_range(graph, id),
            ms_type_is_scalar(ms_record_layout(graph, record)->type) &&
                (record->edge == MS_EDGE_POINTER || record->edge == MS_EDGE_ARRAY)};
        if (!ms_range_size(place.old) || record->edge == MS_EDGE_DANGLING)
            continue;
        MS_TRY(ms_work_poll(graph->work));
        if (owners_only) {
            ms_heap_owner owner = ms_graph_find(graph, record->address);
            if (owner.node != id)
                continue;
            place.new.end = ms_min(place.new.end, owner.holds.end);
        }
        MS_TRY(take(context, place));
    }
    return NULL;
}
