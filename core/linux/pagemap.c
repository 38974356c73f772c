#include "core/linux/pagemap.h"

#include <sys/ioctl.h>

#include "core/base/file.h"

/* struct pm_scan_arg and struct page_region of <linux/fs.h>. */
typedef struct {
    uint64_t size, flags, start, end, walk_end, results, result_limit, page_limit;
    uint64_t inverted, all_of, any_of, returned;
} scan_request;

typedef struct {
    uint64_t start, end, categories;
} scan_result;

#define PAGEMAP_SCAN_IOCTL _IOWR('f', 16, scan_request)

/* Flags and page categories of PAGEMAP_SCAN (Linux 6.7), which Debian 12's headers lack. */
enum {
    SCAN_ARMS = 1 << 0,
    SCAN_NEEDS_WATCH = 1 << 1,

    PAGE_WRITTEN = 1 << 1,
    PAGE_FILE = 1 << 2,
    PAGE_PRESENT = 1 << 3,
    PAGE_SWAPPED = 1 << 4,
    PAGE_SHARED_ZERO = 1 << 5,
};

typedef struct {
    uint64_t flags;
    uint64_t all_of, none_of, any_of;
    ms_ranges *written; /* if not null, also gets the matching pages that were written */
} page_query;

enum {
    RESULTS_A_CALL = 512,
    ENTRIES_A_READ = 8192,
    GAP_WORTH_A_CALL = 256 << 10,
};

static uint64_t kernel_page_size(void)
{
    return (uint64_t)sysconf(_SC_PAGESIZE);
}

ms_range ms_pagemap_whole_pages(ms_range range)
{
    return (ms_range){ms_align_down(range.start, kernel_page_size()),
                      ms_next_boundary(range.end - 1, kernel_page_size(), UINT64_MAX)};
}

static ms_error *scan(int fd, ms_range range, const page_query *query, ms_work *work,
                      ms_ranges *out, bool *supported)
{
    *supported = true;
    for (range = ms_pagemap_whole_pages(range); range.start < range.end;) {
        MS_TRY(ms_work_poll(work));
        scan_result results[RESULTS_A_CALL];
        scan_request request = {.size = sizeof request,
                                .flags = query->flags,
                                .start = range.start,
                                .end = range.end,
                                .results = (uintptr_t)results,
                                .result_limit = RESULTS_A_CALL,
                                .inverted = query->none_of,
                                .all_of = query->all_of | query->none_of,
                                .any_of = query->any_of,
                                .returned = query->written ? PAGE_WRITTEN : 0};
        int count = ioctl(fd, PAGEMAP_SCAN_IOCTL, &request);
        if (count < 0 || request.walk_end <= range.start) {
            *supported = false;
            return NULL;
        }
        for (int i = 0; i < count; i++) {
            ms_range pages = {results[i].start, results[i].end};
            MS_TRY(ms_ranges_add(out, pages));
            if (query->written && results[i].categories & PAGE_WRITTEN)
                MS_TRY(ms_ranges_add(query->written, pages));
        }
        range.start = request.walk_end;
    }
    return NULL;
}

ms_error *ms_pagemap_read_touched(int fd, ms_range range, ms_work *work, ms_ranges *out)
{
    const uint64_t page = kernel_page_size(), present_or_swapped = UINT64_C(3) << 62;
    range = ms_pagemap_whole_pages(range);
    for (uint64_t at = range.start; at < range.end;) {
        MS_TRY(
            ms_work_report(work, "finding touched pages", at - range.start, ms_range_size(range)));
        uint64_t entries[ENTRIES_A_READ];
        size_t count = ms_min(ENTRIES_A_READ, (range.end - at) / page);
        if (!count ||
            !ms_pread_all(fd, entries, count * sizeof *entries, at / page * sizeof *entries))
            return ms_ranges_add(out, (ms_range){at, range.end});
        for (size_t i = 0; i < count; i++, at += page)
            if (entries[i] & present_or_swapped)
                MS_TRY(ms_ranges_add(out, (ms_range){at, at + page}));
    }
    return NULL;
}

ms_error *ms_pagemap_touched(int fd, const ms_ranges *within, ms_work *work, ms_ranges *out)
{
    static const page_query touched = {.none_of = PAGE_SHARED_ZERO,
                                       .any_of = PAGE_PRESENT | PAGE_SWAPPED};
    bool can_scan = true;
    for (size_t next = 0; next < within->count;) {
        ms_range range = within->items[next++];
        while (next < within->count && within->items[next].start - range.end <= GAP_WORTH_A_CALL)
            range.end = within->items[next++].end;
        if (can_scan)
            MS_TRY(scan(fd, range, &touched, work, out, &can_scan));
        if (!can_scan)
            MS_TRY(ms_pagemap_read_touched(fd, range, work, out));
    }
    return NULL;
}

bool ms_pagemap_can_arm(int fd, uint64_t address)
{
    scan_result result;
    scan_request request = {.size = sizeof request,
                            .flags = SCAN_NEEDS_WATCH,
                            .start = address,
                            .end = address + kernel_page_size(),
                            .results = (uintptr_t)&result,
                            .result_limit = 1};
    return ioctl(fd, PAGEMAP_SCAN_IOCTL, &request) >= 0;
}

/*
 * Asks for every page's state. Asking only for written pages is quicker, but misses those that
 * MADV_DONTNEED took away together with their page table.
 */
ms_error *ms_pagemap_arm(int fd, ms_range range, bool has_file, ms_work *work, ms_ranges *armed,
                         ms_ranges *written, bool *supported)
{
    page_query query = {.flags = SCAN_ARMS | SCAN_NEEDS_WATCH,
                        .all_of = PAGE_PRESENT,
                        .none_of = has_file ? PAGE_FILE : 0,
                        .written = written};
    return scan(fd, range, &query, work, armed, supported);
}
