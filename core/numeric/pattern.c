#include "core/numeric/pattern.h"

#include <inttypes.h>

#include "core/numeric/boxes.h"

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

static void format_box(ms_text *out, const ms_numbers *numbers, const ms_box *box)
{
    for (unsigned d = 0; d < numbers->shape.rank; d++)
        format_slice(out, box->slices[d], numbers->shape.lengths[d], d ? 0 : numbers->first_index);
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
    const char *text;
    bool below, diagonal, above;
} triangles[] = {
    {"[i][j] where j == i", false, true, false}, {"[i][j] where j != i", true, false, true},
    {"[i][j] where j < i", true, false, false},  {"[i][j] where j <= i", true, true, false},
    {"[i][j] where j > i", false, false, true},  {"[i][j] where j >= i", false, true, true},
};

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
    for (size_t i = 0; i < MS_COUNT(triangles); i++) {
        if (is_triangle(set, shape->lengths[0], &triangles[i])) {
            ms_text_add(out, triangles[i].text);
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

void ms_pattern_format(ms_text *out, const ms_numbers *numbers, const ms_index_set *set)
{
    uint64_t elements = ms_shape_count(&numbers->shape);
    /* "All except" would call the elements that were not looked at unchanged. */
    bool saw_all = ms_range_size(numbers->within) / numbers->element->size >= elements;
    if (!set->count)
        return;
    if (set->count == elements)
        ms_text_add(out, "all");
    else if (!format_triangle(out, numbers, set) && !format_exactly(out, numbers, set, saw_all))
        format_bound(out, numbers, set);
}

void ms_numbers_format_index(ms_text *out, const ms_numbers *numbers, uint64_t index)
{
    const ms_shape *shape = &numbers->shape;
    uint64_t inner[MS_RANK_LIMIT];
    for (unsigned d = shape->rank; d-- > 1; index /= shape->lengths[d])
        inner[d] = index % shape->lengths[d];
    ms_text_format(out, "[%" PRIu64 "]", numbers->first_index + index);
    for (unsigned d = 1; d < shape->rank; d++)
        ms_text_format(out, "[%" PRIu64 "]", inner[d]);
}
