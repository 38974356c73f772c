/*
 * Whether a diff found its two sides equal, from its changes and its gaps. Headlines, log lines,
 * exit statuses, tallies and stops all go by this.
 */
#pragma once

#include "core/diff/diff.h"

typedef enum {
    MS_VERDICT_SAME,
    MS_VERDICT_DIFFERENT, /* there is a change that is not hidden */
    MS_VERDICT_UNSURE,    /* there is none, but something that was asked for was not compared */
} ms_verdict;

ms_verdict ms_diff_verdict(const ms_diff *diff);
/* Appends what a headline says after its colon, unescaped: "no change in the 4 B compared". */
void ms_diff_format_verdict(ms_text *out, const ms_diff *diff);
/* Appends "; not covered: the heap" or "; 1 pointer in w was not followed", if either is so. */
void ms_diff_format_reservations(ms_text *out, const ms_diff *diff);
/* Null if they are the same. Otherwise it says why not, as MS_ERROR_DIFFERENT if they differ. */
ms_error *ms_diff_require_same(const ms_diff *diff);
