/*
 * The agent's staging memory, mapped into the debugger, so that a launch's copies are compared
 * where they lie. Without one they are read like any other memory of the program's, only slower.
 */
#pragma once

#include "core/device/agent.h"

/* Start from `{0}`. */
typedef struct ms_window {
    uint64_t job;
    ms_range range; /* in the program */
    uint8_t *bytes;
} ms_window;

/* For each launch's last event: maps new staging memory if it can, and lends it to the job. */
void ms_window_follow(ms_window *window, const ms_agent *agent, const ms_target *target,
                      ms_job *job);
/* Also gives the pages back, which the program would otherwise keep. */
void ms_window_close(ms_window *window);
