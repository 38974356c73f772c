/* The user's WHATs as names. They come before any other name, for as long as they are true. */
#include "core/diff/internal.h"

static ms_error *add(ms_diff *diff, const ms_diff_space *space, ms_objects *layer, ms_object object)
{
    if (!ms_diff_space_has(space, &object))
        return NULL;
    const ms_type *element = diff->options.element;
    if (!object.type && element && element->size <= ms_range_size(object.range))
        MS_TRY(ms_object_view_as(&object, element, diff->new->module_set, &diff->arena));
    return object.type || object.space ? MS_APPEND(layer, object) : NULL;
}

/* A local that was saved by name has no name any more once its function has returned. */
static ms_error *check_in_scope(ms_diff *diff, const ms_object *object, bool *out)
{
    ms_place old, new;
    ms_address_map_find_area(diff->old_map, object->range.start, &old);
    ms_address_map_find_area(diff->new_map, object->range.start, &new);
    *out = object->space || old.area != MS_AREA_STACK || !old.frame || ms_is_same_frame(&old, &new);
    if (*out)
        return NULL;
    MS_AUTO(ms_text_free) ms_text name = {0};
    ms_object_format(&name, object);
    return ms_diff_warn(
        diff, MS_WARNING_OUT_OF_SCOPE,
        "'%s' was on the stack of %s, which has returned; its bytes are no longer its own",
        ms_text_string(&name), old.frame->function ? old.frame->function : "a function");
}

static const ms_object *counterpart(const ms_object *object, const ms_objects *others)
{
    MS_EACH (other, others)
        if (ms_range_compare(object, other) == 0 &&
            strcmp(ms_object_space(object), ms_object_space(other)) == 0)
            return other;
    return NULL;
}

static ms_error *add_saved(ms_diff *diff, ms_diff_space *space, ms_objects *layer)
{
    /* Another process's objects are at other addresses. */
    const ms_objects *older = ms_diff_is_paired(diff) ? &(ms_objects){0} : &diff->old->objects;
    MS_EACH (object, older) {
        const ms_object *newer = counterpart(object, &diff->new->objects);
        bool in_scope;
        MS_TRY(check_in_scope(diff, object, &in_scope));
        if (in_scope)
            MS_TRY(add(diff, space, layer, newer && newer->type ? *newer : *object));
    }
    MS_EACH (object, &diff->new->objects)
        if (!counterpart(object, older))
            MS_TRY(add(diff, space, layer, *object));
    if (!diff->options.element || space != diff->spaces.items)
        return NULL;
    MS_AUTO(ms_array_free) ms_ranges typed = {0}, untyped = {0};
    MS_EACH (object, layer)
        MS_TRY(ms_ranges_add(&typed, object->range));
    MS_TRY(ms_ranges_add_difference(
        &untyped, &(ms_diff_is_paired(diff) ? diff->new : diff->old)->asked, &typed));
    MS_EACH (range, &untyped)
        MS_TRY(add(diff, space, layer, (ms_object){*range}));
    return NULL;
}

ms_error *ms_diff_gather_selected(ms_diff *diff, ms_diff_space *space)
{
    if (diff->options.only)
        MS_EACH (object, &diff->options.only->objects)
            MS_TRY(add(diff, space, &space->selected[0], *object));
    MS_TRY(add_saved(diff, space, &space->selected[1]));
    /* Of two that overlap, the outer one names both. */
    for (size_t i = 0; i < MS_COUNT(space->selected); i++) {
        MS_SORT(&space->selected[i], ms_range_compare);
        MS_DROP_OVERLAPS(&space->selected[i]);
    }
    return NULL;
}
