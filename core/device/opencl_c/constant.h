/* Integer constant expressions, for `#if`, array lengths and alignments. */
#pragma once

#include "core/device/opencl_c/tokens.h"

typedef struct ms_c_value {
    int64_t number;
    bool is_known;
    bool is_unsigned;
} ms_c_value;

/* The value of the operand that starts with the word at `*at`. It moves `*at` past that operand. */
typedef ms_c_value ms_c_word_reader(void *context, const ms_c_token **at);

/*
 * Takes one expression off tokens that end with MS_C_END. The value is unknown if it depends on one
 * that is, or if the expression is wrong, overflows, or has a negative operand beside an unsigned.
 */
ms_c_value ms_c_evaluate(const ms_c_token **at, ms_c_word_reader *read_word, void *context);
