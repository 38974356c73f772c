/* Finding an installed debugger and our plugin for it. For the stand-alone program alone. */
#pragma once

#include "core/select/selection.h"

typedef enum {
    MS_LLDB,
    MS_GDB,
} ms_debugger;

/* A command line. Start from `{0}`. */
typedef struct ms_launch {
    ms_words argv;
    ms_arena arena;
} ms_launch;

/*
 * Starts the line with the debugger's path and the options that load the plugin. If that debugger
 * is not installed, the error is MS_ERROR_NOT_FOUND.
 */
ms_error *ms_launch_begin(ms_debugger debugger, ms_launch *out);
/* Appends copies of the words, up to a null. */
ms_error *ms_launch_add(ms_launch *launch, ...) __attribute__((sentinel));
/* Replaces this process with that debugger, given `arguments`. Returns only an error. */
ms_error *ms_launch_in_place(ms_debugger debugger, const ms_words *arguments);
void ms_launch_free(ms_launch *launch);

/* Where `execvp` would find it, in `arena`; null if it would not. */
const char *ms_find_program(const char *name, ms_arena *arena);
