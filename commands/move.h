/* What `memsnap next`, `step` and `finish` share. */
#pragma once

#include "commands/shared_options.h"
#include "core/session/stepping.h"

#define MS_MOVE_HELP(command)                                                                      \
    "With no WHAT it covers the whole process, or what 'memsnap auto' covers. Enter repeats\n"     \
    "it. 'memdiff " MS_PREVIOUS_NAME " -A' then lists all of the changes.\n\n"                     \
    "Examples:\n"                                                                                  \
    "  memsnap " command "\n"                                                                      \
    "  memsnap " command " config *db\n"

ms_error *ms_move_run(ms_operation *op, const ms_args *args, ms_move how);
