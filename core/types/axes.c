#include "core/types/axes.h"

#include <xxhash.h>

#include "core/types/subscripts.h"

enum {
    RUN_LIMIT = 1 << 24,
};

#define SIZE_LIMIT (UINT64_C(1) << 56)

static uint64_t magnitude(int64_t value)
{
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

void ms_axes_pack(ms_axes *axes, uint64_t element_size, bool is_column_major)
{
    uint64_t stride = element_size;
    for (unsigned i = 0; i < axes->rank; i++) {
        ms_axis *axis = &axes->items[is_column_major ? i : axes->rank - 1 - i];
        axis->stride = (int64_t)stride;
        if (__builtin_mul_overflow(stride, ms_max(axis->count, 1), &stride) || stride > SIZE_LIMIT)
            stride = SIZE_LIMIT;
    }
}

int64_t ms_axes_lowest_offset(const ms_axes *axes)
{
    uint64_t offset = 0;
    for (const ms_axis *axis = axes->items; axis < axes->items + axes->rank; axis++)
        if (axis->stride < 0 && axis->count && axis->cut != MS_AXIS_FIXED)
            offset += (axis->count - 1) * (uint64_t)axis->stride;
    return (int64_t)offset;
}

/* Axes whose strides tie, as beside an axis of one element, stay in their style's usual order. */
static void order_levels(ms_axes *axes)
{
    axes->levels = 0;
    for (unsigned i = 0; i < axes->rank; i++) {
        unsigned axis = axes->style == MS_SUBSCRIPTS_NUMPY ? i : axes->rank - 1 - i;
        if (axes->items[axis].cut == MS_AXIS_FIXED)
            continue;
        unsigned at = axes->levels++;
        for (; at && magnitude(axes->items[axes->order[at - 1]].stride) <
                         magnitude(axes->items[axis].stride);
             at--)
            axes->order[at] = axes->order[at - 1];
        axes->order[at] = (uint8_t)axis;
    }
}

/* Lays out one level around elements of `inner` bytes. False if that cannot be done. */
static bool lay_out_level(const ms_axis *axis, uint64_t inner, ms_type *out)
{
    out->count = axis->stride || !inner ? axis->count : ms_min(axis->count, 1);
    uint64_t stride = out->count == 1 || !inner ? inner : magnitude(axis->stride);
    int64_t last;
    if (!out->count) {
        out->gap = axis->cut == MS_AXIS_OPEN && stride > inner ? stride - inner : 0;
        return true;
    }
    out->gap = stride - inner;
    return stride >= inner && axis->count <= SIZE_LIMIT &&
           !__builtin_mul_overflow((int64_t)axis->count, ms_axis_step(axis), &last) &&
           !__builtin_add_overflow(last, axis->first, &last) && ms_axis_step(axis) &&
           !__builtin_mul_overflow(out->count - 1, stride, &out->size) &&
           !__builtin_add_overflow(out->size, inner, &out->size) && out->size < SIZE_LIMIT;
}

static bool can_lay_out(const ms_axes *axes, uint64_t size)
{
    for (unsigned level = axes->levels; level-- > 0;) {
        ms_type array = {0};
        if (!lay_out_level(&axes->items[axes->order[level]], size, &array))
            return false;
        size = array.size;
    }
    return true;
}

static bool is_made_of(const ms_type *array, const ms_axes *axes)
{
    const ms_axes *own = array->axes;
    return own && own->style == axes->style && own->language == axes->language &&
           own->rank == axes->rank && own->is_section == axes->is_section &&
           (own->component && axes->component ? strcmp(own->component, axes->component) == 0
                                              : own->component == axes->component) &&
           memcmp(own->items, axes->items, axes->rank * sizeof *axes->items) == 0;
}

static ms_error *add_levels(ms_types *types, const ms_type *element, const ms_axes *axes,
                            uint64_t key, const ms_type **out)
{
    MS_AUTO(ms_text_free) ms_text name = {0};
    *out = element;
    for (unsigned level = axes->levels; level-- > 0;) {
        ms_type array = {.kind = MS_TYPE_ARRAY,
                         .element = *out,
                         .language = axes->language,
                         .axes = axes,
                         .level = (uint8_t)level};
        lay_out_level(&axes->items[axes->order[level]], (*out)->size, &array);
        array.has_gaps = array.size && (array.gap || (*out)->has_gaps);
        ms_text_truncate(&name, 0);
        ms_format_shaped_name(&name, element, axes, level);
        MS_TRY(ms_text_check(&name));
        array.name = ms_arena_string(ms_types_arena(types), name.data);
        MS_TRY(level ? ms_types_add(types, &array, out)
                     : ms_types_remember(types, element, key, &array, out));
    }
    return NULL;
}

ms_error *ms_types_shaped(ms_types *types, const ms_type *element, const ms_axes *axes,
                          const ms_type **out)
{
    size_t used = axes->rank * sizeof *axes->items;
    /* The top bit keeps these keys apart from the counts of plain arrays. */
    uint64_t key = XXH3_64bits_withSeed(axes->items, used, axes->style) | UINT64_C(1) << 63;
    for (; (*out = ms_types_recall(types, element, MS_TYPE_ARRAY, key)); key++)
        if (is_made_of(*out, axes))
            return NULL;
    ms_axes own = {axes->style, axes->language, axes->rank, axes->is_section};
    memcpy(own.items, axes->items, used);
    if (axes->component &&
        !(own.component = ms_arena_string(ms_types_arena(types), axes->component)))
        return &ms_no_memory;
    order_levels(&own);
    if (!own.levels)
        *out = element;
    if (!own.levels || element->has_gaps || !can_lay_out(&own, element->size))
        return NULL;
    const ms_axes *kept = ms_arena_copy(ms_types_arena(types), &own, sizeof own);
    return kept ? add_levels(types, element, kept, key, out) : &ms_no_memory;
}

ms_error *ms_types_complex(ms_types *types, const ms_type *part, const char *name,
                           ms_language language, const ms_type **out)
{
    ms_axes axes = {MS_SUBSCRIPTS_COMPLEX, language, 1, .items = {{0, 2, (int64_t)part->size}}};
    MS_TRY(ms_types_shaped(types, part, &axes, out));
    ms_type named = **out;
    named.name = name;
    named.canonical = NULL;
    return ms_types_add(types, &named, out);
}

const ms_type *ms_type_shaped_element(const ms_type *array)
{
    for (unsigned levels = array->axes->levels - array->level; levels > 0; levels--)
        array = array->element;
    return array;
}

uint64_t ms_types_common_size(const ms_type *a, const ms_type *b)
{
    if (a == b)
        return a->size;
    const ms_axes *x = ms_type_axes(a), *y = ms_type_axes(b);
    if (!x && !y && a->size == b->size && strcmp(a->name, b->name) == 0)
        return a->size;
    /* Text is one value, so with another length it is another. */
    if (!x || !y || x->rank != y->rank ||
        (x->style == MS_SUBSCRIPTS_SUBSTRING && a->size != b->size) || x->order[0] != y->order[0] ||
        strcmp(ms_type_shaped_element(a)->name, ms_type_shaped_element(b)->name) != 0)
        return 0;
    for (unsigned i = 0; i < x->rank; i++) {
        ms_axis own = x->items[i];
        if (i == x->order[0] && own.stride > 0 && !a->has_gaps && !b->has_gaps)
            own.count = y->items[i].count;
        if (memcmp(&own, &y->items[i], sizeof own) != 0)
            return 0;
    }
    return ms_min(a->size, b->size);
}

bool ms_types_share_subscripts(const ms_type *a, const ms_type *b)
{
    const ms_axes *x = ms_type_axes(a), *y = ms_type_axes(b);
    if (!x || !y || x->rank != y->rank || x->levels != x->rank || y->levels != y->rank ||
        x->style == MS_SUBSCRIPTS_SUBSTRING || memcmp(x->order, y->order, x->levels) != 0 ||
        ms_type_shaped_element(a) != ms_type_shaped_element(b))
        return false;
    for (unsigned i = 0; i < x->rank; i++) {
        const ms_axis *p = &x->items[i], *q = &y->items[i];
        if (p->first != q->first || p->cut || q->cut || p->stride <= 0 || q->stride <= 0)
            return false;
    }
    return true;
}

ms_range ms_type_run_from(const ms_type *type, uint64_t offset)
{
    if (offset >= type->size || !type->has_gaps)
        return (ms_range){offset < type->size ? 0 : type->size, type->size};
    uint64_t stride = ms_type_stride(type), start = offset - offset % stride;
    if (offset - start >= type->element->size)
        offset = start += stride;
    return ms_range_shift(ms_type_run_from(type->element, offset - start), start);
}

ms_range ms_type_run_before(const ms_type *type, uint64_t offset)
{
    if (!offset)
        return (ms_range){0};
    const ms_type *unit = ms_type_shaped_element(type);
    return ms_type_run_from(
        type, ms_type_offset_of(type, unit, ms_type_count_before(type, unit, offset) - 1));
}

bool ms_type_narrow_to_run(const ms_type *type, uint64_t start, uint64_t address, ms_range *holds)
{
    if (!type->has_gaps)
        return true;
    ms_range run = ms_type_run_from(type, address - start);
    bool is_in_run = ms_range_has(run, address - start);
    if (!is_in_run)
        run = (ms_range){ms_type_run_before(type, run.start).end, run.start};
    *holds = ms_range_clip(*holds, ms_range_shift(run, start));
    return is_in_run;
}

ms_error *ms_type_add_runs(const ms_type *type, uint64_t address, ms_ranges *out)
{
    uint64_t runs = 1;
    for (const ms_type *level = type; level->has_gaps; level = level->element)
        runs *= level->count;
    if (runs > RUN_LIMIT)
        return ms_fail("its elements lie in %s separate places, and the limit is %s; select the "
                       "whole array, or less of it",
                       ms_count(runs).text, ms_count(RUN_LIMIT).text);
    for (ms_range run = {0}; ms_range_size(run = ms_type_run_from(type, run.end));)
        MS_TRY(MS_APPEND(out, ms_range_shift(run, address)));
    return NULL;
}

static uint64_t count_units(const ms_type *type, const ms_type *unit)
{
    return type->has_gaps ? type->count * count_units(type->element, unit)
                          : type->size / unit->size;
}

uint64_t ms_type_offset_of(const ms_type *array, const ms_type *unit, uint64_t index)
{
    if (!array->has_gaps)
        return index * unit->size;
    uint64_t each = count_units(array->element, unit);
    return index / each * ms_type_stride(array) +
           ms_type_offset_of(array->element, unit, index % each);
}

uint64_t ms_type_count_before(const ms_type *array, const ms_type *unit, uint64_t offset)
{
    if (offset >= array->size || !array->has_gaps)
        return offset >= array->size ? count_units(array, unit) : offset / unit->size;
    uint64_t stride = ms_type_stride(array);
    return offset / stride * count_units(array->element, unit) +
           ms_type_count_before(array->element, unit, offset % stride);
}
