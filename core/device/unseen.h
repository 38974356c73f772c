/*
 * Work that a trace of kernels does not see, so that it is never taken for a clean run: launches
 * through a runtime that has no hooks, and OpenMP target regions that ran on the host. Breakpoints
 * tell, and cost a few stops in all.
 */
#pragma once

#include "core/snapshot/snapshot.h"
#include "core/target/control.h"

typedef struct ms_unseen ms_unseen;

typedef struct ms_unseen_listener {
    /* The program or a library has been loaded. This is to call ms_unseen_look. */
    ms_error *(*on_load)(void *context, const ms_hit *hit);
    /* Whether the trace would cover the kernel with this linkage name. */
    bool (*wants)(void *context, const char *kernel);
    void *context;
} ms_unseen_listener;

/* Called by a command. It holds for later processes too. If one is stopped, look at it next. */
ms_error *ms_unseen_create(ms_target *target, const ms_unseen_listener *listener, ms_unseen **out);
/* `target` is null when the debugger is gone. */
void ms_unseen_free(ms_unseen *unseen, ms_target *target);

/* Watches the target regions of the modules that it has not looked at yet. */
ms_error *ms_unseen_look(ms_unseen *unseen, ms_target *target, const ms_snapshot *layout);

/*
 * Appends a line for each kind of work that went unseen in the latest process, unescaped. `layout`
 * is of that process near its end, or null: it shows where a runtime went through a hooked one.
 */
void ms_unseen_format(const ms_unseen *unseen, const ms_snapshot *layout, ms_text *out);
