/* A traced call or launch in words. Each function appends, unescaped. */
#pragma once

#include "core/base/text.h"
#include "core/snapshot/call.h"

/* "kernel #38 update_ex" */
void ms_call_format(ms_text *out, const ms_traced_call *call);
/* "grid 256x256, block 32x8"; nothing if they are not known. */
void ms_call_format_grid(ms_text *out, const ms_traced_call *call);
/* "Called at fdtd.c:212 with t = 37, n = 256; grid 256x256"; nothing if none of that is known. */
void ms_call_format_details(ms_text *out, const ms_traced_call *call);
