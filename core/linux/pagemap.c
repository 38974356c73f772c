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

enum {
    RESULTS_A_CALL = 512,
    ENTRIES_A_READ = 8192,
};

static uint64_t kernel_page_size(void)
{
    return (uint64_t)sysconf(_SC_PAGESIZE);
}

static ms_range whole_pages(ms_range range)
{
    return (ms_range){ms_align_down(range.start, kernel_page_size()),
                      ms_next_boundary(range.end - 1, kernel_page_size(), UINT64_MAX)};
}

ms_error *ms_pagemap_scan(int fd, ms_range range, const ms_page_query *query, ms_work *work,
                          ms_ranges *out, bool *supported)
{
    *supported = true;
    for (range = whole_pages(range); range.start < range.end;) {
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
                                .returned = query->all_of};
        int count = ioctl(fd, PAGEMAP_SCAN_IOCTL, &request);
        if (count < 0 || request.walk_end <= range.start) {
            *supported = false;
            return NULL;
        }
        for (int i = 0; i < count; i++)
            MS_TRY(ms_ranges_add(out, (ms_range){results[i].start, results[i].end}));
        range.start = request.walk_end;
    }
    return NULL;
}

ms_error *ms_pagemap_read_touched(int fd, ms_range range, ms_work *work, ms_ranges *out)
{
    const uint64_t page = kernel_page_size(), present_or_swapped = UINT64_C(3) << 62;
    range = whole_pages(range);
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
    static const ms_page_query touched = {.none_of = MS_PAGE_SHARED_ZERO,
                                          .any_of = MS_PAGE_PRESENT | MS_PAGE_SWAPPED};
    bool can_scan = true;
    MS_EACH (range, within) {
        if (can_scan)
            MS_TRY(ms_pagemap_scan(fd, *range, &touched, work, out, &can_scan));
        if (!can_scan)
            MS_TRY(ms_pagemap_read_touched(fd, *range, work, out));
    }
    return NULL;
}
