/* Between tracing.c and the two sources of a trace. */
#pragma once

#include "core/session/tracing.h"

/* What reports call the snapshot from the start of a call or a launch. */
#define MS_BEFORE_NAME "before"

/* Each sets the trace's source, and starts it. */
ms_error *ms_trace_function(ms_operation *op, ms_trace *trace);
ms_error *ms_trace_kernels(ms_operation *op, ms_trace *trace);

/*
 * Begins an operation in a breakpoint's callback. Start `op` from `{0}`, and end it whatever
 * happens. In a new process, this resets the trace's counts.
 */
ms_error *ms_trace_enter(ms_trace *trace, const ms_hit *hit, ms_operation *op);
bool ms_trace_matches(const ms_trace *trace, const char *name);
