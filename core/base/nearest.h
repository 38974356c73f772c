/* Finds the name that a misspelt one was meant to be. */
#pragma once

#include "core/base/error.h"

/* Start from `{wanted}`. The names are borrowed. */
typedef struct ms_nearest {
    const char *wanted;
    const char *best; /* null while none is near */
    size_t distance;
} ms_nearest;

void ms_nearest_offer(ms_nearest *nearest, const char *name);
/* Takes `error`, and adds "; did you mean 'NAME'?" if one is near. */
MS_NEVER_NULL ms_error *ms_nearest_suggest(const ms_nearest *nearest, ms_error *error);
