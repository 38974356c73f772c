/*
 * A container whose bytes say where its elements are and what shape they have: a Fortran
 * allocatable, an Eigen matrix, an ndarray. It is an MS_VALUE_SEQUENCE with MS_STORAGE_SHAPED, and
 * its provider has `read_shape` for its only operation. Its cursor has a size and no pieces. All
 * other code gets its elements as one object, of a type with axes (core/types/axes.h).
 */
#pragma once

#include "core/types/axes.h"
#include "core/value/value.h"

/* What a provider reads. All but the items of `axes` starts as zero: assign each item whole. */
typedef struct ms_shape_reading {
    const ms_type *element; /* null if it has no elements at all */
    const char *absence;    /* then, that as its source says it: "unallocated" */
    uint64_t address;       /* of the element with the first subscripts */
    bool is_view;           /* something else may own the elements, and names them better */
    bool is_scalar;         /* it holds one object, and not an array of rank 0 */
    ms_range bookkeeping;   /* what else its shape was read from, outside its own bytes */
    ms_axes axes;
} ms_shape_reading;

typedef struct ms_held_array {
    ms_part part; /* from its lowest address; its type is null if it has no elements at all */
    const char *absence;
    bool is_view, is_scalar;
    ms_range bookkeeping;
} ms_held_array;

static inline bool ms_value_is_shaped(const ms_value_type *value)
{
    return value && value->storage == MS_STORAGE_SHAPED;
}

/* False if `value` is null or not shaped, or if the bytes make no sense. */
bool ms_value_held_array(const ms_value_type *value, ms_space *space, uint64_t address,
                         ms_held_array *out);
/* How many elements it has. */
uint64_t ms_held_array_size(const ms_held_array *array);
/* Appends "shape (0:9,5)", "unallocated", or a scalar's type. */
void ms_held_array_format(ms_text *out, const ms_held_array *array);
