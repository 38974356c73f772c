/* What a report says of a launch besides its buffers: its name, its grid and its arguments. */
#pragma once

#include "core/device/agent.h"
#include "core/device/display_name.h"
#include "core/device/naming.h"
#include "core/snapshot/call.h"

/* Fills in all but `site`, even if it fails. The strings are in `arena`, or are the job's own. */
ms_error *ms_launch_describe(const ms_job *job, const ms_namer *namer, ms_arena *arena,
                             ms_traced_call *out);
