/* The fields of a type's record that give an array its axes, and a descriptor its formulas. */
#include "core/base/swallowed.h"
#include "core/file/records.h"

_Static_assert(MS_SUBSCRIPTS_COMPLEX == 3 && MS_AXIS_FIXED == 3 && MS_FORMULA_DIFFER == 5 &&
                   MS_DESCRIBES_TEXT == 3,
               "these numbers are in files");

void ms_put_axes(ms_text *out, const ms_axes *axes)
{
    ms_wire_put(out, axes->style);
    ms_wire_put(out, axes->is_section);
    ms_wire_put_string(out, axes->component);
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
    out->component = ms_wire_get_string_or_null(in);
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

static void put_formula(ms_text *out, ms_formula formula)
{
    ms_wire_put(out, formula.count);
    for (unsigned i = 0; i < formula.count; i++) {
        ms_wire_put(out, formula.terms[i].kind);
        ms_wire_put(out, (uint64_t)formula.terms[i].number);
    }
}

static ms_formula get_formula(ms_wire_reader *in)
{
    size_t count;
    ms_formula_term *terms = ms_wire_get_array(in, sizeof *terms, &count);
    for (size_t i = 0; i < count; i++) {
        terms[i].kind = (ms_formula_kind)ms_wire_get_up_to(in, MS_FORMULA_DIFFER);
        terms[i].number = (int64_t)ms_wire_get(in);
    }
    ms_wire_expect(in, count <= MS_FORMULA_LIMIT, "a formula is too long");
    return (ms_formula){terms, (unsigned)count};
}

void ms_put_descriptor(ms_text *out, const ms_descriptor *descriptor)
{
    ms_wire_put(out, descriptor ? descriptor->rank : 0);
    if (!descriptor)
        return;
    for (unsigned i = 0; i < descriptor->rank; i++) {
        put_formula(out, descriptor->axes[i].lower);
        put_formula(out, descriptor->axes[i].upper);
        put_formula(out, descriptor->axes[i].stride);
    }
    ms_wire_put(out, descriptor->kind);
    put_formula(out, descriptor->data);
    put_formula(out, descriptor->presence);
}

const ms_descriptor *ms_get_descriptor(ms_wire_reader *in)
{
    size_t rank = in->at < in->end ? ms_wire_get_up_to(in, MS_AXIS_LIMIT) : 0;
    if (!rank)
        return NULL;
    ms_axis_formulas *axes = ms_arena_alloc(in->arena, rank * sizeof *axes);
    ms_descriptor *descriptor = axes ? ms_arena_alloc(in->arena, sizeof *descriptor) : NULL;
    if (!descriptor) {
        ms_swallowed_note_no_memory();
        return NULL;
    }
    for (size_t i = 0; i < rank; i++) {
        axes[i].lower = get_formula(in);
        axes[i].upper = get_formula(in);
        axes[i].stride = get_formula(in);
    }
    *descriptor = (ms_descriptor){(ms_descriptor_kind)ms_wire_get_up_to(in, MS_DESCRIBES_TEXT),
                                  .rank = (unsigned)rank, .axes = axes};
    descriptor->data = get_formula(in);
    descriptor->presence = get_formula(in);
    return descriptor;
}
