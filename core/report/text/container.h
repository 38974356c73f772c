/* A changed C++ container in one row: `size 4 -> 5, reallocated; [4] = 5`. */
#pragma once

#include "core/report/text/value.h"

/* For one in host memory. Leaves `out->range` as it is, and goes by `out->marks`. */
ms_error *ms_format_container_change(ms_diff *diff, const ms_type *type, uint64_t address,
                                     ms_change_text *out);
/* False, and adds nothing, unless both are text that can be read. */
bool ms_format_strings(const ms_diff *diff, const ms_datum *before, const ms_datum *after,
                       ms_change_text *out);
