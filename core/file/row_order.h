/* The elements of an array that has axes, as if they lay side by side in C's order. */
#pragma once

#include "core/snapshot/memory.h"
#include "core/types/axes.h"
#include "core/types/object.h"

/* Its axes, unless it has none or is one value: text, or a complex number. */
const ms_axes *ms_array_axes(const ms_type *type);
/* Whether it is as if ms_axes_pack had laid it out. */
bool ms_array_is_packed(const ms_type *array, bool is_column_major);
/* The packed, row-major array with the same subscripts. */
ms_error *ms_row_order_type(const ms_type *array, const ms_type **out);
/* Copies `bytes` of that from `array`, which `memory` holds. */
ms_error *ms_row_order_copy(const ms_memory *memory, const ms_object *array, ms_range bytes,
                            uint8_t *out);
