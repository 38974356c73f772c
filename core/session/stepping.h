/*
 * A diff at each stop, for `memsnap next`, `step`, `finish` and `auto`. A follower holds a snapshot
 * from the last stop and reports against it at the next one. LLDB tells of a stop by running
 * MS_STOP_COMMAND, perhaps on another thread and after the command that moved has ended.
 */
#pragma once

#include "core/session/follower.h"
#include "core/target/stepper.h"

ms_error *ms_stepping_require_movable(const ms_target *target);
/*
 * Moves a movable target, and reports the step. Takes over `taken`, always. With `is_default` the
 * user gave no WHAT and no option, so those of `auto` apply if it is on.
 */
ms_error *ms_stepping_move(ms_operation *op, ms_follower *taken, bool is_default, ms_move how);

ms_error *ms_stepping_require_followable(const ms_target *target);
/* Reports every stop of a followable target from now on. Takes over `taken`, always. */
ms_error *ms_stepping_auto_on(ms_operation *op, ms_follower *taken);
ms_error *ms_stepping_auto_off(ms_operation *op);
ms_error *ms_stepping_auto_describe(ms_operation *op);

/* For MS_STOP_COMMAND. */
ms_error *ms_stepping_stopped(ms_operation *op);
/* Has the adapter report stops if anything waits for them, blame included, and otherwise not. */
ms_error *ms_stepping_review(ms_operation *op);
