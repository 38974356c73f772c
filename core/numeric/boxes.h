/* A set of array indexes as the union of a few boxes: tiles, rows, columns, strided slices. */
#pragma once

#include "core/numeric/index_set.h"
#include "core/numeric/numbers.h"

enum {
    MS_BOX_LIMIT = 24,
};

/*
 * The indexes from `first` to `last`, taking the first `width` of every `step`. Both are 1 if the
 * slice has no gaps.
 */
typedef struct ms_slice {
    uint64_t first, last, width, step;
} ms_slice;

typedef struct ms_box {
    ms_slice slices[MS_RANK_LIMIT];
} ms_box;

typedef struct ms_boxes {
    ms_box items[MS_BOX_LIMIT];
    size_t count;
} ms_boxes;

/*
 * Finds boxes whose union is exactly the set's `members`, or exactly the rest of `shape`. They may
 * overlap, as a row and a column do. False if it would take too many.
 */
bool ms_boxes_cover(const ms_index_set *set, const ms_shape *shape, bool members, ms_boxes *out);
/* A box without gaps that holds the set, which may have overflowed but is not empty. */
ms_box ms_box_around(const ms_index_set *set, const ms_shape *shape);
