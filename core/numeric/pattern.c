#include "core/numeric/pattern.h"

#include <inttypes.h>

#include "core/numeric/boxes.h"
#include "core/types/parts.h"
#include "core/types/subscripts.h"

enum {
    BOXES_SHOWN = 8,
    WIDTH_LIMIT = 100, /* beyond this, a bound reads better than the exact answer */
    SMALL_PART = 8,    /* "a few" elements are one in this many, or fewer */
};

static void format_slice(ms_text *out, ms_slice slice, uint64_t length, uint64_t origin)
{
    if (!origin && length > 1 && slice.step == 1 && slice.last - slice.first == length - 1) {
        ms_text_add(out, "[*]");
        return;
    }
    ms_text_format(out, "[%" PRIu64, origin + slice.first);
    if (slice.last > slice.first)
        ms_text_format(out, "..%" PRIu64, origin + slice.last);
    if (slice.width > 1)
        ms_text_format(out, ", %" PRIu64 " of every %" PRIu64, slice.width, slice.step);
    else if (slice.step > 1)
        ms_text_format(out, " step %" PRIu64, slice.step);
    ms_text_add(out, "]");
}

/* Whether some level has subscripts that are not C's. */
static bool has_axes(const ms_numbers *numbers)
{
    for (const ms_type *type = numbers->array; type && type != numbers->element;
         type = type->element)
        if (ms_type_axes(type))
            return true;
    return false;
}

static void format_box(ms_text *out, const ms_numbers *numbers, const ms_box *box)
{
    const ms_type *type = numbers->array;
    for (unsigned d = 0; d < numbers->shape.rank;) {
        const ms_axes *axes = ms_type_axes(type);
        ms_positions by_level[MS_RANK_LIMIT];
        unsigned levels = axes ? axes->levels : 1;
        if (!axes)
            format_slice(out, box->slices[d], numbers->shape.lengths[d],
                         d ? 0 : numbers->first_index);
        for (unsigned i = 0; i < levels; i++, d++, type = type ? type->element : NULL) {
            ms_slice slice = box->slices[d];
            by_level[i] = (ms_positions){slice.first, slice.last, slice.step, slice.width};
        }
        if (axes)
            ms_format_subscripts(out, axes, by_level, levels);
    }
}

/* Adds nothing, and returns false, if that would be too long to read. */
static bool format_boxes(ms_text *out, const ms_numbers *numbers, const char *prefix,
                         const ms_boxes *boxes)
{
    if (!boxes->count || boxes->count > BOXES_SHOWN)
        return false;
    size_t start = out->length;
    for (size_t i = 0; i < boxes->count; i++) {
        ms_text_add(out, !i ? prefix : i + 1 == boxes->count ? " and " : ", ");
        format_box(out, numbers, &boxes->items[i]);
    }
    if (out->length - start <= WIDTH_LIMIT)
        return true;
    ms_text_truncate(out, start);
    return false;
}

static bool format_exactly(ms_text *out, const ms_numbers *numbers, const ms_index_set *set,
                           bool saw_all)
{
    uint64_t elements = ms_shape_count(&numbers->shape), others = elements - set->count;
    ms_boxes boxes, exceptions;
    if (!ms_boxes_cover(set, &numbers->shape, true, &boxes))
        boxes.count = 0;
    if (!saw_all || others >= set->count ||
        !ms_boxes_cover(set, &numbers->shape, false, &exceptions))
        exceptions.count = 0;
    /*
     * If only a few elements are unchanged, a loop probably missed them. So prefer "all except",
     * even if it takes one more box.
     */
    bool except_first = others <= elements / SMALL_PART ? exceptions.count <= boxes.count + 1
                                                        : exceptions.count < boxes.count;
    return (except_first && format_boxes(out, numbers, "all except ", &exceptions)) ||
           format_boxes(out, numbers, "", &boxes) ||
           format_boxes(out, numbers, "all except ", &exceptions);
}

/* The parts of a square matrix that no box fits. */
static const struct triangle {
    const char *relation, *mirrored; /* of the inner subscript to the outer, and the other way */
    bool below, diagonal, above;
} triangles[] = {
    {"==", "==", false, true, false}, {"!=", "!=", true, false, true},
    {"<", ">", true, false, false},   {"<=", ">=", true, true, false},
    {">", "<", false, false, true},   {">=", "<=", false, true, true},
};

/* Whether both subscripts count alike, so that comparing them is comparing positions. */
static bool counts_alike(const ms_axes *axes)
{
    const ms_axis *a = &axes->items[0], *b = &axes->items[1];
    return axes->rank == 2 && axes->levels == 2 && a->first == b->first && a->stride > 0 &&
           b->stride > 0 && !axes->is_section;
}

static void add_triangle(ms_text *out, const ms_axes *axes, const struct triangle *t)
{
    const char *both = !axes ? "[i][j]" : axes->style == MS_SUBSCRIPTS_NUMPY ? "[i, j]" : "(i,j)";
    ms_text_format(out, "%s where j %s i", both,
                   axes && axes->order[0] ? t->mirrored : t->relation);
}

static bool is_all(const ms_index_set *set, uint64_t start, uint64_t end, bool members)
{
    return ms_index_set_find(set, (ms_range){start, end}, !members) == end;
}

static bool is_triangle(const ms_index_set *set, uint64_t side, const struct triangle *t)
{
    if (set->count != side * (side - 1) / 2 * (t->below + t->above) + side * t->diagonal)
        return false;
    for (uint64_t i = 0, row = 0; i < side; i++, row += side)
        if (!is_all(set, row, row + i, t->below) ||
            !is_all(set, row + i, row + i + 1, t->diagonal) ||
            !is_all(set, row + i + 1, row + side, t->above))
            return false;
    return true;
}

static bool format_triangle(ms_text *out, const ms_numbers *numbers, const ms_index_set *set)
{
    const ms_shape *shape = &numbers->shape;
    if (set->overflowed || numbers->first_index || shape->rank != 2 || shape->lengths[0] < 3 ||
        shape->lengths[0] != shape->lengths[1])
        return false;
    const ms_axes *axes = ms_type_axes(numbers->array);
    if (has_axes(numbers) && !(axes && counts_alike(axes)))
        return false;
    for (size_t i = 0; i < MS_COUNT(triangles); i++) {
        if (is_triangle(set, shape->lengths[0], &triangles[i])) {
            add_triangle(out, axes, &triangles[i]);
            return true;
        }
    }
    return false;
}

static void format_bound(ms_text *out, const ms_numbers *numbers, const ms_index_set *set)
{
    ms_box box = ms_box_around(set, &numbers->shape);
    ms_text_add(out, "scattered");
    for (unsigned d = 0; d < numbers->shape.rank; d++) {
        if (box.slices[d].last - box.slices[d].first + 1 < numbers->shape.lengths[d]) {
            ms_text_add(out, " within ");
            format_box(out, numbers, &box);
            return;
        }
    }
}

static unsigned count_levels(const ms_numbers *numbers)
{
    unsigned levels = 0;
    for (const ms_type *type = numbers->array; type != numbers->element; type = type->element)
        levels++;
    return levels;
}

void ms_pattern_format(ms_text *out, const ms_numbers *numbers, const ms_index_set *set)
{
    uint64_t elements = ms_shape_count(&numbers->shape);
    /* "All except" would call the elements that were not looked at unchanged. */
    bool saw_all = numbers->within.start <= numbers->address &&
                   ms_numbers_count_before(numbers, numbers->within.end) >= elements;
    if (!set->count)
        return;
    if (set->count == elements)
        ms_text_add(out, "all");
    else if (has_axes(numbers) && count_levels(numbers) > numbers->shape.rank)
        ms_text_add(out, "scattered");
    else if (!format_triangle(out, numbers, set) && !format_exactly(out, numbers, set, saw_all))
        format_bound(out, numbers, set);
}

static void format_subscripts(ms_text *out, const ms_numbers *numbers, uint64_t index)
{
    MS_AUTO(ms_path_free) ms_path path = {&(ms_object){.first_index = numbers->first_index}};
    uint64_t address = ms_numbers_address(numbers, index);
    for (ms_part part = {numbers->array, numbers->address};
         part.type != numbers->element && ms_part_child_at(&part, address, &part);)
        ms_path_push(&path, part.step);
    ms_path_format_from(out, NULL, &path);
}

void ms_numbers_format_index(ms_text *out, const ms_numbers *numbers, uint64_t index)
{
    if (has_axes(numbers)) {
        format_subscripts(out, numbers, index);
        return;
    }
    const ms_shape *shape = &numbers->shape;
    uint64_t inner[MS_RANK_LIMIT];
    for (unsigned d = shape->rank; d-- > 1; index /= shape->lengths[d])
        inner[d] = index % shape->lengths[d];
    ms_text_format(out, "[%" PRIu64 "]", numbers->first_index + index);
    for (unsigned d = 1; d < shape->rank; d++)
        ms_text_format(out, "[%" PRIu64 "]", inner[d]);
}
