/*
 * A name may be fresh while its object is not: a node was put in front of it, or only a new call's
 * parameter leads to it. What the old side called those bytes then says whose old value they are.
 */
#include "core/diff/heap/heap.h"
#include "core/value/locate.h"

/* Leaves `out` without a name if the old side has none that is more than a guess. */
static ms_error *find_former_object(ms_diff *diff, uint64_t address, ms_text *name, ms_object *out)
{
    ms_place place;
    MS_TRY(ms_address_map_find(diff->old_map, address, &place));
    *out = place.object;
    if (place.area != MS_AREA_HEAP && place.area != MS_AREA_MAPPED)
        return NULL;
    ms_graph *graph;
    ms_node node;
    MS_TRY(ms_heap_graph(diff, true, &graph));
    ms_node_id id = ms_graph_find(graph, address).node;
    if (!id)
        return NULL;
    MS_TRY(ms_graph_node(graph, id, &node));
    return address < node.known_end ? ms_graph_object(graph, id, MS_PATH_SHORT, name, out) : NULL;
}

static bool may_have_former_name(const ms_diff *diff, const ms_group *group)
{
    return diff->processes == MS_ONE_PROCESS && group->kind == MS_MODIFIED && group->is_fresh &&
           !group->heap.is_fresh && !group->is_new_frame && group->space == diff->spaces.items &&
           (group->is_selected || group->heap.kind == MS_HEAP_OBJECT);
}

ms_error *ms_diff_check_renamed(ms_diff *diff, ms_group *group)
{
    const ms_object *object = &group->place.object;
    if (!may_have_former_name(diff, group) || !object->type)
        return NULL;
    MS_AUTO(ms_text_free) ms_text name = {0};
    ms_object former;
    MS_TRY(find_former_object(diff, group->range.start, &name, &former));
    ms_part part = ms_object_part(&former);
    const ms_type *wanted = ms_type_innermost(object->type);
    for (bool has_part = former.name && former.type; has_part && !group->hints.is_renamed;) {
        group->hints.is_renamed = ms_types_agree(part.type, wanted) &&
                                  (part.address - object->range.start) % wanted->size == 0;
        has_part =
            ms_value_part_at(&part, &diff->heap->old.memory.space, group->range.start, &part);
    }
    return NULL;
}

ms_error *ms_diff_name_former(ms_diff *diff, const ms_change *change, ms_text *out)
{
    const ms_group *group = change->group;
    if (!may_have_former_name(diff, group) || !(group->hints.is_renamed || group->is_selected))
        return NULL;
    MS_AUTO(ms_text_free) ms_text name = {0};
    ms_object former;
    MS_TRY(find_former_object(diff, change->range.start, &name, &former));
    if (!former.name || !former.type || !ms_range_has(former.range, change->range.start))
        return NULL;
    MS_AUTO(ms_path_free) ms_path path = {&former};
    ms_path_to_byte(&path, &diff->heap->old.memory.space, change->range.start);
    /* A bitfield has no address of its own to be found by. */
    if (change->bit_size && change->path->steps.count) {
        ms_path_truncate(&path, path.steps.count - (ms_path_last(&path).kind == MS_STEP_BYTES));
        if (!change->group->hints.is_renamed)
            return NULL;
        ms_path_push(&path, ms_path_last(change->path));
    }
    /* A description may say that the same place was not in use. */
    MS_AUTO(ms_text_free) ms_text own = {0};
    size_t start = out->length;
    ms_path_format_from(&own, group->heap.label.name ? &group->heap.label : change->path->root,
                        change->path);
    ms_path_format(out, &path);
    if (!group->is_selected && strcmp(ms_text_string(out) + start, ms_text_string(&own)) == 0)
        ms_text_truncate(out, start);
    return ms_text_check(out);
}
