/* A session with a debuggee, in the present folder, that takes command lines. */
#pragma once

#include "commands/command.h"
#include "tests/faults/debuggee.h"

/* The file that command lines write to. */
#define OUTPUT_FILE "out"

typedef struct stage {
    ms_module_set *debuggers_library;
    debuggee stops[3], *present;
    ms_session *session;
} stage;

typedef struct outcome {
    bool failed;
    char message[512];
    /* What it printed, then what OUTPUT_FILE holds. */
    size_t printed, size;
    char bytes[1 << 20];
} outcome;

/* The folder above has what make-cores.sh made. Ends the process if it cannot. */
void stage_open(stage *self);
void stage_close(stage *self);
/* "@before", "@after" and "@other" choose the core that is the live process. Ends injection. */
size_t stage_run(stage *self, const char *line, outcome *out);
/* Lines that are separated by ";", and must succeed. */
void stage_prepare(stage *self, const char *lines);
