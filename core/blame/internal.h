/* The bookkeeping behind blame.h: call paths, writers and the log. */
#pragma once

#include "core/blame/blame.h"

/* Numbers the write, logs it, and counts it for its writer. */
ms_error *ms_blame_record(ms_blame *blame, ms_watched *watched, ms_write write);
