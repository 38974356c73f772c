/* Makes a delta: plans which stretches could differ, then compares them a window at a time. */
#include <inttypes.h>
#include <pthread.h>

#include "core/delta/delta.h"
#include "core/delta/mask.h"

enum {
    WINDOW_PAGES = MS_WINDOW_SIZE / MS_PAGE_SIZE,
    PAGES_AHEAD = 2,
};

/*
 * A range that lies within one extent of each memory. Each aligned window that it touches is a
 * task.
 */
typedef struct {
    ms_range tasks;
    ms_range range;
    const ms_extent *old, *new;
} stretch;

typedef struct {
    ms_delta *delta;
    MS_ARRAY(stretch) stretches;
    uint64_t tasks, bytes;
    size_t buffer_size;   /* for one side of the largest window */
    pthread_mutex_t lock; /* over `delta` */
} scan;

/* One memory's view of a window. */
typedef struct {
    const ms_memory *memory;
    const ms_extent *extent;
    uint8_t *buffer;      /* a deferred window's bytes, or room for a spilled page */
    const uint8_t *bytes; /* where a deferred window starts */
} side;

/* What one window adds to the delta. */
typedef struct {
    ms_delta_page pages[WINDOW_PAGES];
    size_t count;
    uint64_t changed, runs;
    uint64_t unreadable; /* a bit for each page */
} findings;

_Static_assert(WINDOW_PAGES <= 64, "one word must cover the pages of a window");

static const ms_page *page_numbers(const ms_extent *extent, uint64_t address)
{
    static const ms_page zeros[WINDOW_PAGES] = {MS_ZERO_PAGE};
    return extent->state == MS_EXTENT_STORED ? ms_extent_page(extent, address) : zeros;
}

/* Whether the page numbers alone prove that `range`, at most a window, is unchanged. */
static bool is_shared(const ms_delta *delta, const stretch *s, ms_range range)
{
    if (s->old->state == MS_EXTENT_DEFERRED || s->new->state == MS_EXTENT_DEFERRED)
        return false;
    size_t size = ms_pages_touched(range) * sizeof(ms_page);
    const ms_page *old = page_numbers(s->old, range.start);
    return memcmp(old, page_numbers(s->new, range.start), size) == 0 &&
           (delta->old->store == delta->new->store || memcmp(old, ms_zeros, size) == 0);
}

static ms_error *add_stretch(scan *job, stretch s)
{
    uint64_t windows = (s.range.end - 1) / MS_WINDOW_SIZE - s.range.start / MS_WINDOW_SIZE + 1;
    s.tasks = (ms_range){job->tasks, job->tasks + windows};
    job->tasks += windows;
    job->bytes += ms_range_size(s.range);
    job->buffer_size =
        ms_max(job->buffer_size, ms_min(ms_pages_touched(s.range), WINDOW_PAGES) * MS_PAGE_SIZE);
    return MS_APPEND(&job->stretches, s);
}

static ms_error *plan_stretch(scan *job, stretch s)
{
    if (s.old->state == MS_EXTENT_ZERO && s.new->state == MS_EXTENT_ZERO)
        return NULL;
    if (s.old->state == MS_EXTENT_DEFERRED || s.new->state == MS_EXTENT_DEFERRED)
        return add_stretch(job, s);
    for (ms_range window = {s.range.start, 0}; window.start < s.range.end;
         window.start = window.end) {
        window.end = ms_next_boundary(window.start, MS_WINDOW_SIZE, s.range.end);
        if (!is_shared(job->delta, &s, window))
            MS_TRY(add_stretch(job, (stretch){.range = window, .old = s.old, .new = s.new}));
    }
    return NULL;
}

static ms_error *plan_range(scan *job, ms_range range)
{
    while (range.start < range.end) {
        stretch s = {.old = MS_FIND(&job->delta->old->extents, range.start),
                     .new = MS_FIND(&job->delta->new->extents, range.start)};
        if (!s.old || !s.new || s.old->state == MS_EXTENT_UNREADABLE ||
            s.new->state == MS_EXTENT_UNREADABLE)
            return ms_fail("cannot compare 0x%" PRIx64 ": a snapshot does not hold it",
                           range.start);
        s.range = ms_range_clip(range, ms_range_clip(s.old->range, s.new->range));
        MS_TRY(plan_stretch(job, s));
        range.start = s.range.end;
    }
    return NULL;
}

/* The part of `window` that is in its page number `index`. */
static ms_range page_of(ms_range window, size_t index)
{
    uint64_t start = ms_align_down(window.start, MS_PAGE_SIZE) + index * MS_PAGE_SIZE;
    return (ms_range){ms_max(start, window.start),
                      ms_next_boundary(start, MS_PAGE_SIZE, window.end)};
}

/* Reads a deferred window so that its pages are aligned in the buffer. */
static ms_error *fetch(side *from, ms_range window, uint64_t *unreadable)
{
    if (from->extent->state != MS_EXTENT_DEFERRED)
        return NULL;
    ms_space *source = from->memory->source;
    if ((from->bytes = ms_space_peek(source, window.start, ms_range_size(window))))
        return NULL;
    uint64_t base = ms_align_down(window.start, MS_PAGE_SIZE);
    from->bytes = from->buffer + (window.start - base);
    size_t got = 0;
    MS_TRY(source->ops->read(source, window.start, from->buffer + (window.start - base),
                             ms_range_size(window), &got));
    if (got == ms_range_size(window))
        return NULL;
    for (size_t i = (window.start - base + got) / MS_PAGE_SIZE; i < ms_pages_touched(window); i++) {
        ms_range page = page_of(window, i);
        MS_TRY(source->ops->read(source, page.start, from->buffer + (page.start - base),
                                 ms_range_size(page), &got));
        if (got < ms_range_size(page))
            *unreadable |= UINT64_C(1) << i;
    }
    return NULL;
}

/* Points at the byte at `address`. */
static ms_error *view(const side *from, ms_range window, uint64_t address, const uint8_t **out)
{
    if (from->extent->state == MS_EXTENT_DEFERRED) {
        *out = from->bytes + (address - window.start);
        return NULL;
    }
    if (from->extent->state == MS_EXTENT_ZERO)
        *out = ms_zeros;
    else
        MS_TRY(ms_store_view(from->memory->store, *ms_extent_page(from->extent, address),
                             from->buffer, out));
    *out += address % MS_PAGE_SIZE;
    return NULL;
}

static void prefetch(const side *from, uint64_t address)
{
    if (from->extent->state != MS_EXTENT_STORED)
        return;
    const uint8_t *page =
        ms_store_peek(from->memory->store, *ms_extent_page(from->extent, address));
    if (page)
        ms_prefetch(page, MS_PAGE_SIZE);
}

static void compare_page(findings *found, ms_range range, const uint8_t *old, const uint8_t *new)
{
    uint64_t mask[MS_PAGE_SIZE / 64];
    size_t size = ms_range_size(range);
    ms_mask_counts counts = ms_mask_compare(old, new, size, mask);
    if (!counts.set)
        return;
    found->changed += counts.set;
    found->runs += counts.runs;
    found->pages[found->count++] =
        (ms_delta_page){range, counts.set, ms_mask_has(mask, 0), ms_mask_has(mask, size - 1)};
}

/* Inserts a window's pages in address order. Windows start in order, so few pages have to move. */
static ms_error *record(ms_delta *delta, ms_range window, const findings *found)
{
    for (uint64_t left = found->unreadable; left; left &= left - 1)
        MS_TRY(ms_ranges_add(&delta->unreadable, page_of(window, (size_t)__builtin_ctzll(left))));
    if (!found->count)
        return NULL;
    MS_TRY(MS_RESERVE(&delta->pages, delta->pages.count + found->count));
    size_t index = MS_SEEK(&delta->pages, window.start);
    ms_delta_page *place = delta->pages.items + index;
    memmove(place + found->count, place, (delta->pages.count - index) * sizeof *place);
    memcpy(place, found->pages, found->count * sizeof *place);
    delta->pages.count += found->count;
    delta->changed += found->changed;
    delta->runs += found->runs;
    return NULL;
}

static ms_error *scan_window(void *context, size_t task, void *scratch)
{
    scan *job = context;
    const stretch *s = MS_FIND(&job->stretches, task);
    uint64_t start = (s->range.start / MS_WINDOW_SIZE + task - s->tasks.start) * MS_WINDOW_SIZE;
    ms_range window = {ms_max(start, s->range.start),
                       ms_next_boundary(start, MS_WINDOW_SIZE, s->range.end)};
    side old = {job->delta->old, s->old, scratch};
    side new = {job->delta->new, s->new, old.buffer + job->buffer_size};
    findings found = {0};
    MS_TRY(fetch(&old, window, &found.unreadable));
    MS_TRY(fetch(&new, window, &found.unreadable));

    for (size_t i = 0; i < ms_pages_touched(window); i++) {
        ms_range page = page_of(window, i);
        if (found.unreadable >> i & 1 || is_shared(job->delta, s, page))
            continue;
        if (i + PAGES_AHEAD < ms_pages_touched(window)) {
            prefetch(&old, page_of(window, i + PAGES_AHEAD).start);
            prefetch(&new, page_of(window, i + PAGES_AHEAD).start);
        }
        const uint8_t *old_bytes, *new_bytes;
        MS_TRY(view(&old, window, page.start, &old_bytes));
        MS_TRY(view(&new, window, page.start, &new_bytes));
        compare_page(&found, page, old_bytes, new_bytes);
    }
    if (!found.count && !found.unreadable)
        return NULL;
    pthread_mutex_lock(&job->lock);
    ms_error *error = record(job->delta, window, &found);
    pthread_mutex_unlock(&job->lock);
    return error;
}

/* A run that crosses a border was counted on both sides of it. */
static void join_runs(ms_delta *delta)
{
    for (size_t i = 1; i < delta->pages.count; i++) {
        const ms_delta_page *before = &delta->pages.items[i - 1], *page = before + 1;
        if (before->ends_changed && page->starts_changed && before->range.end == page->range.start)
            delta->runs--;
    }
}

static void scan_free(scan *job)
{
    ms_array_free(&job->stretches);
    pthread_mutex_destroy(&job->lock);
}

ms_error *ms_delta_scan(ms_delta *delta, const ms_memory *old, const ms_memory *new,
                        const ms_ranges *ranges, ms_work *work)
{
    delta->old = old;
    delta->new = new;
    MS_AUTO(scan_free) scan job = {.delta = delta, .lock = PTHREAD_MUTEX_INITIALIZER};
    MS_EACH (range, ranges)
        MS_TRY(plan_range(&job, *range));
    if (!job.tasks)
        return NULL;
    ms_tasks tasks = {
        .label = "comparing",
        .count = job.tasks,
        .bytes = job.bytes,
        .concurrent = ms_memory_is_concurrent(old) && ms_memory_is_concurrent(new),
        .scratch_size = 2 * job.buffer_size,
        .run = scan_window,
        .context = &job,
    };
    MS_TRY(ms_work_run(work, &tasks));
    join_runs(delta);
    return NULL;
}
