/*
 * A walk gives text, a union or a variant as one change, however large. A report that would write
 * all of its bytes lists the stretches that changed instead.
 */
#pragma once

#include "core/diff/changes.h"
#include "core/value/runtime.h"

enum {
    MS_LONG_VALUE = 4096, /* bytes; no stretch is longer */
};

static inline bool ms_change_is_long(const ms_change *change)
{
    /* A runtime's string has no part that a WHAT could name. */
    return change->type && !ms_type_is_of_runtime(change->type) &&
           ms_range_size(change->range) > MS_LONG_VALUE;
}

typedef ms_error *ms_change_taker(void *context, const ms_change *change);

/*
 * Gives the change itself, or each of its stretches if it is long or partly hidden. One of text is
 * `name[70]`, or `name[70]@12`, which has no type if a character follows a NUL in it. Any other is
 * plain bytes, `name+70`. `take` may return ms_stop, which is passed on.
 */
ms_error *ms_change_each_stretch(ms_diff *diff, const ms_change *change, ms_change_taker *take,
                                 void *context);
