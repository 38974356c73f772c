/*
 * The memory of a runtime's object and of all that it refers to (runtime.h). That stops at modules,
 * classes and functions, unless it starts at one.
 */
#pragma once

#include "core/base/work.h"
#include "core/value/runtime.h"

/* Start from `{0}`, or with `wants_parts` set. */
typedef struct ms_reachable {
    ms_ranges all;       /* without the objects' headers */
    uint64_t unsound;    /* objects that make no sense, or whose layout is not known */
    const char *example; /* the class of one of those; may be null */
    bool is_cut;         /* there is more than it has room for */

    bool wants_parts;     /* fill in the rest */
    ms_ranges references; /* that the program can assign to */
    ms_ranges numbers;    /* elements that refer to nothing, as those of an ndarray */
    MS_ARRAY(uint64_t) objects;
} ms_reachable;

/* `start` is a reference, or a part of an object. `work` may be null. */
ms_error *ms_reachable_add(ms_reachable *reachable, ms_space *space, const ms_part *start,
                           ms_work *work);
void ms_reachable_free(ms_reachable *reachable);
