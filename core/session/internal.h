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
/* Passes on what was printed, if the trace has a console of its own. */
void ms_trace_flush(ms_trace *trace);
/* At a stop: keeps what the call or launch began with, or says why it cannot. Takes `error`. */
void ms_trace_keep_inputs(ms_operation *op, const ms_snapshot *before, ms_error *error);

/* conclusion.c: has the run summed up as the program exits, if this trace looks for anything. */
ms_error *ms_trace_watch_exit(ms_trace *trace, ms_target *target);
