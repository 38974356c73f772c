/* Where a run leaves a recording of a good one, as a report tells it. */
#pragma once

#include "core/base/array.h"

typedef enum {
    MS_DIVERGENCE_NONE,
    MS_DIVERGENCE_RESULTS,  /* the same call left other bytes */
    MS_DIVERGENCE_SEQUENCE, /* the runs make different calls here, or one makes no more */
} ms_divergence_kind;

/* How an input came to differ. */
typedef enum {
    MS_INPUT_NONE,
    MS_INPUT_LAUNCH,        /* an earlier launch or call left it so */
    MS_INPUT_COPY,          /* between launches, so by a copy; between calls, by the program */
    MS_INPUT_CALLER,        /* it is an argument, or the grid */
    MS_INPUT_UNINITIALISED, /* nothing has written those bytes in either run */
    MS_INPUT_UNKNOWN,
} ms_input_origin;

typedef struct ms_input_difference {
    const char *name;
    ms_input_origin origin;
    uint64_t index; /* of the launch that left it so, or after which the copy came; or 0 */
    bool counts;    /* it is known to be beyond the tolerance */
    const char *text;
} ms_input_difference;

typedef struct ms_divergence {
    ms_divergence_kind kind;
    const char *headline;
    const char *good_name; /* of the call in the good run; null if that had ended */
    bool inputs_differ;
    bool
        inputs_are_unknown; /* memory differed before the call, which may or may not have read it */
    MS_ARRAY(ms_input_difference) inputs;
    bool shows_details; /* of the call, in text; false where a stop goes on to print them */
} ms_divergence;
