#include "core/value/shaped.h"

#include "core/snapshot/snapshot.h"
#include "core/types/subscripts.h"
#include "core/value/provider.h"

/* Leftovers in a variable that has yet to be set may lead anywhere. */
static bool may_be_mapped(const ms_space *space, const ms_part *part)
{
    const ms_mappings *mappings = space->layout ? &space->layout->mappings : NULL;
    ms_range range = ms_part_range(part);
    if (!part->type->size)
        return true;
    if (!range.start || range.end < range.start)
        return false;
    if (!mappings || !mappings->count || space->layout->omits_anonymous)
        return true;
    const ms_mapping *first = MS_FIND(mappings, range.start);
    return first && (range.end <= first->range.end || MS_FIND(mappings, range.end - 1));
}

bool ms_value_held_array(const ms_value_type *value, ms_space *space, uint64_t address,
                         ms_held_array *out)
{
    ms_shape_reading read;
    memset(&read, 0, offsetof(ms_shape_reading, axes.items));
    *out = (ms_held_array){0};
    if (!ms_value_is_shaped(value) || !value->ops->read_shape(value, space, address, &read))
        return false;
    out->absence = read.absence ? read.absence : "empty";
    out->is_view = read.is_view;
    out->is_scalar = read.is_scalar;
    out->bookkeeping = read.bookkeeping;
    if (!read.element)
        return true;
    ms_error *error =
        ms_types_shaped(read.element->table, read.element, &read.axes, &out->part.type);
    if (error) {
        ms_swallowed_note_error(error);
        return false;
    }
    out->part.address = read.address + (uint64_t)ms_axes_lowest_offset(&read.axes);
    return out->part.type && may_be_mapped(space, &out->part);
}

uint64_t ms_held_array_size(const ms_held_array *array)
{
    const ms_axes *axes = ms_type_axes(array->part.type);
    uint64_t size = array->part.type != NULL;
    for (unsigned i = 0; axes && axes->style != MS_SUBSCRIPTS_COMPLEX && i < axes->rank; i++)
        size *= axes->items[i].count;
    return size;
}

void ms_held_array_format(ms_text *out, const ms_held_array *array)
{
    const ms_axes *axes = ms_type_axes(array->part.type);
    if (array->is_scalar && array->part.type) {
        ms_text_add_name(out, array->part.type->name);
        return;
    }
    ms_text_add(out, array->part.type ? "shape " : array->absence);
    if (axes && axes->style != MS_SUBSCRIPTS_COMPLEX)
        ms_format_bounds(out, axes);
    else if (array->part.type)
        ms_text_add(out, "()");
}
