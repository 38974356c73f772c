/* From a shaped container to its elements, which are one node. */
#include "core/value/shaped.h"
#include "core/heap/internal.h"

/* Where the same subscripts led on the old side. */
static ms_range find_old(ms_graph *graph, const ms_pointer_site *site, const ms_held_array *new)
{
    uint64_t address = ms_graph_old_site(graph, site);
    ms_range own = {address, address + site->layout->type->size};
    ms_held_array old = *new;
    bool is_unchanged = address == site->address && site->layout->value->has_shape_inside &&
                        graph->old->is_unchanged &&
                        graph->old->is_unchanged(graph->old->context, own);
    if (!address ||
        (!is_unchanged &&
         !ms_value_held_array(site->layout->value, &graph->old_memory.space, address, &old)))
        return (ms_range){0};
    uint64_t size = old.part.type ? ms_types_common_size(new->part.type, old.part.type) : 0;
    return ms_range_clip(ms_graph_old_room(graph, old.part.address),
                         (ms_range){old.part.address, old.part.address + size});
}

ms_error *ms_graph_follow_shaped(ms_graph *graph, const ms_pointer_site *site)
{
    ms_held_array held;
    ms_target_room room;
    ms_layout *layout;
    ms_node_id id;
    if (!ms_value_held_array(site->layout->value, &graph->memory.space, site->address, &held) ||
        !held.part.type || !held.part.type->size || held.part.type->size >> MS_OFFSET_BITS ||
        !ms_graph_room(graph, held.part.address, &room) || held.part.type->size > room.size ||
        (room.block && ms_block_is_free(room.block)))
        return NULL;
    MS_TRY(ms_layout_of(&graph->layouts, held.part.type, &layout));
    ms_record record = ms_record_from(graph, site, MS_EDGE_SHAPED, held.part.address, layout);
    record.is_certain = true;
    if (held.is_view || held.part.type->has_gaps)
        record.length_kind = MS_ARRAY_IS_VIEW;
    MS_TRY(ms_graph_add(graph, &record, room.block, &id));
    return ms_graph_set_old(graph, id, id ? find_old(graph, site, &held) : (ms_range){0});
}
