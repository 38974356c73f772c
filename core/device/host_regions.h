/*
 * OpenMP target regions that run on the host. With a false `if` clause, or in a program built with
 * no offload target, they never enter the runtime. But clang compiles each region a second time
 * for this, so a breakpoint in that copy tells.
 */
#pragma once

#include "core/snapshot/snapshot.h"
#include "core/target/control.h"

/* Start from `{0}`. It may not move while it watches. */
typedef struct ms_host_regions {
    MS_ARRAY(struct ms_host_entry) entries;
    MS_ARRAY(ms_loaded_module) modules; /* those that were looked at */
    MS_ARRAY(const char *) ran;         /* linkage names, in order */
    ms_arena names;
    bool is_incomplete; /* some regions are not watched */
} ms_host_regions;

typedef bool ms_kernel_filter(void *context, const char *linkage_name);

ms_error *ms_host_regions_watch(ms_host_regions *regions, ms_target *target,
                                const ms_loaded_module *loaded, ms_kernel_filter *wants,
                                void *context);
/* Removes the breakpoints, and forgets all. `target` is null when the debugger is gone. */
void ms_host_regions_clear(ms_host_regions *regions, ms_target *target);
/* Appends whole lines, unescaped; none if no region ran on the host. */
void ms_host_regions_format(const ms_host_regions *regions, ms_text *out);
