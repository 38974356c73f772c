/* The two copies that the agent made around a launch, as the device memory of two snapshots. */
#pragma once

#include "core/device/agent.h"
#include "core/snapshot/snapshot.h"

/*
 * `objects` names the job's buffers. Large ones stay where they are, in the program, so both
 * snapshots are good only until it runs on, unless `old` has host memory.
 */
ms_error *ms_launch_fill(const ms_job *job, const ms_objects *objects, ms_snapshot *old,
                         ms_snapshot *new, ms_work *work);

/* Selects the frame that called the runtime. */
ms_error *ms_launch_select_caller(const ms_job *job, ms_target *target);
