/* Formats a changed array of numbers, or one changed float. Neither adds a newline. */
#pragma once

#include "core/numeric/numbers.h"

/* "4,096 of 1,048,576 changed: [256..319][512..575]; max abs 1 at [256][512]; no new NaN or Inf" */
void ms_format_summary(ms_text *out, const ms_numbers *numbers, const ms_summary *summary,
                       const ms_tolerance *tolerance);

/* "1,024 new values; 1 new NaN at [7]": the same for an array that had no old values. */
void ms_format_fresh_summary(ms_text *out, const ms_numbers *numbers, const ms_summary *summary);

/* "new NaN", "abs 0.5, 4,194,304 ULP". Adds nothing where the two values say it all. */
void ms_format_error(ms_text *out, const ms_scalar *old, const ms_scalar *new);
/* Appends "; 3 new NaN, first at ", which a place is to follow. */
void ms_format_event_count(ms_text *out, const char *name, uint64_t count);
