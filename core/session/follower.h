/* Some memory, diffed from one stop to the next. */
#pragma once

#include "core/base/file.h"
#include "core/session/comparison.h"
#include "core/session/take.h"

/* The snapshot from before the last step, for a closer look with memdiff. */
#define MS_PREVIOUS_NAME "_prev"

typedef struct ms_follower {
    ms_what what;
    ms_view view;
    ms_file *file;           /* for -o */
    const ms_snapshot *last; /* null until there is a process to take it of */
    bool has_written;
    ms_arena arena;
} ms_follower;

void ms_follower_free(ms_follower *follower);
MS_DEFINE_DROP(ms_follower, ms_follower_free)

/* Resolves the WHAT here, and makes the present what the next report compares with. */
ms_error *ms_follower_begin(ms_follower *follower, ms_operation *op);
/* The same for the memory that it follows already. */
ms_error *ms_follower_catch_up(ms_follower *follower, ms_operation *op);
/*
 * Prints what changed as step number `index`, and catches up. `before` gets the snapshot that it
 * compared with, retained; it stays null in a new run, where there is nothing to compare yet.
 */
ms_error *ms_follower_report(ms_follower *follower, ms_operation *op, uint64_t index,
                             const ms_snapshot **before);
