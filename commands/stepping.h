/*
 * A diff at each stop, for `memsnap next`, `step`, `finish` and `auto`. A follower holds a snapshot
 * from the last stop and reports against it at the next one. LLDB tells of a stop by running
 * MS_STOP_COMMAND, perhaps on another thread and after the command that moved has ended.
 */
#pragma once

#include "commands/command.h"
#include "commands/follower.h"
#include "core/target/stepper.h"

#define MS_MOVE_HELP(command)                                                                      \
    "With no WHAT it covers the whole process, or what 'memsnap auto' covers. Enter repeats\n"     \
    "it. 'memdiff " MS_PREVIOUS_NAME " -A' then lists all of the changes.\n\n"                     \
    "Examples:\n"                                                                                  \
    "  memsnap " command "\n"                                                                      \
    "  memsnap " command " config *db\n"

ms_error *ms_stepping_move(ms_operation *op, const ms_args *args, ms_move how);

/* The WHAT starts at the second word. */
ms_error *ms_stepping_auto_on(ms_operation *op, const ms_args *args);
ms_error *ms_stepping_auto_off(ms_operation *op);
ms_error *ms_stepping_auto_describe(ms_operation *op);

/* For MS_STOP_COMMAND. */
ms_error *ms_stepping_stopped(ms_operation *op);
/* Has the adapter report stops if anything waits for them, blame included, and otherwise not. */
ms_error *ms_stepping_review(ms_operation *op);
