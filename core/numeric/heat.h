/*
 * A changed array as a small grid, for drawing. A cell stands for a block of elements and keeps
 * counts and extremes, never an average, so that one odd element in a million still shows.
 */
#pragma once

#include "core/numeric/numbers.h"

typedef struct ms_heat_cell {
    uint64_t compared, changed; /* elements; tolerated ones are not among the changed */
    unsigned grades;            /* the union of the elements' grades; see grade.h */
    double max_abs;             /* 0 where it does not apply */
} ms_heat_cell;

typedef struct ms_heat {
    /* The array as a matrix. One of rank 1 is wrapped into rows; outer dimensions are stacked. */
    uint64_t rows, columns;
    bool is_wrapped;
    uint64_t cell_rows, cell_columns;
    unsigned height, width; /* in cells */
    ms_heat_cell *cells;
    size_t used; /* the last row of a wrapped array may be short */
} ms_heat;

/*
 * The grid has at most `side` cells each way. An element that is no number is only compared, and
 * with a null `element` the array is of bytes. The cost follows the changed pages.
 */
ms_error *ms_heat_create(const ms_numbers *array, const ms_tolerance *tolerance, unsigned side,
                         ms_work *work, ms_heat *out);
void ms_heat_free(ms_heat *heat);
