/*
 * A space that keeps the pages that it reads of another, for a search that makes millions of small
 * reads. It reads more than it is asked for, so it is only for a `concurrent` space, which is no
 * device's or stub's.
 */
#pragma once

#include "core/target/space.h"

typedef struct ms_cached_space {
    ms_space space;
    ms_space *source;
    struct ms_cached_pages *pages;
} ms_cached_space;

/* `source` is borrowed, and must not change meanwhile. */
ms_error *ms_cached_space_begin(ms_cached_space *cached, ms_space *source);
void ms_cached_space_end(ms_cached_space *cached);
