#include "core/types/descriptor.h"

static bool evaluate(ms_formula formula, const ms_field_reader *fields, int64_t *out)
{
    int64_t stack[MS_FORMULA_LIMIT];
    unsigned depth = 0;
    for (unsigned i = 0; i < formula.count && i < MS_FORMULA_LIMIT; i++) {
        const ms_formula_term *term = &formula.terms[i];
        if (term->kind <= MS_FORMULA_FIELD) {
            stack[depth++] = term->number;
            if (term->kind == MS_FORMULA_FIELD &&
                !fields->read(fields->context, term->number, &stack[depth - 1]))
                return false;
            continue;
        }
        if (depth < 2)
            return false;
        int64_t b = stack[--depth], *a = &stack[depth - 1];
        if (term->kind == MS_FORMULA_DIFFER)
            *a = *a != b;
        else if (term->kind == MS_FORMULA_ADD        ? __builtin_add_overflow(*a, b, a)
                 : term->kind == MS_FORMULA_SUBTRACT ? __builtin_sub_overflow(*a, b, a)
                                                     : __builtin_mul_overflow(*a, b, a))
            return false;
    }
    *out = depth ? stack[depth - 1] : 0;
    return depth != 0;
}

static bool read_axis(const ms_axis_formulas *formulas, const ms_field_reader *fields,
                      int64_t packed_stride, ms_axis *out)
{
    int64_t upper, span;
    *out = (ms_axis){.stride = packed_stride};
    if (!evaluate(formulas->lower, fields, &out->first) ||
        !evaluate(formulas->upper, fields, &upper) ||
        __builtin_sub_overflow(upper, out->first, &span) ||
        (formulas->stride.count && !evaluate(formulas->stride, fields, &out->stride)))
        return false;
    out->count = span < 0 ? 0 : (uint64_t)span + 1;
    return true;
}

bool ms_descriptor_read(const ms_descriptor *descriptor, const ms_type *element,
                        const ms_field_reader *fields, uint64_t *address, ms_axes *out)
{
    int64_t data, is_present = 1;
    if (!evaluate(descriptor->data, fields, &data) ||
        (descriptor->presence.count && !evaluate(descriptor->presence, fields, &is_present)))
        return false;
    if (!(*address = is_present ? (uint64_t)data : 0))
        return true;
    out->style =
        descriptor->kind == MS_DESCRIBES_TEXT ? MS_SUBSCRIPTS_SUBSTRING : MS_SUBSCRIPTS_PARENTHESES;
    out->language = MS_LANGUAGE_FORTRAN;
    out->rank = descriptor->rank;
    out->is_section = false;
    out->component = NULL;
    uint64_t packed = element->size;
    bool is_packed = true, has_stride_0 = false;
    for (unsigned i = 0; i < descriptor->rank; i++) {
        ms_axis *axis = &out->items[i];
        if (!read_axis(&descriptor->axes[i], fields, (int64_t)packed, axis))
            return false;
        is_packed &= (uint64_t)axis->stride == packed;
        has_stride_0 |= !axis->stride && axis->count > 1;
        if (__builtin_mul_overflow(packed, axis->count, &packed))
            return false;
    }
    /* An allocatable has no gaps, and no Fortran array has one element in several places. */
    return !packed || (descriptor->kind == MS_DESCRIBES_ALLOCATABLE ? is_packed : !has_stride_0);
}

ms_error *ms_types_padded_text(ms_types *types, ms_platform platform, uint64_t length,
                               const ms_type **out)
{
    ms_axes axes = {MS_SUBSCRIPTS_SUBSTRING, MS_LANGUAGE_FORTRAN, 1, .items = {{1, length, 1}}};
    MS_TRY(ms_types_builtin(types, "char", platform, out));
    return ms_types_shaped(types, *out, &axes, out);
}

ms_error *ms_types_deferred_character(ms_types *types, ms_platform platform, int64_t distance,
                                      const ms_type **out)
{
    static const ms_formula_term start = {MS_FORMULA_FIELD, 0}, one = {MS_FORMULA_NUMBER, 1};
    struct parts {
        ms_member data;
        ms_formula_term length;
        ms_axis_formulas axis;
        ms_descriptor descriptor;
    };
    const ms_type *pointer;
    MS_TRY(ms_types_builtin(types, "char", platform, &pointer));
    MS_TRY(ms_types_pointer_to(types, pointer, platform, &pointer));
    if ((*out = ms_types_recall(types, pointer, MS_TYPE_STRUCT, (uint64_t)distance)))
        return NULL;
    struct parts *own = ms_arena_alloc(ms_types_arena(types), sizeof *own);
    if (!own)
        return &ms_no_memory;
    *own = (struct parts){{"data", pointer},
                          {MS_FORMULA_FIELD, distance},
                          {{&one, 1}, {&own->length, 1}},
                          {MS_DESCRIBES_TEXT, {&start, 1}, .rank = 1, .axes = &own->axis}};
    ms_type type = {.kind = MS_TYPE_STRUCT,
                    .name = "character(len=:)",
                    .size = pointer->size,
                    .language = MS_LANGUAGE_FORTRAN,
                    .members = &own->data,
                    .member_count = 1,
                    .descriptor = &own->descriptor};
    return ms_types_remember(types, pointer, (uint64_t)distance, &type, out);
}
