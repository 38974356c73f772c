#include "core/linux/tracker.h"

#include <stdatomic.h>

#include "core/linux/pagemap.h"
#include "core/linux/pins.h"
#include "core/linux/process.h"
#include "core/linux/userfault.h"

/* Pages that nothing has written to since the scan with this stamp. */
typedef struct {
    ms_range range;
    uint64_t since;
} clean_pages;
typedef MS_ARRAY(clean_pages) clean_list;

struct ms_tracker {
    uint64_t pid;
    int userfault;
    int memory; /* /proc/PID/mem, which stays with the address space that it was opened on */
    clean_list clean;
};

/* What one scan found. */
typedef struct {
    ms_ranges covered; /* where these findings replace the tracker's list */
    ms_ranges armed;   /* protected now */
    ms_ranges dirty;   /* written, or not watched, since the scan before */
} findings;

static void free_findings(findings *found)
{
    ms_array_free(&found->covered);
    ms_array_free(&found->armed);
    ms_array_free(&found->dirty);
}

/* One counter serves all trackers, so an earlier tracker's stamps are older than every page. */
static uint64_t next_stamp(void)
{
    static atomic_uint_fast64_t last;
    return atomic_fetch_add(&last, 1) + 1;
}

static uint64_t selected_tid(const ms_snapshot *snapshot)
{
    const ms_thread *thread = ms_snapshot_thread(snapshot, snapshot->thread);
    return thread ? thread->id.tid : snapshot->pid;
}

ms_error *ms_tracker_create(const ms_snapshot *layout, ms_system_caller *call, void *context,
                            ms_tracker **out)
{
    MS_AUTO(ms_tracker_drop) ms_tracker *tracker = malloc(sizeof *tracker);
    if (!tracker)
        return &ms_no_memory;
    uint64_t tid = selected_tid(layout);
    *tracker = (ms_tracker){layout->pid, -1, ms_process_open_file(tid, "mem")};
    if (tracker->memory < 0)
        return ms_fail_errno("cannot open the process's memory");
    MS_TRY(ms_userfault_obtain(layout->pid, tid, layout->host.platform, call, context,
                               &tracker->userfault));
    *out = MS_TAKE(tracker);
    return NULL;
}

void ms_tracker_free(ms_tracker *tracker)
{
    ms_close_fd(&tracker->userfault);
    ms_close_fd(&tracker->memory);
    ms_array_free(&tracker->clean);
    free(tracker);
}

bool ms_tracker_follows(const ms_tracker *tracker, uint64_t pid)
{
    /* Reading where nothing is mapped fails; only a dead address space gives an end of file. */
    char byte;
    return tracker->pid == pid && pread(tracker->memory, &byte, 1, 0) != 0;
}

/* Another process can write to shared memory, and small mappings are quicker to read. */
static bool is_worth_tracking(const ms_mapping *mapping, const ms_ranges *scope)
{
    const unsigned wanted = MS_PRIVATE | MS_WRITABLE;
    return (mapping->flags & wanted) == wanted && !ms_mapping_is_device(mapping) &&
           ms_ranges_common_size(scope, mapping->range) >= MS_PAGEMAP_WORTH_ASKING;
}

/* From the first byte of `scope` in `range` to the last. */
static ms_range span_in(const ms_ranges *scope, ms_range range)
{
    size_t first = MS_SEEK(scope, range.start), last = first;
    while (last + 1 < scope->count && scope->items[last + 1].start < range.end)
        last++;
    return ms_pagemap_whole_pages(
        ms_range_clip(range, (ms_range){scope->items[first].start, scope->items[last].end}));
}

static ms_error *scan_mapping(const ms_tracker *tracker, int pagemap, const ms_mapping *mapping,
                              ms_range wanted, ms_work *work, findings *found)
{
    bool was_watched = ms_pagemap_can_arm(pagemap, mapping->range.start);
    /* This fails if the program watches the mapping itself, and then it is not ours to scan. */
    bool is_watched = ms_userfault_watch(tracker->userfault, mapping->range) &&
                      (was_watched || ms_userfault_disarm(tracker->userfault, mapping->range));
    if (is_watched)
        MS_TRY(ms_pagemap_arm(pagemap, wanted, !ms_mapping_is_anonymous(mapping), work,
                              &found->armed, &found->dirty, &is_watched));
    if (was_watched && is_watched)
        return ms_ranges_add(&found->covered, wanted);
    MS_TRY(ms_ranges_add(&found->dirty, mapping->range));
    return ms_ranges_add(&found->covered, mapping->range);
}

static ms_error *add_clean(clean_list *list, ms_range range, uint64_t since)
{
    clean_pages *last = list->count ? &list->items[list->count - 1] : NULL;
    if (!last || last->range.end != range.start || last->since != since)
        return MS_APPEND(list, (clean_pages){range, since});
    last->range.end = range.end;
    return NULL;
}

static ms_error *merge_findings(ms_tracker *tracker, const findings *found, uint64_t stamp)
{
    MS_AUTO(ms_array_free) clean_list merged = {0};
    for (uint64_t at = 0; at < UINT64_MAX;) {
        ms_range part = {at, UINT64_MAX};
        const clean_pages *known = MS_FIND_NARROWING(&tracker->clean, at, &part);
        uint64_t since = known ? known->since : 0;
        if (MS_FIND_NARROWING(&found->covered, at, &part)) {
            if (!MS_FIND_NARROWING(&found->armed, at, &part))
                since = 0;
            else if (MS_FIND_NARROWING(&found->dirty, at, &part) || !since)
                since = stamp;
        }
        if (since)
            MS_TRY(add_clean(&merged, (ms_range){at, part.end}, since));
        at = part.end;
    }
    clean_list replaced = tracker->clean;
    tracker->clean = merged;
    merged = replaced;
    return NULL;
}

static ms_error *scan(ms_tracker *tracker, const ms_snapshot *snapshot, const ms_ranges *scope,
                      ms_work *work, findings *found)
{
    /* If this cannot be opened, every mapping counts as not watched. */
    MS_AUTO(ms_close_fd) int pagemap = ms_process_open_file(selected_tid(snapshot), "pagemap");
    MS_EACH (mapping, &snapshot->mappings)
        if (is_worth_tracking(mapping, scope))
            MS_TRY(scan_mapping(tracker, pagemap, mapping, span_in(scope, mapping->range), work,
                                found));
    return merge_findings(tracker, found, snapshot->stamp);
}

ms_error *ms_tracker_scan(ms_tracker *tracker, ms_snapshot *snapshot, const ms_ranges *scope,
                          uint64_t since, ms_work *work, ms_ranges *unchanged, const char **doubt)
{
    snapshot->stamp = next_stamp();
    *doubt = NULL;
    if (ms_ranges_size(scope) < MS_PAGEMAP_WORTH_ASKING)
        return NULL;
    MS_AUTO(free_findings) findings found = {0};
    ms_error *error =
        ms_process_find_pins(selected_tid(snapshot), &snapshot->mappings, &snapshot->arena, doubt);
    if (!error && !*doubt)
        error = scan(tracker, snapshot, scope, work, &found);
    if (error || *doubt) {
        /*
         * Forget all clean pages: a partial scan has protected written pages again without
         * recording them.
         */
        tracker->clean.count = 0;
        return error;
    }
    MS_EACH (pages, &tracker->clean)
        if (pages->since <= since)
            MS_TRY(ms_ranges_add(unchanged, pages->range));
    return ms_ranges_intersect(unchanged, &found.armed);
}

uint64_t ms_tracker_size(const ms_tracker *tracker)
{
    uint64_t size = 0;
    MS_EACH (pages, &tracker->clean)
        size += ms_range_size(pages->range);
    return size;
}
