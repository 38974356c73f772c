/*
 * OpenCL C's preprocessor, without the compiler's own macros. Whatever depends on one of those, or
 * on a header that cannot be read, becomes MS_C_DOUBT.
 */
#pragma once

#include "core/base/arena.h"
#include "core/device/opencl_c/tokens.h"

typedef struct ms_c_header {
    const char *name, *text;
} ms_c_header;

/* What one compilation was given. */
typedef struct ms_c_unit {
    const char *source, *options;
    const char *folder;         /* the program's working directory; null to read no files */
    const char *extensions;     /* the device's; null if unknown */
    const ms_c_header *headers; /* those given to clCompileProgram */
    size_t header_count;
} ms_c_unit;

/*
 * The tokens end with MS_C_END, and their text is in `arena`. They end early where the rest cannot
 * be followed, or after some millions of steps.
 */
ms_error *ms_c_preprocess(const ms_c_unit *unit, ms_arena *arena, ms_c_tokens *out);
