/* What to type next, for whatever tells of damage. The strings live in the adviser's arena. */
#pragma once

#include "core/snapshot/snapshot.h"

enum {
    MS_ADVICE_LIMIT = 3,
};

typedef struct ms_next_command {
    const char *command;     /* ready to paste: nothing in it needs quotes or escapes */
    const char *purpose;     /* "to see who wrote it" */
    const char *rerun_to;    /* where to type it in a new run; null if it is for this stop */
    bool has_random_address; /* so a new run will have the same bytes somewhere else */
    const char *fixed_by; /* if the allocator made it random: NAME=VALUE that stops it; or null */
} ms_next_command;

/* Start from `{0}`. The best comes first. */
typedef struct ms_advice {
    ms_next_command items[MS_ADVICE_LIMIT];
    size_t count;
} ms_advice;

typedef struct ms_adviser {
    ms_arena *arena;
    const ms_snapshot *damaged;
    const ms_snapshot *before; /* of the same run, without the damage; may be null */
} ms_adviser;

#define MS_WHO_WROTE_IT "to see who wrote it"

/* `memsnap blame` on the start of `range`: on as much of it as one watchpoint covers. */
ms_error *ms_advise_blame(const ms_adviser *adviser, ms_range range, const char *purpose,
                          ms_advice *out);
/* The same by a global's path, which holds in any run, unless that would need quotes. */
ms_error *ms_advise_blame_global(const ms_adviser *adviser, const char *path, ms_range range,
                                 ms_advice *out);
/* `memsnap find` on an address. */
ms_error *ms_advise_find(const ms_adviser *adviser, uint64_t address, const char *purpose,
                         ms_advice *out);
/* `memsnap verify`. */
ms_error *ms_advise_verify(ms_advice *out);
