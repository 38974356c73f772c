/* The two values of a reference or a scalar in a language with a runtime: `2 -> 99`. */
#pragma once

#include "core/report/text/value.h"

/* False, and adds nothing, for any other change. */
bool ms_format_runtime_change(const ms_change *change, ms_change_text *out);
