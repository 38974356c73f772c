/* An array type as NumPy sees it: a shape, and the type of one element. */
#pragma once

#include "core/types/types.h"

typedef struct ms_dimensions {
    unsigned rank;                         /* 0 for what is no array */
    uint64_t lengths[MS_TYPE_DEPTH_LIMIT]; /* outermost first */
    /* An array with a name of its own, such as a complex number or a vector, is one element. */
    const ms_type *element;
} ms_dimensions;

ms_dimensions ms_dimensions_of(const ms_type *type);
/* The array of `dimensions->element` that has that shape. */
ms_error *ms_dimensions_type(ms_types *types, const ms_dimensions *dimensions, const ms_type **out);
bool ms_dimensions_have_same_shape(const ms_dimensions *a, const ms_dimensions *b);
/* Appends the shape as a Python tuple: "(3, 4)", "(3,)" or "()". */
void ms_dimensions_format(ms_text *out, const ms_dimensions *dimensions);
