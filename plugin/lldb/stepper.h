/* LLDB's stepping and watchpoints, as an ms_stepper. */
#pragma once

#include "plugin/lldb/target.h"

extern "C" {
#include "core/target/stepper.h"
}

namespace memsnap
{

extern ms_stepper stepper_table;

ms_error *add_watchpoint(ms_target *target, ms_range range, ms_watch_handler *handler,
                         void *context, ms_watchpoint *out);
void remove_watchpoint(ms_target *target, ms_watchpoint id);
/* Deletes those that were removed during a callback. */
void sweep_watchpoints(ms_target *target);
/* Disarms all of a target's, even while it runs, and tells their handlers. False if it has none. */
bool abandon_watchpoints(const lldb::SBTarget &target);

/* Arranges for that to happen before LLDB detaches, wherever LLDB allows it. */
void hook_detaching(lldb::SBDebugger debugger);
const char *watch_hazard(ms_target *target);

/* The API has no callback for a watchpoint, so each runs a command that only the adapter knows. */
bool is_watchpoint_command(const ms_command *command, char **argv);
ms_error *run_watchpoint_command(lldb::SBDebugger debugger, ms_session *session);

} // namespace memsnap
