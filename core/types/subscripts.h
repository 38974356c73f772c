/* Positions in an array that has axes, as the subscripts that its source would write. */
#pragma once

#include "core/types/axes.h"

/* Positions in one level, counted from 0 by address: runs of `width` that start `step` apart. */
typedef struct ms_positions {
    uint64_t first, last;
    uint64_t step, width; /* 0 means 1 */
} ms_positions;

/* Appends "(3,1:4)". Levels from number `given` on are taken whole. */
void ms_format_subscripts(ms_text *out, const ms_axes *axes, const ms_positions *by_level,
                          unsigned given);
/* Appends the bounds as a declaration would give them: "(0:9,5)", "[3, 4]". */
void ms_format_bounds(ms_text *out, const ms_axes *axes);
/* Appends the name of the type of one level. */
void ms_format_shaped_name(ms_text *out, const ms_type *element, const ms_axes *axes,
                           unsigned level);
