/* The heat maps of a diff's arrays and buffers, as members of a page's document. */
#pragma once

#include "core/base/sink.h"
#include "core/diff/changes.h"

typedef struct ms_heat_limits {
    unsigned maps;
    unsigned side; /* of each, in cells */
    size_t bytes;  /* no map is begun once this many are written */
} ms_heat_limits;

/* Adds `heat` and `omitted_arrays`. Arrays with a new NaN or Inf are the last to be left out. */
ms_error *ms_page_add_heat(ms_sink *out, ms_diff *diff, ms_heat_limits limits);
