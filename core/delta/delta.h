/*
 * A delta says which bytes differ between two memories. There may be half a billion runs of changed
 * bytes, so it does not store them. It keeps a count for each changed page, and compares a page
 * again when asked for its bytes.
 */
#pragma once

#include "core/base/work.h"
#include "core/snapshot/memory.h"

typedef struct ms_delta_page {
    ms_range range; /* within one page */
    uint32_t changed;
    bool starts_changed, ends_changed; /* whether its first and last bytes differ */
} ms_delta_page;

typedef struct ms_delta_mask {
    const ms_delta_page *page;
    uint64_t bits[MS_PAGE_SIZE / 64];
} ms_delta_mask;

typedef struct ms_delta {
    const ms_memory *old, *new;
    MS_ARRAY(ms_delta_page) pages; /* those with a change, in order */
    uint64_t changed, runs;
    ms_ranges unreadable; /* deferred memory that could not be read */
    /* Set once a page cannot be read a second time. Answers after that are not to be trusted. */
    bool failed;
    /* Set once a page reads differently the second time: something else is writing to it. */
    bool unsteady;

    size_t last_page;       /* the index that the last query ended at */
    ms_delta_mask masks[2]; /* two, so that a field across a page border evicts neither */
    MS_ARRAY(struct ms_kept_summary) summaries; /* a cache for numbers.c */
} ms_delta;

/* Compares `ranges`, which both memories must hold. Start from `{0}`. */
ms_error *ms_delta_scan(ms_delta *delta, const ms_memory *old, const ms_memory *new,
                        const ms_ranges *ranges, ms_work *work);
void ms_delta_free(ms_delta *delta);

/* These read both memories, which invalidates any pointer from ms_memory_peek. */

/* The first byte of `range` that differs, or its end. */
uint64_t ms_delta_next(ms_delta *delta, ms_range range);
/* The first maximal run in `range`, cut at its end; of size 0 if there is none. */
ms_range ms_delta_next_run(ms_delta *delta, ms_range range);
uint64_t ms_delta_count(ms_delta *delta, ms_range range);
