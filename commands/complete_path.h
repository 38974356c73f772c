/* Completing the program's own names. Nothing here evaluates an expression in the debuggee. */
#pragma once

#include "commands/complete.h"

/* A local or a global, or a member after `.` or `->`. */
ms_error *ms_complete_variable(const ms_scope *scope, ms_completions *out);
ms_error *ms_complete_function(const ms_scope *scope, ms_completions *out);
