/*
 * A stopped process on this machine, read through the kernel: a hundred times faster than through
 * LLDB. It shows the debugger's breakpoint instructions, so code must not be read this way.
 */
#pragma once

#include "core/base/work.h"
#include "core/target/target.h"

/*
 * Null if `tid` is a stopped thread that this debugger traces; otherwise why that is in doubt. A
 * pid alone proves nothing: a stub in a container or an emulator reports 1 or 2.
 */
const char *ms_process_doubt(uint64_t tid);

/* Whether the process is a child of its tracer, and that is this debugger or its server. */
bool ms_process_is_launched(uint64_t pid);

/* These take any of its threads, since the first may have exited. */
ms_error *ms_process_mappings(uint64_t tid, ms_arena *arena, ms_mappings *out);
/*
 * Pages that were never touched are known to be zero in `anonymous`, and in those of `mappings`
 * that are shared memory. `work` is for that search.
 */
ms_error *ms_process_open(uint64_t tid, ms_platform platform, const ms_ranges *anonymous,
                          const ms_mappings *mappings, ms_work *work, ms_space **out);

/* Opens /proc/TID/FILE for reading; -1 if it cannot. */
int ms_process_open_file(uint64_t tid, const char *file);
/* A number from /proc/TID/status, such as "VmPin"; 0 if it is not there. */
uint64_t ms_process_status(uint64_t tid, const char *field);

/* Whether a thread is in a ptrace stop, or about to enter one. */
bool ms_process_is_trapped(uint64_t tid);

/* The text of /proc/PID/maps. */
ms_error *ms_parse_mappings(const char *text, ms_arena *arena, ms_mappings *out);
