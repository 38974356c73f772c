/* An array of numbers, before and after: fill in the bytes, then scan. */
#pragma once

#include "core/numeric/numbers.h"
#include "tests/unit/support/fake_memory.h"

typedef struct array_pair {
    ms_numbers numbers;
    ms_platform platform;
    size_t count, size;
    uint8_t *old, *new; /* zeros at first */

    ms_store *store;
    fake_space spaces[2];
    ms_memory memories[2];
    ms_delta delta;
} array_pair;

void array_pair_init(array_pair *pair, const ms_type *element, ms_shape shape, uint64_t address);
/* Stores the old bytes and defers the new, as a live diff does. */
void array_pair_scan(array_pair *pair);
/* Scans, and summarises on several threads. */
ms_summary array_pair_summarize(array_pair *pair, ms_tolerance tolerance);
void array_pair_free(array_pair *pair);
