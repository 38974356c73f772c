/* Spells a type as a NumPy dtype, for the header of a .npy file. */
#pragma once

#include "core/types/dimensions.h"

/* What the dtype does not say about the type, as a mask. */
enum {
    MS_DTYPE_HAS_BF16 = 1,  /* NumPy has no such type, so its bits are given as uint16 */
    MS_DTYPE_HAS_BYTES = 2, /* a union, a bitfield or the like is given as plain bytes */
};

/* An array's shape as NumPy is to have it: a vector, such as float4, is one more dimension. */
ms_dimensions ms_npy_dimensions_of(const ms_type *type);
/* Appends a Python literal in ASCII: '<f4', or [('x', '<f4'), ('id', '<i4')]. Adds to `losses`. */
void ms_npy_format_dtype(ms_text *out, const ms_type *element, ms_platform platform,
                         unsigned *losses);
