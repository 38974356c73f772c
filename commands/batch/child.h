/* The processes that the stand-alone program starts for `check` and `run`. None outlives it. */
#pragma once

#include <sys/types.h>

#include "core/base/error.h"

/* Start from `{0}`. */
typedef struct ms_child {
    pid_t pid;
    bool has_ended;
    int status; /* waitpid's, once it has ended */
} ms_child;

/*
 * Starts a program with our environment and standard streams, through no shell, and leaves it
 * stopped at its very first instruction for a debugger to attach to. `argv` ends with null.
 */
ms_error *ms_child_start_stopped(ms_child *child, const char *path, const char *const *argv);
/*
 * Starts a tool with no input, out of Ctrl-C's reach, printing to `log`. Of our other descriptors
 * it gets only `kept`, where -1 is none.
 */
ms_error *ms_child_start_quiet(ms_child *child, const char *const *argv, int log,
                               const int kept[2]);

void ms_child_signal(const ms_child *child, int number);
/* Does not wait. */
bool ms_child_has_ended(ms_child *child);
/* Kills it unless it has ended. */
void ms_child_end(ms_child *child);
