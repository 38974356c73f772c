/*
 * Which of a call's callers is the user's own code. The debugger is asked about each return address
 * once, so later calls need no stop.
 */
#pragma once

#include "core/target/stepper.h"

/* It has a line, and neither its source nor its module is the system's. */
bool ms_code_place_is_own(const ms_code_place *place);

/* Start from `{0}`. It holds for one process. */
typedef struct ms_caller_cache {
    struct ms_described_caller *entries;
    ms_arena arena;
} ms_caller_cache;
void ms_caller_cache_free(ms_caller_cache *cache);

typedef struct ms_caller {
    uint64_t address; /* a return address; 0 if no caller is the user's */
    unsigned inlined; /* how many calls that were inlined there lie below it */
    const char *site; /* "fdtd.c:212", in the cache; null without debug info */
} ms_caller;

/*
 * `addresses` go outwards, and end at `count` or a 0. Past a stub that a CUDA compiler made, the
 * function that has the name `kernel` is a stub too. Without a `target`, the error is
 * MS_ERROR_NOT_FOUND if the cache lacks one of them.
 */
ms_error *ms_caller_find(ms_caller_cache *cache, ms_target *target, const uint64_t *addresses,
                         size_t count, const char *kernel, ms_caller *out);
/* From a callback that stops the program: the user will find that frame selected. */
void ms_caller_show(ms_target *target, ms_caller caller);
