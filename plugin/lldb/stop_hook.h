/*
 * memsnap's stop hook. It reports stops to the session, and makes up for two faults seen in LLDB
 * 22: a frame that a callback selects is forgotten, and the program stops although the callback
 * declined, if another thread has just reached one of LLDB's internal breakpoints.
 */
#pragma once

#include "plugin/lldb/target.h"

namespace memsnap
{

/* As ms_stepper's. */
ms_error *report_stops(ms_target *target, bool wanted);
/* Whether the target has breakpoints of ours, whose stops may need mending. */
ms_error *mend_stops(ms_target *target, bool wanted);

/* Calls `notify` at each stop that the user sees, until mend_stops is turned off. */
ms_error *notify_at_stops(ms_target *target, void (*notify)());

/* For a callback that has run. */
void note_hit(ms_target *target, lldb::break_id_t breakpoint, bool wants_stop);
/* As ms_control's. */
void show_frame(ms_target *target, uint32_t frame);

/* For the hook. Returns whether it resumed the program. */
bool mend_stop(ms_target *target);

} // namespace memsnap
