/* The two values of a reference or a scalar in a language with a runtime: `2 -> 99`. */
#pragma once

#include "core/report/text/value.h"

/* False, and adds nothing, for any other change. */
bool ms_format_runtime_change(const ms_change *change, ms_change_text *out);
/*
 * For a reference that leads to another array of the same shape, as after `x = x + 1`: makes the
 * note a summary of how the two differ.
 */
ms_error *ms_note_replaced_array(ms_diff *diff, const ms_change *change, ms_change_text *out);
