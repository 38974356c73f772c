/* Formats the positions of a set of elements, for ms_summary's `where`. */
#pragma once

#include "core/numeric/index_set.h"
#include "core/numeric/numbers.h"

/* Adds nothing for an empty set. The text always fits in a summary. */
void ms_pattern_format(ms_text *out, const ms_numbers *numbers, const ms_index_set *set);
