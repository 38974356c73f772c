/* The fields of a type's record that give an array its axes. */
#include "core/file/records.h"

_Static_assert(MS_SUBSCRIPTS_COMPLEX == 3 && MS_AXIS_FIXED == 3, "these numbers are in files");

void ms_put_axes(ms_text *out, const ms_axes *axes)
{
    ms_wire_put(out, axes->style);
    ms_wire_put(out, axes->is_section);
    ms_wire_put(out, axes->rank);
    for (const ms_axis *axis = axes->items; axis < axes->items + axes->rank; axis++) {
        ms_wire_put(out, (uint64_t)axis->first);
        ms_wire_put(out, axis->count);
        ms_wire_put(out, (uint64_t)axis->stride);
        ms_wire_put(out, (uint32_t)axis->step);
        ms_wire_put(out, axis->cut);
    }
}

void ms_get_axes(ms_wire_reader *in, ms_axes *out)
{
    out->style = (ms_subscripts)ms_wire_get_up_to(in, MS_SUBSCRIPTS_COUNT - 1);
    out->is_section = ms_wire_get_up_to(in, 1);
    out->rank = (unsigned)ms_wire_get_up_to(in, MS_AXIS_LIMIT);
    for (ms_axis *axis = out->items; axis < out->items + out->rank; axis++) {
        axis->first = (int64_t)ms_wire_get(in);
        axis->count = ms_wire_get(in);
        axis->stride = (int64_t)ms_wire_get(in);
        axis->step = (int32_t)ms_wire_get_up_to(in, UINT32_MAX);
        axis->cut = (ms_axis_cut)ms_wire_get_up_to(in, MS_AXIS_FIXED);
        ms_wire_expect(in, axis->cut != MS_AXIS_FIXED || axis->count == 1,
                       "an axis makes no sense");
    }
}
