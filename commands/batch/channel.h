/*
 * `memsnap check` and `memsnap run` are each two processes: the stand-alone program (supervise.h),
 * and a debugger with the plugin in it (steps.h). A debugger's exit status proves nothing, and its
 * command language would interpret the user's words. So the two talk over a socket, and only a
 * verdict that comes over it can make a pass.
 */
#pragma once

#include "core/base/text.h"

enum {
    MS_BATCH_MESSAGE_LIMIT = 32 * 1024,
};

/* In the order in which they are sent. */
typedef enum {
    MS_BATCH_WORD = 'w',   /* to the debugger: an argument for the trace */
    MS_BATCH_GO = 'g',     /* to the debugger: that was the last; later, the program may run */
    MS_BATCH_ARMED = 'a',  /* the trace has started */
    MS_BATCH_OUTPUT = 'o', /* a piece of what the trace prints */
    MS_BATCH_PASSED = '0', /* the verdicts, each with its reason */
    MS_BATCH_DIFFERENT = '1',
    MS_BATCH_STOPPED = 's', /* a difference or an event, at which the program is being held */
    MS_BATCH_UNSURE = '2',
} ms_batch_message;

/* Long contents go as several messages of that kind. */
ms_error *ms_batch_send(int channel, ms_batch_message kind, const char *bytes, size_t size);
/* Waits for one message, and replaces `contents`. `kind` is 0 if the other side has gone. */
ms_error *ms_batch_receive(int channel, int *kind, ms_text *contents);
