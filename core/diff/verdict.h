/* Whether a diff found its two sides equal. Exit statuses, tallies and stops all go by this. */
#pragma once

#include "core/diff/diff.h"

typedef enum {
    MS_VERDICT_SAME,
    MS_VERDICT_DIFFERENT, /* there is a change that is not hidden */
    MS_VERDICT_UNSURE,    /* there is none, but the sides cover different memory, or none */
} ms_verdict;

ms_verdict ms_diff_verdict(const ms_diff *diff);
/* Null if they are the same. Otherwise it says why not, as MS_ERROR_DIFFERENT if they differ. */
ms_error *ms_diff_require_same(const ms_diff *diff);
