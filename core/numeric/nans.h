/* The NaNs that an object holds, changed or not. */
#pragma once

#include "core/snapshot/memory.h"
#include "core/types/object.h"

typedef struct ms_held_nans {
    uint64_t count;
    uint64_t kept, first_kept; /* those that `earlier` has too, and the address of the first */
    uint64_t rewritten, first_rewritten; /* of those, the ones with other bits */
} ms_held_nans;

/*
 * Both memories must hold the object, which has a type. Floats of up to 64 bits count, outside
 * unions, in elements of up to MS_WINDOW_SIZE.
 */
ms_error *ms_count_held_nans(const ms_memory *memory, const ms_memory *earlier,
                             const ms_object *object, ms_held_nans *out);
