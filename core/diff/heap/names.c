/* Names for groups on the heap, from their nodes in the graph. */
#include "core/diff/heap/heap.h"
#include "core/value/locate.h"
#include "core/value/text.h"

/* Types a string's characters as one text. It takes the string's name, or that of a slice if the
 * string has a row too. */
static ms_error *name_characters(ms_diff *diff, ms_group *group, const ms_type *string,
                                 ms_object *object)
{
    static const ms_value_type narrow = {MS_VALUE_TEXT};
    ms_types *types = ms_module_set_types(diff->new->module_set);
    ms_platform platform = diff->new->host.platform;
    const ms_value_type *text = string ? ms_value_type_of(string, platform) : NULL;
    const ms_type *character;
    uint64_t size = ms_range_size(object->range);
    text = text && text->kind == MS_VALUE_TEXT ? text : &narrow;
    /* The other process's string may go on past this one's end, and so is not all shown. */
    uint64_t last = 0;
    if (ms_diff_is_paired(diff) && group->kind == MS_MODIFIED && !text->is_counted)
        ms_memory_read_unsigned(group->space->old, object->range.end - 1, 1, &last);
    object->is_slice = group->hints.is_in_container_row || diff->options.raw || last;
    object->form = object->is_slice ? MS_NAME_OF_ELEMENTS : MS_NAME_OF_OBJECT;
    if (!object->is_slice)
        return ms_types_text_storage(text, types, size, platform, &object->type);
    /* A slice has its own length on both sides, whatever the string's was. */
    if (text->is_counted)
        group->heap.container = NULL;
    MS_TRY(ms_types_character(text, types, platform, &character));
    return ms_types_array_of(types, character, size / character->size, &object->type);
}

/* Text that is longer than its partner in the other process is named as two stretches. */
static ms_error *clip_text(ms_diff *diff, const ms_group *group, const ms_node *node,
                           ms_object *object)
{
    uint64_t end = node->start + ms_range_size(node->old);
    if (!ms_diff_is_paired(diff) || group->kind != MS_MODIFIED || !ms_type_is_text(object->type) ||
        object->form == MS_NAME_OF_POINTER || end <= object->range.start ||
        end >= object->range.end)
        return NULL;
    ms_range part = group->range.start < end ? (ms_range){object->range.start, end}
                                             : (ms_range){end, object->range.end};
    object->first_index += part.start - object->range.start;
    object->is_slice |= object->form == MS_NAME_OF_OBJECT || object->first_index;
    object->form = MS_NAME_OF_ELEMENTS;
    object->range = part;
    return ms_types_array_of(ms_module_set_types(diff->new->module_set), object->type->element,
                             ms_range_size(part), &object->type);
}

ms_error *ms_heap_name(ms_diff *diff, ms_group *group)
{
    ms_heap_place *own = &group->heap;
    ms_node_id id = own->nodes.object ? own->nodes.object : own->nodes.via;
    if (!id)
        return NULL;
    ms_graph *graph;
    ms_text *names = diff->heap->names;
    own->has_rival = own->nodes.rival;
    MS_TRY(ms_heap_graph(diff, group->kind == MS_REMOVED, &graph));
    if (own->nodes.object) {
        MS_TRY(ms_graph_object(graph, id, MS_PATH_EXACT, &names[0], &group->place.object));
        MS_TRY(ms_graph_object(graph, id, MS_PATH_SHORT, &names[1], &own->label));
        MS_TRY(ms_graph_frame(graph, id, &own->frame));
        ms_node node;
        MS_TRY(ms_graph_node(graph, id, &node));
        if (group->kind != MS_MODIFIED)
            group->is_guess = node.known_end < node.range.end;
        ms_object *objects[] = {&group->place.object, &own->label};
        for (size_t i = 0; i < MS_COUNT(objects); i++) {
            if (!objects[i]->type)
                MS_TRY(name_characters(diff, group, ms_graph_container(graph, id), objects[i]));
            MS_TRY(clip_text(diff, group, &node, objects[i]));
        }
        /* As a WHAT, the name of described text is its pointer. */
        if (node.kind == MS_NODE_STORAGE && node.is_described) {
            group->place.object.is_slice = true;
            group->place.object.form = MS_NAME_OF_ELEMENTS;
        }
        return NULL;
    }
    ms_object pointer;
    MS_TRY(ms_graph_source(graph, id, MS_PATH_SHORT, &names[2], &pointer));
    own->via = pointer.name;
    ms_node first;
    MS_TRY(ms_graph_node(graph, id, &first));
    if (first.may_repeat)
        own->via_count = ms_range_size(own->block) / first.type->size;
    return NULL;
}

ms_error *ms_heap_keep_names(ms_diff *diff, ms_group *group)
{
    const char **names[] = {&group->place.object.name, &group->heap.label.name, &group->heap.via};
    for (size_t i = 0; i < MS_COUNT(names); i++)
        if (*names[i] && !(*names[i] = ms_arena_string(&diff->arena, *names[i])))
            return &ms_no_memory;
    return NULL;
}

ms_error *ms_diff_name_rival(ms_diff *diff, const ms_change *change, bool is_short, ms_text *out)
{
    if (!change->group->heap.nodes.rival || change->group->kind == MS_REMOVED)
        return NULL;
    MS_AUTO(ms_text_free) ms_text name = {0};
    ms_object rival;
    MS_TRY(ms_graph_object(diff->heap->new.graph, change->group->heap.nodes.rival,
                           is_short ? MS_PATH_SHORT : MS_PATH_EXACT, &name, &rival));
    if (!rival.name || !ms_range_has(rival.range, change->range.start))
        return NULL;
    MS_AUTO(ms_path_free) ms_path path = {&rival};
    ms_path_to_byte(&path, &diff->heap->new.memory.space, change->range.start);
    ms_path_format(out, &path);
    return ms_text_check(out);
}
