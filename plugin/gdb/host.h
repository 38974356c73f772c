/* What GDB lends to one command or one breakpoint callback: a target, output, and Ctrl-C. */
#pragma once

#include "core/session/session.h"
#include "plugin/gdb/target.h"

typedef struct ms_gdb_host {
    ms_host host;
    ms_session *session; /* GDB has one, for all of its inferiors */
    ms_gdb_target debuggee;
    ms_sink sink;
    ms_work work;
} ms_gdb_host;

/* Start from `{0}`, and call ms_gdb_host_end, which flushes the output, whatever happens. */
ms_error *ms_gdb_host_begin(ms_gdb_host *self, bool in_callback);
void ms_gdb_host_end(ms_gdb_host *self);
