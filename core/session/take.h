/* Taking snapshots on a command's behalf: the session's settings, applied to core/capture. */
#pragma once

#include "core/device/agent.h"
#include "core/select/what.h"
#include "core/session/session.h"

/* Start `capture` from `{0}`, and call ms_capture_end whatever happens. */
ms_error *ms_take_begin(ms_operation *op, ms_capture *capture);
ms_error *ms_take_begin_step(ms_operation *op, ms_capture *capture);
/* The live program if it is stopped, and else the latest snapshot; null if there is neither. */
ms_error *ms_take_program(ms_operation *op, ms_capture *capture, const ms_snapshot **out);
/* Resolves `what` in the live process, device memory included. */
ms_error *ms_take_select(ms_operation *op, ms_capture *capture, const ms_what *what,
                         ms_selection *out);
/* Reads the selection into capture->snapshot. */
ms_error *ms_take_read(ms_operation *op, ms_capture *capture, const ms_selection *selection,
                       const ms_capture_options *options);
/* Reads what `old` was asked for, or only the part of it in `only`, which may be null. */
ms_error *ms_take_reread(ms_operation *op, ms_capture *capture, const ms_snapshot *old,
                         const ms_selection *only, bool transient);

/*
 * Selects and reads `what`, or the whole process if that is empty. The snapshot shares pages with
 * `base` or, if that is null, with a recent one of the workspace.
 */
ms_error *ms_take_into(ms_operation *op, ms_capture *capture, const ms_what *what,
                       const ms_snapshot *base);
/* The same with a capture of its own. The snapshot is not put in the workspace. */
ms_error *ms_take(ms_operation *op, const ms_what *what, const ms_snapshot **out);
/*
 * A transient snapshot of what `old` was asked for: it can be read only while the process stays
 * stopped. Nobody else holds it, so the caller may go on making it.
 */
ms_error *ms_take_again(ms_operation *op, const ms_snapshot *old, ms_snapshot **draft);

/* This target's device agent, with the session's settings. It may not be loaded yet. */
ms_error *ms_take_agent(ms_operation *op, ms_agent **out);
/*
 * The live buffer behind a snapshot's device object, to read and write; release it before the
 * capture ends. Each write costs two calls in the program, so write whole ranges, and not runs.
 */
ms_error *ms_take_open_device(ms_operation *op, ms_capture *capture, const ms_object *object,
                              ms_space **out);
