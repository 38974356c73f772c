/*
 * Numbers that are not where they were: in a container that has another buffer or shape, or in a
 * variant with other contents. Changed bytes say nothing of these, since a new buffer holds
 * leftovers. So each is compared with what the same path led to on the old side.
 */
#pragma once

#include "core/diff/elements.h"

typedef struct ms_nan_count {
    uint64_t nans, infinities;
} ms_nan_count;

/* Start from `{0}`. */
typedef struct ms_moved_nans {
    ms_nan_count count;
    ms_text first_nan, first_infinity; /* their paths */
    ms_ranges judged; /* in no order: the new side's floats that were looked at, and their arrays */
} ms_moved_nans;

void ms_moved_nans_free(ms_moved_nans *found);

/*
 * Adds the new NaNs and infinities that only the row of this container or variant tells of. `path`
 * leads to it, and may be null for paths that start there.
 */
ms_error *ms_find_moved_nans(ms_diff *diff, const ms_part *part, const ms_path *path, bool is_fresh,
                             ms_moved_nans *out);

/* A moved array of numbers, with the old one viewed at its address. It points into itself. */
typedef struct ms_moved_array {
    ms_space source;
    const ms_memory *old;
    uint64_t shift; /* from a new address to the old one */
    ms_memory view;
    ms_delta delta;
    ms_numbers numbers;
} ms_moved_array;

void ms_moved_array_free(ms_moved_array *array);

/*
 * Start from `{0}`. Leaves `numbers.delta` null unless the two are arrays of numbers of one type,
 * without gaps, and each side has all of its own.
 */
ms_error *ms_moved_array_compare(ms_diff *diff, ms_part old, ms_part new, ms_moved_array *out);
/* The same for the elements of a container, if it was reallocated. */
ms_error *ms_moved_array_open(const ms_container_change *change, ms_moved_array *out);
