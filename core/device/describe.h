/* What a report says of a launch besides its buffers: its name, its grid and its arguments. */
#pragma once

#include "core/device/agent.h"
#include "core/device/naming.h"
#include "core/snapshot/call.h"

/* The name that a report gives to a kernel. */
void ms_kernel_display_name(const char *linkage_name, ms_text *out);

/* Fills in all but `site`, even if it fails. The strings are in `arena`, or are the job's own. */
ms_error *ms_launch_describe(const ms_job *job, const ms_namer *namer, ms_arena *arena,
                             ms_traced_call *out);
