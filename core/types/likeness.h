/* Whether two types from different sources, such as a program and a file, mean the same. */
#pragma once

#include "core/types/types.h"

/* They have the same names, fields and offsets throughout. */
bool ms_types_are_twins(const ms_type *a, const ms_type *b);

/*
 * Memory that is a row of one can be read as a row of the other, whatever the names and shapes:
 * float[4], float4, a complex float and struct { float x, y, z; } all hold floats.
 */
bool ms_types_hold_same_numbers(const ms_type *a, const ms_type *b);
