/*
 * Anonymous memory that an allocator's runtime changes in calls that allocate nothing. A diff can
 * tell what it is without reading any blocks.
 */
#pragma once

#include "core/base/ranges.h"

/* Start from `{0}`. */
typedef struct ms_scratch {
    ms_ranges tables;
    ms_ranges stacks; /* where it keeps the program's locals, away from the threads' own */
    ms_ranges locals; /* the parts of those that are in use */
} ms_scratch;

static inline void ms_scratch_free(ms_scratch *scratch)
{
    ms_array_free(&scratch->tables);
    ms_array_free(&scratch->stacks);
    ms_array_free(&scratch->locals);
}
