/* What the kernel knows of a process's pages, through an open /proc/PID/pagemap. */
#pragma once

#include "core/base/ranges.h"
#include "core/base/work.h"

enum {
    MS_PAGEMAP_WORTH_ASKING = 64 * 1024, /* bytes; fewer are quicker to read */
};

/* Widened to the kernel's pages. */
ms_range ms_pagemap_whole_pages(ms_range range);

/* Adds the pages in or near `within` that may not be zero: all, if the kernel does not say. */
ms_error *ms_pagemap_touched(int fd, const ms_ranges *within, ms_work *work, ms_ranges *out);
/* The same for one range, without PAGEMAP_SCAN, which takes about two seconds a TiB. */
ms_error *ms_pagemap_read_touched(int fd, ms_range range, ms_work *work, ms_ranges *out);

/* Whether a userfaultfd watches the mapping at `address`, in the mode that arming needs. */
bool ms_pagemap_can_arm(int fd, uint64_t address);
/*
 * Write-protects the pages of `range` that are in memory and the process's own, and adds them to
 * `armed`. Those that were not protected already go into `written` too. Arming absent pages would
 * build page tables for them. Sets `supported` to false if the kernel refuses.
 */
ms_error *ms_pagemap_arm(int fd, ms_range range, bool has_file, ms_work *work, ms_ranges *armed,
                         ms_ranges *written, bool *supported);
