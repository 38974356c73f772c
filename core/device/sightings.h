/* What a listener knew of each device buffer when a launch last had it. */
#pragma once

#include "core/types/object.h"

/* Start from `{size}`. It is bounded: past a limit it forgets, and says so. */
typedef struct ms_sightings {
    size_t size; /* of what is kept for a buffer */
    struct ms_sighted_allocation *allocations;
    bool has_forgotten;
} ms_sightings;

typedef enum {
    MS_SEEN_NEVER,
    MS_SEEN_SO,        /* with these bounds, and no launch has had a part of it otherwise since */
    MS_SEEN_OTHERWISE, /* perhaps */
} ms_seen;

/* `*state` holds until the next call, and is zeroed unless the buffer was seen so. */
ms_error *ms_sightings_visit(ms_sightings *sightings, const ms_object *buffer, ms_seen *seen,
                             void **state);
void ms_sightings_clear(ms_sightings *sightings);
