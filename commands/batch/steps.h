/*
 * The debugger's half. The command is run there twice, with --channel: before the program runs, and
 * when it has ended or stopped.
 */
#pragma once

#include "commands/batch/channel.h"
#include "commands/options.h"
#include "core/session/tracing.h"

/* What the program's half has sent. Start from `{0}`. */
typedef struct ms_batch_request {
    ms_arena arena;
    ms_words words;
    ms_args args;
} ms_batch_request;

void ms_batch_request_free(ms_batch_request *request);

/*
 * Receives the options, which are those of `memsnap trace` and `own`, and makes a trace of them.
 * `own` may be null.
 */
ms_error *ms_batch_make_trace(ms_operation *op, int channel, const ms_option *own,
                              ms_batch_request *request, ms_trace **out);
/* Says that the trace has started, and waits until the program may run. */
ms_error *ms_batch_arm(int channel);
/* `channel` must outlive it. */
ms_sink ms_batch_output(int *channel);
/* Sends `error`, if there is one, as the verdict that it could not tell. Returns it. */
ms_error *ms_batch_end_step(int channel, ms_error *error);
/* Fails unless the program has ended. */
ms_error *ms_batch_require_end(const ms_target *target);

ms_error *ms_check_step(ms_operation *op, int channel);
/* `own` has the options that `memsnap trace` lacks. */
ms_error *ms_run_step(ms_operation *op, int channel, const ms_option *own);
