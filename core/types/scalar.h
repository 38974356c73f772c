/* Scalars as text. The forms are exact: JSON and CSV carry them, and floats read back the same. */
#pragma once

#include "core/types/types.h"

enum {
    MS_SCALAR_LIMIT = 16, /* bytes */
};

typedef struct ms_scalar {
    const ms_type *type;
    const uint8_t *bytes;
    uint8_t bit_offset, bit_size; /* as in ms_member */
    ms_platform platform;
} ms_scalar;

/* Bools, integers, floats, enums and pointers. */
bool ms_type_is_scalar(const ms_type *type);
/* Whether it is an integer that is written as a Unicode character: Rust's `char`. */
bool ms_type_is_code_point(const ms_type *type);

/* The low 64 bits of anything but a float, sign-extended if its type is signed. */
uint64_t ms_scalar_integer(const ms_scalar *scalar);
/* Negative, zero or positive as `a` is below, equal to or above `b`. Zero if either is NaN. */
int ms_scalar_compare(const ms_scalar *a, const ms_scalar *b);

void ms_format_scalar(ms_text *out, const ms_scalar *scalar);
/* A scalar of at most 8 bytes, from its bits. */
void ms_format_integer(ms_text *out, const ms_type *type, uint64_t bits);
/* The fewest digits that read back as the same value in `format`. Ignores the locale. */
void ms_format_float(ms_text *out, long double value, ms_float_format format);
