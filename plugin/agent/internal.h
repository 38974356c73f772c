/* What the agent's own files share, and no runtime needs. */
#pragma once

#include "plugin/agent/agent.h"

/* The linker gathers these from AGENT_RUNTIME. */
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
extern const agent_runtime *const __start_agent_runtimes[] __attribute__((visibility("hidden")));
extern const agent_runtime *const __stop_agent_runtimes[] __attribute__((visibility("hidden")));
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

#define AGENT_EACH_RUNTIME(each)                                                                   \
    for (const agent_runtime *const *each = __start_agent_runtimes;                                \
         (each) < __stop_agent_runtimes; (each)++)

/* While set, this thread's calls of hooked functions are the agent's own, and are not traced. */
extern _Thread_local bool agent_is_working;

/* Finds the runtime's functions, if its library is loaded. */
bool agent_bind(const agent_runtime *runtime);
const agent_runtime *agent_runtime_of(const agent_buffer *buffer);
/* For ms_wire_job.allocations. */
uint64_t agent_allocations(void);

/* Lets the debugger look at the job, and change it. False if it did not. */
bool agent_raise(ms_wire_job *job, ms_job_kind kind);
ms_wire_job *agent_serve(void);

/* Null until agent_channel_create has made it, and where it cannot. */
extern ms_wire_channel *agent_channel;
void agent_channel_create(void);
/* Lets the debugger look at a finished launch with no stop. False if it needs one after all. */
bool agent_hand_over(agent_job *job);
void agent_wait_while_held(void);
/* Says which launch is under way; 0 for none. */
void agent_announce(uint64_t index, const char *name);

/* Zeroed memory that whole-process snapshots leave alone. Null if there is none. */
void *agent_map(size_t size);
/* The same, but shared. `descriptor`, unless null, gets one for it, or -1. */
void *agent_map_shared(size_t size, int *descriptor);
uint64_t agent_clock_ns(void);

agent_job *agent_job_create(void);
void agent_job_clear(agent_job *job);
void agent_job_drop_staging(agent_job *job);
void agent_job_free(agent_job *job);
/* Replaces the buffers by those that the requests name, or adds to them with MS_JOB_ALL. */
void agent_job_resolve(agent_job *job);
/* Makes room for one or two copies of every buffer. */
bool agent_job_reserve(agent_job *job, unsigned copies);
/* Reads every buffer into its first or second copy. */
void agent_job_stage(agent_job *job, bool after);
