/* The header of a .npy file: a Python dictionary that gives the array's dtype, order and shape. */
#pragma once

#include "core/base/array.h"
#include "core/types/dimensions.h"

/* Big-endian numbers that follow one another within an element. */
typedef struct ms_npy_swap {
    uint64_t offset, count;
    uint8_t size; /* of each */
} ms_npy_swap;

/* Start from `{0}`. */
typedef struct ms_npy_header {
    ms_dimensions dimensions; /* types have NumPy's names: float32, complex64, S8 */
    bool is_fortran_order;
    MS_ARRAY(ms_npy_swap) swaps;
} ms_npy_header;

/* Types are added to `types`. `text` is in Latin-1, or from version 3 on in UTF-8. */
ms_error *ms_npy_header_parse(const char *text, size_t size, bool is_utf8, ms_types *types,
                              ms_npy_header *out);
void ms_npy_header_free(ms_npy_header *header);
