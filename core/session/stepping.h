/*
 * When steps begin and end, for `memsnap next`, `step`, `finish` and `auto`. LLDB reports a stop by
 * running MS_STOP_COMMAND, perhaps on another thread and after the command that moved has ended.
 */
#pragma once

#include "core/session/series.h"
#include "core/target/stepper.h"

/* The snapshot from before the last step, for a closer look with memdiff. */
#define MS_PREVIOUS_NAME "_prev"

ms_error *ms_stepping_require_movable(const ms_target *target);
/*
 * Moves a movable target, and reports the step. Takes over `taken`, always. With `is_default` the
 * user gave no WHAT and no option, so those of `auto` apply if it is on.
 */
ms_error *ms_stepping_move(ms_operation *op, ms_series *taken, bool is_default, ms_move how);

ms_error *ms_stepping_require_followable(const ms_target *target);
/* Reports every stop of a followable target from now on. Takes over `taken`, always. */
ms_error *ms_stepping_auto_on(ms_operation *op, ms_series *taken);
ms_error *ms_stepping_auto_off(ms_operation *op);
ms_error *ms_stepping_auto_print(ms_operation *op);

/* For MS_STOP_COMMAND. */
ms_error *ms_stepping_stopped(ms_operation *op);
/* Has the adapter report stops if anything waits for them, blame included, and otherwise not. */
ms_error *ms_stepping_review(ms_operation *op);
