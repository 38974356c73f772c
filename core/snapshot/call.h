/* The step, function call or kernel launch that two snapshots were taken around. */
#pragma once

#include "core/base/error.h"

/* The value of a parameter that cannot be read. */
#define MS_UNKNOWN_VALUE "?"

typedef struct ms_call_argument {
    const char *name;
    const char *value; /* as text; equal values have equal text */
    bool is_bytes;     /* its layout is unknown, and it may hold padding */
} ms_call_argument;

/* It borrows its strings. Those after `index` are null or 0 where they are not known. */
typedef struct ms_traced_call {
    const char *kind; /* "kernel" or "function" */
    const char *name;
    uint64_t index;
    const char *linkage_name;
    const char *site;                  /* "fdtd.c:212", in the user's own code */
    const ms_call_argument *arguments; /* those that are passed by value */
    size_t argument_count;
    unsigned dimensions;
    uint64_t grid[3], block[3];
    uint64_t left_out;    /* how many earlier ones were not traced */
    uint64_t allocations; /* equal in two runs that have allocated buffers of the same sizes */
} ms_traced_call;
