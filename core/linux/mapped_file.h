/*
 * The ways to a file that a local process has mapped, when its path no longer leads there: it was
 * replaced or deleted, never had a name, or lies in a container.
 */
#pragma once

#include "core/target/target.h"

typedef struct ms_way_to_file {
    const char *path;
    bool is_certain; /* the kernel says that this is the mapped file; otherwise it may be another */
} ms_way_to_file;
typedef MS_ARRAY(ms_way_to_file) ms_ways_to_file;

/*
 * Appends them, the likeliest first. Only map_files always leads there, and the kernel keeps that
 * for a debugger with CAP_SYS_ADMIN or CAP_CHECKPOINT_RESTORE.
 */
ms_error *ms_find_ways_to_file(uint64_t tid, const ms_mapping *mapping, ms_arena *arena,
                               ms_ways_to_file *out);
/* The process's own "/", as a folder that can be opened. */
const char *ms_process_root(uint64_t tid, ms_arena *arena);
/* Whether the mapping is of the file that the process was started from. */
bool ms_is_process_program(uint64_t tid, const ms_mapping *mapping);
