/* The stand-alone program's half: it starts the user's program, and a debugger that attaches. */
#pragma once

#include "commands/batch/channel.h"
#include "commands/batch/child.h"
#include "commands/batch/launch.h"
#include "commands/options.h"
#include "core/session/session.h"

/* Start from MS_SUPERVISOR. Neither child outlives it. */
typedef struct ms_supervisor {
    ms_operation *op;
    const char *command; /* "check" or "run" */
    const char *name;    /* of the program, as it was typed */
    ms_launch launch;
    ms_child program, debugger;
    ms_words words; /* for the trace, in launch.arena */
    int channel, log;
    int reports[2]; /* a pipe that the debugger writes the trace's -o to; -1 if there is none */
    ms_debugger family;
    int verdict; /* an ms_batch_message; 0 until one has come */
    ms_text reason;
} ms_supervisor;

#define MS_SUPERVISOR(operation, name)                                                             \
    {                                                                                              \
        operation, name, .channel = -1, .log = -1, .reports = { -1, -1 }                           \
    }

void ms_supervisor_free(ms_supervisor *self);

/*
 * Finds the debugger that --debugger names, and starts the words after `--`, stopped. From then on,
 * no file that they name can be overwritten.
 */
ms_error *ms_supervisor_start_program(ms_supervisor *self, const ms_args *args);

/* These add arguments for the trace. `value` may be null. */
ms_error *ms_supervisor_add_option(ms_supervisor *self, const char *name, const char *value);
ms_error *ms_supervisor_add_word(ms_supervisor *self, const char *word);
/* Adds an -o that leads back to this process. */
ms_error *ms_supervisor_add_report_pipe(ms_supervisor *self);

/*
 * Runs the program under the trace until there is a verdict. What the trace prints goes to
 * `console`, and what it writes to that -o goes to `reports`. Fails if the program is killed by a
 * signal, if the debugger gives no verdict, and if that is MS_BATCH_UNSURE.
 */
ms_error *ms_supervisor_run(ms_supervisor *self, ms_sink *console, ms_sink *reports);

/* In a debugger: the descriptor that --channel gives. False if there is none. */
bool ms_batch_channel_of(const ms_args *args, int *out);
