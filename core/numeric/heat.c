#include "core/numeric/heat.h"

#include <float.h>

#include "core/numeric/grade.h"

enum {
    SINGLE_ROW_LIMIT = 32,
    /* Each row of each cell costs a call, so a tall matrix gets wider cells. */
    SEGMENT_LIMIT = 1 << 23,
};

static uint64_t divide_up(uint64_t value, uint64_t divisor)
{
    return value / divisor + (value % divisor != 0);
}

static void lay_out(const ms_shape *shape, unsigned side, ms_heat *heat)
{
    uint64_t count = ms_shape_count(shape);
    heat->is_wrapped = shape->rank < 2;
    if (heat->is_wrapped) {
        uint64_t width = ms_min(count, SINGLE_ROW_LIMIT);
        while (width * width < count && width < side)
            width *= 2;
        for (heat->cell_columns = 1; heat->cell_columns * width * side < count;)
            heat->cell_columns *= 2;
        heat->columns = width * heat->cell_columns;
    } else {
        heat->columns = shape->lengths[shape->rank - 1];
        uint64_t affordable = ms_max(1, SEGMENT_LIMIT / (count / heat->columns));
        heat->cell_columns = divide_up(heat->columns, ms_min(side, affordable));
    }
    heat->rows = divide_up(count, heat->columns);
    heat->cell_rows = divide_up(heat->rows, side);
    heat->height = (unsigned)divide_up(heat->rows, heat->cell_rows);
    heat->width = (unsigned)divide_up(heat->columns, heat->cell_columns);
    heat->used = heat->is_wrapped ? divide_up(count, heat->cell_columns)
                                  : (size_t)heat->height * heat->width;
}

/* How many of a cell's elements have a flat index below `end`. */
static uint64_t count_below(const ms_heat *heat, size_t cell, uint64_t end)
{
    uint64_t top = cell / heat->width * heat->cell_rows;
    uint64_t left = cell % heat->width * heat->cell_columns;
    ms_range rows = {top, top + heat->cell_rows};
    ms_range columns = {left, ms_min(left + heat->cell_columns, heat->columns)};
    uint64_t last_row = end / heat->columns;
    uint64_t count =
        ms_range_size(ms_range_clip(rows, (ms_range){0, last_row})) * ms_range_size(columns);
    if (ms_range_has(rows, last_row))
        count += ms_range_size(ms_range_clip(columns, (ms_range){0, end % heat->columns}));
    return count;
}

/* The cell of an element, and how many elements from it on are in that cell and row. */
static ms_heat_cell *cell_at(const ms_heat *heat, uint64_t index, uint64_t *length)
{
    uint64_t row = index / heat->columns, column = index % heat->columns;
    *length = ms_min(heat->cell_columns - column % heat->cell_columns, heat->columns - column);
    return &heat->cells[row / heat->cell_rows * heat->width + column / heat->cell_columns];
}

/* Each of the next two adds some elements from `*index`, which has changed, and advances it. */

static ms_error *add_numbers(ms_heat *heat, const ms_numbers *array, const ms_grader *grader,
                             uint64_t *index, uint64_t end)
{
    uint8_t old[MS_GRADE_LIMIT], new[MS_GRADE_LIMIT], grades[MS_GRADE_LIMIT];
    uint64_t size = array->element->size, count = ms_min(end - *index, MS_GRADE_LIMIT / size);
    MS_TRY(ms_numbers_copy(array, array->delta->old, (ms_range){*index, *index + count}, old));
    MS_TRY(ms_numbers_copy(array, array->delta->new, (ms_range){*index, *index + count}, new));
    for (uint64_t done = 0, length; done < count; done += length) {
        ms_heat_cell *cell = cell_at(heat, *index + done, &length);
        length = ms_min(length, count - done);
        ms_graded graded = ms_grade(grader, old + done * size, new + done *size, length, grades);
        uint64_t mask[MS_GRADE_LIMIT / 64];
        cell->changed += ms_grade_mask(grader, &graded, grades, length, MS_GRADE_LISTED, mask);
        cell->grades |= graded.grades;
        if (graded.max_abs > cell->max_abs)
            cell->max_abs = graded.max_abs < DBL_MAX ? (double)graded.max_abs : DBL_MAX;
    }
    *index += count;
    return NULL;
}

static void add_opaque(ms_heat *heat, const ms_numbers *array, uint64_t *index, uint64_t end)
{
    uint64_t length, start = array->address + *index;
    ms_heat_cell *cell = cell_at(heat, *index, &length);
    length = array->element ? 1 : ms_min(length, end - *index);
    cell->changed +=
        array->element ? 1 : ms_delta_count(array->delta, (ms_range){start, start + length});
    cell->grades |= MS_GRADE_LISTED;
    *index += length;
}

ms_error *ms_heat_create(const ms_numbers *array, const ms_tolerance *tolerance, unsigned side,
                         ms_work *work, ms_heat *out)
{
    lay_out(&array->shape, side, out);
    size_t cells = (size_t)out->height * out->width;
    if (!(out->cells = calloc(cells, sizeof *out->cells)))
        return &ms_no_memory;
    const ms_type *element = array->element;
    uint64_t size = element ? element->size : 1;
    uint64_t index = ms_numbers_count_before(array, array->within.start);
    uint64_t end =
        ms_min(ms_numbers_count_before(array, array->within.end), ms_shape_count(&array->shape));
    for (size_t cell = 0; cell < cells; cell++)
        out->cells[cell].compared = count_below(out, cell, end) - count_below(out, cell, index);

    bool is_number = element && (element->kind == MS_TYPE_FLOAT ||
                                 (element->kind == MS_TYPE_INT && size <= sizeof(uint64_t)));
    ms_grader grader = {element, array->delta->new->platform, *tolerance, ms_best_vector_level()};
    while (index < end) {
        MS_TRY(ms_work_poll(work));
        ms_range left = {ms_max(array->within.start, ms_numbers_address(array, index)),
                         ms_numbers_address(array, end - 1) + size};
        index = ms_numbers_count_before(array, ms_delta_next(array->delta, left));
        if (index < end && is_number)
            MS_TRY(add_numbers(out, array, &grader, &index, end));
        else if (index < end)
            add_opaque(out, array, &index, end);
    }
    return NULL;
}

void ms_heat_free(ms_heat *heat)
{
    free(heat->cells);
    heat->cells = NULL;
}
