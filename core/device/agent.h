/*
 * The debugger's end of the agent (plugin/agent): finding its file, loading it into the program,
 * and exchanging jobs with it. Unlike the rest of memsnap, this runs code in the debuggee.
 */
#pragma once

#include "core/base/scope.h"
#include "core/device/protocol.h"
#include "core/target/control.h"

/* One for each target. Start from `{0}`. */
typedef struct ms_agent {
    ms_wire_settings settings; /* ms_agent_configure sends them */
    bool debugger_reader;
    uint64_t missed_launches; /* that went by the trace, and that it has yet to own up to */

    uint64_t process_id, address; /* of the program's ms_wire_agent; 0 until it is loaded */
    uint32_t loads;               /* tells one loaded agent from the next */
    ms_wire_agent fixed;          /* what never changes of it: up to `request_job` */
    ms_wire_settings sent;
    bool is_local;
} ms_agent;

/* The agent's file, which lies beside the plugin, in the build folder and once installed. */
typedef struct ms_agent_file {
    const char *path;
    uint64_t offset; /* of memsnap_agent from the load address */
    const ms_wire_hook *(*hook)(size_t index);
} ms_agent_file;
ms_error *ms_agent_find_file(const ms_agent_file **out);

/* Explains why the agent could never be loaded into this target. */
ms_error *ms_agent_check_target(const ms_target *target);
bool ms_agent_is_loaded(ms_agent *agent, ms_target *target);
/* The loaded agent's own code and variables. */
static inline ms_range ms_agent_range(const ms_agent *agent)
{
    return (ms_range){agent->fixed.code_start, (agent->fixed.data_end + 4095) & ~UINT64_C(4095)};
}
/* Loads it, if need be, by calls in the program. */
ms_error *ms_agent_load(ms_agent *agent, ms_target *target);

/* For loading it by other means: dlopen's address and flags, and what to do with the result. */
ms_error *ms_agent_find_loader(ms_target *target, uint64_t *open, uint64_t *explain);
#define MS_AGENT_OPEN_FLAGS 2 /* RTLD_NOW */
ms_error *ms_agent_adopt(ms_agent *agent, ms_target *target, uint64_t handle);
/* The error for a failed dlopen, given what dlerror returned. */
ms_error *ms_agent_load_error(ms_target *target, uint64_t message);

ms_error *ms_agent_configure(ms_agent *agent, ms_target *target);
ms_error *ms_agent_write(const ms_agent *agent, ms_target *target, size_t offset, const void *bytes,
                         size_t size);
/* The fastest way to read the agent's memory while the program stays stopped. */
ms_error *ms_agent_open_reader(const ms_agent *agent, ms_target *target, ms_space **out);
/* Maps memory that the agent shares through a descriptor of its own. Null if that cannot be. */
void *ms_agent_map_file(const ms_agent *agent, uint64_t pid, int64_t descriptor, size_t *size);

typedef MS_ARRAY(ms_wire_buffer) ms_wire_buffers;

/* A copy of a job, with every string terminated. Start from `{0}`. */
typedef struct ms_job {
    uint64_t address;
    ms_wire_job wire;
    ms_wire_buffers buffers;
    MS_ARRAY(ms_wire_scalar) scalars;
    char *name;
    ms_space *reader; /* from ms_agent_open_reader */
    ms_range mapped;  /* the part of the program that is also at `mapping`; see window.h */
    const uint8_t *mapping;
} ms_job;

ms_error *ms_job_read(ms_job *job, const ms_agent *agent, ms_target *target, uint64_t address);
ms_error *ms_job_read_through(ms_job *job, ms_space *reader, uint64_t address);
/* Sends back its kind and flags, with these requests, which may be null. */
ms_error *ms_job_answer(ms_job *job, ms_target *target, const ms_wire_buffers *requests);
void ms_job_free(ms_job *job);

/* Has the loaded agent do one job. Its failure, if any, is left in `out`. */
ms_error *ms_agent_request(ms_agent *agent, ms_target *target, ms_job_kind kind, uint32_t flags,
                           const ms_wire_buffers *requests, ms_job *out);
