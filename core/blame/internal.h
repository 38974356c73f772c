/* The bookkeeping behind blame.h: call paths, writers and the log. */
#pragma once

#include "core/blame/blame.h"

/* Finds the call path of a thread that has just hit a watchpoint. Equal paths share one record. */
ms_error *ms_blame_find_path(ms_blame *blame, ms_target *target, uint32_t thread,
                             const ms_call_path **out);
/* Numbers the write, logs it, and counts it for its writer. */
ms_error *ms_blame_record(ms_blame *blame, ms_watched *watched, ms_write write);
