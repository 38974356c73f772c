/* Where each of several WHATs leads. One that leads nowhere does not stop the others. */
#pragma once

#include "core/select/selection.h"

typedef struct ms_resolution {
    const char *what; /* borrowed */
    ms_resolved resolved;
    ms_error *error;   /* null if it has an address */
    char *note;        /* on what its name was taken for; may be null */
    ms_part target;    /* the object that a runtime's reference leads to; or its type is null */
    uint64_t elements; /* where that keeps its first; or 0 */
    bool is_unread;    /* it failed after a read of memory that is unreadable or was not saved */
} ms_resolution;

/* Start from `{0}`. */
typedef struct ms_resolutions {
    const ms_snapshot *layout; /* borrowed from the scope */
    MS_ARRAY(ms_resolution) answers;
    size_t failures;
} ms_resolutions;

ms_error *ms_resolve_each(const ms_scope *scope, const char *const *words, size_t count,
                          ms_resolutions *out);
void ms_resolutions_free(ms_resolutions *resolutions);
