/*
 * Applying replay lines, `OFFSET LENGTH BYTE BYTE ...` in decimal, to a dump. Lines may come in any
 * order, and a later one wins. Neither the dump nor a line has to fit in memory.
 */
#pragma once

#include "core/base/file.h"
#include "core/file/input.h"

typedef struct ms_replay {
    ms_input *base, *lines;
    const char *buffer; /* the `# name` section to apply; null if there must be at most one */
    ms_file *out;
} ms_replay;

/* An error names the line. If `out` is a pipe, it gets nothing until every line is accepted. */
ms_error *ms_replay_apply(const ms_replay *replay, ms_work *work);
