/* What the kernel knows of a process's pages, through an open /proc/PID/pagemap. */
#pragma once

#include "core/base/ranges.h"
#include "core/base/work.h"

enum {
    MS_PAGEMAP_WORTH_ASKING = 64 * 1024, /* bytes; fewer are quicker to read */
};

/* Page categories of the PAGEMAP_SCAN ioctl (Linux 6.7), which Debian 12's headers lack. */
enum {
    MS_PAGE_WP_ALLOWED = 1 << 0,
    MS_PAGE_WRITTEN = 1 << 1,
    MS_PAGE_FILE = 1 << 2,
    MS_PAGE_PRESENT = 1 << 3,
    MS_PAGE_SWAPPED = 1 << 4,
    MS_PAGE_SHARED_ZERO = 1 << 5,
};

typedef struct ms_page_query {
    uint64_t flags; /* the ioctl's own */
    uint64_t all_of, none_of, any_of;
} ms_page_query;

/* Adds the matching pages that touch `range`. Sets `supported` to false if the kernel refuses. */
ms_error *ms_pagemap_scan(int fd, ms_range range, const ms_page_query *query, ms_work *work,
                          ms_ranges *out, bool *supported);

/* Adds the pages of `within` that may hold something: all of them, if the kernel does not say. */
ms_error *ms_pagemap_touched(int fd, const ms_ranges *within, ms_work *work, ms_ranges *out);
/* The same for one range, as older kernels must do it: about two seconds a TiB. */
ms_error *ms_pagemap_read_touched(int fd, ms_range range, ms_work *work, ms_ranges *out);
