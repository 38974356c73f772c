/* Copying an address space into a snapshot's memory: the hot loop of every save and live diff. */
#pragma once

#include "core/base/work.h"
#include "core/snapshot/memory.h"

typedef struct ms_fill {
    ms_space *space;
    const ms_ranges *ranges;
    /* The rest may be null or 0. */
    const ms_ranges *holes;     /* known to be unreadable, so not tried */
    const ms_memory *base;      /* a page equal to this one's, at the same address, is shared */
    const ms_ranges *unchanged; /* known to be as in `base`, so not read where `base` has them */
    ms_space *careful_space;    /* reads `careful` instead of `space` */
    const ms_ranges *careful;
    bool by_page; /* ask for each byte once, as registers need; it suits slow links too */
    /*
     * After storing this many new bytes, defer the rest, if the space is concurrent. That bounds
     * the memory of a live diff; the result is then good only while the process stays stopped.
     */
    uint64_t defer_after;
    bool
        has_partial_pages; /* readable memory may begin within a page, as a minidump's stack does */
} ms_fill;

/* `memory` must be empty. What cannot be read becomes unreadable extents, not an error. */
ms_error *ms_memory_fill(ms_memory *memory, const ms_fill *fill, ms_work *work);
