/* From the agent's jobs to the diff of one kernel launch. trace_kernels.c brings the jobs here. */
#pragma once

#include "core/device/requests.h"
#include "core/device/window.h"
#include "core/session/tracing.h"

/* What the user's WHAT meant as one launch began. */
typedef struct ms_open_launch {
    uint64_t job;
    /* Null unless it names host memory. It is not shared until the buffers have been added. */
    ms_snapshot *host;
    ms_device_requests requests;
    ms_interval interval;
} ms_open_launch;

/* What is kept from one launch to the next, in one process. */
typedef struct ms_launches {
    ms_trace *trace;
    ms_agent *agent;
    ms_window window;
    ms_name_cache names;
    ms_caller_cache callers;
    const ms_type *element; /* -t, once resolved */
    uint64_t missed;        /* launches that the agent never saw, or saw under another trace */
    MS_ARRAY(ms_open_launch) open;
} ms_launches;

void ms_launches_forget(ms_launches *self);

/* One event from the agent. Most need no names, so `capture` begins only on demand. */
typedef struct ms_launch_event {
    ms_launches *self;
    ms_job *job;
    bool is_running; /* the program is, so the debugger cannot be asked anything */
    ms_operation op;

    bool needs_stop; /* it had to be asked, so nothing came of this event */
    ms_caller caller;
    ms_capture capture;
    ms_open_launch launch;
    ms_arena arena;
} ms_launch_event;

void ms_launch_event_free(ms_launch_event *event);

/* For MS_JOB_BEFORE. */
ms_error *ms_launch_open(ms_launch_event *event);
/* For MS_JOB_AFTER: takes over what ms_launch_open kept for this job, if anything. */
void ms_launch_reopen(ms_launch_event *event);
/* Then fills in event->launch.interval and event->caller. */
void ms_launch_compare(ms_launch_event *event);
/* At a stop: a lasting copy of the old side of a launch's diff. */
ms_error *ms_launch_copy_inputs(ms_launch_event *event, const ms_snapshot *old,
                                const ms_snapshot **out);
