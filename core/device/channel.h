/*
 * The debugger's end of the page that it shares with a local program's agent. Through it, calls of
 * the runtime pass their gates with no breakpoint, and a thread of the debugger's looks at launches
 * while the program runs.
 */
#pragma once

#include "core/device/agent.h"

typedef struct ms_channel ms_channel;

/* Null if the loaded agent has none yet, or it cannot be reached from here. */
ms_channel *ms_channel_open(const ms_agent *agent, ms_target *target);
/* Closes the gates, and waits for the server to end. */
void ms_channel_close(ms_channel *channel);

/* The index of the launch that is under way, or that the program died in; or 0. Adds its name. */
uint64_t ms_channel_launch(const ms_channel *channel, ms_text *linkage_name);

void ms_channel_set_gate(ms_channel *channel, size_t slot, bool is_open);
/*
 * Those of every channel, from any thread. The next call of each function then reaches its first
 * instruction again, where the user may just have set a breakpoint.
 */
void ms_channels_close_gates(void);

/*
 * Given the address of a launch's job. False makes the agent stop with it. It runs on a thread of
 * its own, so it must not call the debugger, nor wait long for whoever may close the channel.
 */
typedef bool ms_channel_server(void *context, uint64_t job);
/* From the server: lets the agent go on at once, as if it had returned true. */
void ms_channel_release(ms_channel *channel);
/* If no thread can be had, launches just go on stopping. */
void ms_channel_serve(ms_channel *channel, ms_channel_server *server, void *context);
