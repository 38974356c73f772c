/*
 * `memsnap check` is two processes: the stand-alone program, and a debugger with the plugin in it.
 * A debugger's exit status proves nothing, and its command language would interpret the user's
 * words. So the two talk over a socket, and only a verdict that comes over it can make a pass.
 */
#pragma once

#include "commands/options.h"
#include "core/session/session.h"

/* In the order in which they are sent. */
typedef enum {
    MS_CHECK_WORD = 'w',   /* to the debugger: an argument for the trace */
    MS_CHECK_GO = 'g',     /* to the debugger: that was the last; later, the program may run */
    MS_CHECK_ARMED = 'a',  /* the function is being traced */
    MS_CHECK_OUTPUT = 'o', /* a piece of a diff */
    MS_CHECK_PASSED = '0', /* the verdicts, each with its reason */
    MS_CHECK_CHANGED = '1',
    MS_CHECK_UNSURE = '2',
} ms_check_message;

/* Long contents go as several messages of that kind. */
ms_error *ms_check_send(int channel, ms_check_message kind, const char *bytes, size_t size);
/* Waits for one message, and replaces `contents`. `kind` is 0 if the other side has gone. */
ms_error *ms_check_receive(int channel, int *kind, ms_text *contents);

/*
 * The program's side: runs `args->words`, copies diffs to `out`, and returns the verdict as an
 * error. With `prints_pass`, a pass is printed on the console.
 */
ms_error *ms_check_run(ms_operation *op, const ms_args *args, ms_sink *out, bool prints_pass);
/* The debugger's side: once before the program runs, and once after. */
ms_error *ms_check_step(ms_operation *op, int channel);
