#include "core/file/row_order.h"

const ms_axes *ms_array_axes(const ms_type *type)
{
    const ms_axes *axes = ms_type_axes(type);
    return axes && axes->style <= MS_SUBSCRIPTS_NUMPY ? axes : NULL;
}

bool ms_array_is_packed(const ms_type *array, bool is_column_major)
{
    const ms_axes *axes = array->axes;
    uint64_t stride = ms_type_shaped_element(array)->size;
    for (unsigned i = 0; i < axes->rank; i++) {
        const ms_axis *axis = &axes->items[is_column_major ? i : axes->rank - 1 - i];
        if (axis->count > 1 && (uint64_t)axis->stride != stride)
            return !array->size;
        stride *= axis->count;
    }
    return true;
}

ms_error *ms_row_order_type(const ms_type *array, const ms_type **out)
{
    const ms_type *element = ms_type_shaped_element(array);
    ms_axes axes = *array->axes;
    ms_axes_pack(&axes, element->size, false);
    MS_TRY(ms_types_shaped(array->table, element, &axes, out));
    return *out ? NULL : ms_fail("'%s' is too large to lay out row by row", array->name);
}

static uint64_t address_of(const ms_axes *axes, uint64_t first, uint64_t index)
{
    for (unsigned i = axes->rank; i-- > 0; index /= axes->items[i].count)
        first += index % axes->items[i].count * (uint64_t)axes->items[i].stride;
    return first;
}

ms_error *ms_row_order_copy(const ms_memory *memory, const ms_object *array, ms_range bytes,
                            uint8_t *out)
{
    const ms_axes *axes = array->type->axes;
    uint64_t size = ms_type_shaped_element(array->type)->size;
    uint64_t first = array->range.start - (uint64_t)ms_axes_lowest_offset(axes);
    for (uint64_t at = bytes.start, length; at < bytes.end; at += length) {
        uint64_t address = address_of(axes, first, at / size) + at % size;
        length = ms_min(size - at % size, bytes.end - at);
        if (!ms_memory_read(memory, address, out + (at - bytes.start), length))
            return ms_fail("part of an array of type %s could not be read", array->type->name);
    }
    return NULL;
}
