#include "core/capture/fill.h"

#include <pthread.h>
#include <stdatomic.h>

#define WINDOW_PAGES (MS_WINDOW_SIZE / MS_PAGE_SIZE)
/* Shorter stretches of zeros are page numbers in a stored extent, not extents of their own. */
#define ZERO_EXTENT_MINIMUM (256 * MS_PAGE_SIZE)
/* Through a debugger the link may be slow, and Ctrl-C is noticed only between tasks. */
#define SLOW_TASK_SIZE (16 * MS_PAGE_SIZE)

/* From so many ranges on, those in one page share it, or a strided array would take a page each. */
#define MANY_RANGES 1024

typedef struct {
    const ms_fill *request;
    ms_memory draft; /* stored extents whose pages the tasks fill in; holes are cut out later */
    ms_space *space;
    bool shares_pages;
    const ms_ranges *wanted; /* of the tasks' bytes */
    MS_ARRAY(ms_range) tasks;
    atomic_uint_fast64_t stored;
    pthread_mutex_t lock;
    ms_ranges unreadable, deferred;
} filler;

static void free_filler(filler *f)
{
    ms_memory_free(&f->draft);
    ms_array_free(&f->tasks);
    ms_array_free(&f->unreadable);
    ms_array_free(&f->deferred);
}

static ms_error *mark(filler *f, ms_ranges *set, ms_range range)
{
    pthread_mutex_lock(&f->lock);
    ms_error *error = ms_ranges_add(set, range);
    pthread_mutex_unlock(&f->lock);
    return error;
}

/*
 * `rest` is the end of a page, and its first byte cannot be read. Reads the bytes at its end that
 * can, and takes them off it.
 */
static ms_error *read_tail(filler *f, ms_range *rest, uint8_t *bytes)
{
    uint64_t end = rest->end;
    for (uint64_t bad = rest->start, at = end - 1; at > bad; at = bad + (rest->end - bad) / 2) {
        uint8_t tail[MS_PAGE_SIZE];
        size_t got = 0;
        MS_TRY(f->space->ops->read(f->space, at, tail, end - at, &got));
        if (got == end - at) {
            memcpy(bytes + (at - rest->start), tail, got);
            rest->end = at;
        } else {
            bad = at;
        }
    }
    return NULL;
}

/* Reads what it can of `range` into `bytes`, and zeros the rest. */
static ms_error *read_window(filler *f, ms_range range, uint8_t *bytes)
{
    size_t got = 0;
    MS_TRY(f->space->ops->read(f->space, range.start, bytes, ms_range_size(range), &got));
    bool is_retry = ms_pages_touched(range) > 1;
    for (uint64_t at = range.start + got, end; at < range.end; at = end) {
        end = ms_next_boundary(at, MS_PAGE_SIZE, range.end);
        uint8_t *to = bytes + (at - range.start);
        got = 0;
        if (is_retry)
            MS_TRY(f->space->ops->read(f->space, at, to, end - at, &got));
        memset(to + got, 0, end - at - got);
        ms_range rest = {at + got, end};
        if (f->request->has_partial_pages && rest.start < rest.end)
            MS_TRY(read_tail(f, &rest, to + got));
        MS_TRY(mark(f, &f->unreadable, rest));
    }
    return NULL;
}

/* The base's page at `address` if it has these very bytes, and otherwise the zero page. */
static ms_error *find_equal_page(const filler *f, uint64_t address, const uint8_t *bytes,
                                 ms_page *out)
{
    const ms_memory *base = f->request->base;
    const ms_extent *extent = base ? MS_FIND(&base->extents, address) : NULL;
    *out = MS_ZERO_PAGE;
    if (!extent || extent->state != MS_EXTENT_STORED)
        return NULL;
    ms_page candidate = *ms_extent_page(extent, address);
    uint8_t spare[MS_PAGE_SIZE];
    const uint8_t *before;
    MS_TRY(ms_store_view(base->store, candidate, spare, &before));
    if (candidate != MS_ZERO_PAGE && memcmp(before, bytes, MS_PAGE_SIZE) == 0)
        *out = candidate;
    return NULL;
}

static ms_error *store_window(filler *f, ms_range range, const uint8_t *window)
{
    ms_page *pages = ms_extent_page(MS_FIND(&f->draft.extents, range.start), range.start);
    const uint8_t *fresh[WINDOW_PAGES];
    size_t fresh_count = 0;
    uint64_t first = ms_align_down(range.start, MS_PAGE_SIZE);
    for (size_t i = 0; i < ms_pages_touched(range); i++) {
        const uint8_t *bytes = window + i * MS_PAGE_SIZE;
        MS_TRY(find_equal_page(f, ms_max(range.start, first + i * MS_PAGE_SIZE), bytes, &pages[i]));
        if (pages[i] != MS_ZERO_PAGE)
            ms_store_retain(f->draft.store, &pages[i], 1);
        else if (memcmp(bytes, ms_zeros, MS_PAGE_SIZE) != 0)
            fresh[fresh_count++] = bytes;
    }
    if (!fresh_count)
        return NULL;
    ms_page added[WINDOW_PAGES];
    ms_error *error = ms_store_add(f->draft.store, fresh, fresh_count, added);
    for (size_t i = 0; i < fresh_count; i++)
        pages[(size_t)(fresh[i] - window) / MS_PAGE_SIZE] = added[i];
    atomic_fetch_add(&f->stored, fresh_count * MS_PAGE_SIZE);
    return error;
}

static ms_error *run_task(void *context, size_t index, void *scratch)
{
    filler *f = context;
    ms_range range = f->tasks.items[index];
    uint64_t allowance = f->request->defer_after;
    if (allowance && f->space->concurrent && atomic_load(&f->stored) >= allowance)
        return mark(f, &f->deferred, range);

    uint8_t *window = scratch;
    size_t lead = range.start % MS_PAGE_SIZE, used = lead + ms_range_size(range);
    memset(window, 0, lead);
    memset(window + used, 0, ms_pages_touched(range) * MS_PAGE_SIZE - used);
    /* One direct read of many small parts and their gaps is far quicker than one of each. */
    size_t got = 0;
    if (f->shares_pages && f->space->concurrent)
        MS_TRY(
            f->space->ops->read(f->space, range.start, window + lead, ms_range_size(range), &got));
    uint64_t done = range.start;
    for (size_t i = MS_SEEK(f->wanted, done); done < range.end; i++) {
        ms_range part = ms_range_clip(f->wanted->items[i], range);
        memset(window + lead + (done - range.start), 0, part.start - done);
        if (part.end - range.start > got)
            MS_TRY(read_window(f, part, window + lead + (part.start - range.start)));
        done = part.end;
    }
    return store_window(f, range, window);
}

/* The range from number `*next` on, joined with those that share its pages. Advances `next`. */
static ms_range take_joined(const filler *f, const ms_ranges *ranges, size_t *next)
{
    ms_range joined = ranges->items[(*next)++];
    while (f->shares_pages && *next < ranges->count &&
           ranges->items[*next].start / MS_PAGE_SIZE == (joined.end - 1) / MS_PAGE_SIZE)
        joined.end = ranges->items[(*next)++].end;
    return joined;
}

static ms_error *read_ranges(filler *f, ms_space *space, const ms_ranges *ranges, ms_work *work)
{
    f->space = space;
    f->tasks.count = 0;
    uint64_t size = f->request->by_page ? MS_PAGE_SIZE
                    : space->concurrent ? MS_WINDOW_SIZE
                                        : SLOW_TASK_SIZE;
    f->wanted = ranges;
    for (size_t next = 0; next < ranges->count;) {
        ms_range range = take_joined(f, ranges, &next);
        for (uint64_t at = range.start, end; at < range.end; at = end) {
            end = ms_next_boundary(at, size, range.end);
            MS_TRY(MS_APPEND(&f->tasks, (ms_range){at, end}));
        }
    }
    return ms_work_run(work, &(ms_tasks){.label = "reading memory",
                                         .count = f->tasks.count,
                                         .bytes = ms_ranges_size(ranges),
                                         .concurrent = space->concurrent,
                                         .scratch_size = MS_WINDOW_SIZE,
                                         .run = run_task,
                                         .context = f});
}

/* Shrinks each range to whole pages, and drops those shorter than `minimum`. */
static void keep_whole_pages(ms_ranges *set, uint64_t minimum)
{
    size_t kept = 0;
    MS_EACH (range, set) {
        ms_range whole = {range->start + (-range->start % MS_PAGE_SIZE),
                          ms_align_down(range->end, MS_PAGE_SIZE)};
        if (whole.start >= range->start && whole.start < whole.end &&
            ms_range_size(whole) >= minimum)
            set->items[kept++] = whole;
    }
    set->count = kept;
}

static ms_error *add_unchanged(const ms_fill *fill, ms_extent_state state, ms_ranges *out)
{
    if (!fill->base || !fill->unchanged)
        return NULL;
    MS_AUTO(ms_array_free) ms_ranges held = {0};
    MS_TRY(ms_memory_ranges(fill->base, 1U << state, &held));
    return ms_ranges_add_common(out, &held, fill->unchanged);
}

static void share_unchanged(filler *f, const ms_ranges *unchanged)
{
    MS_EACH (range, unchanged) {
        for (uint64_t at = range->start, end; at < range->end; at = end) {
            const ms_extent *from = MS_FIND(&f->request->base->extents, at);
            end = ms_min(range->end, from->range.end);
            size_t count = ms_pages_touched((ms_range){at, end});
            ms_page *to = ms_extent_page(MS_FIND(&f->draft.extents, at), at);
            memcpy(to, ms_extent_page(from, at), count * sizeof *to);
            ms_store_retain(f->draft.store, to, count);
        }
    }
}

/*
 * Fails early if the store is too small, assuming that the base's pages will be shared. If they are
 * not, the store still fails cleanly.
 */
static ms_error *check_room(const filler *f, const ms_ranges *to_read)
{
    const ms_fill *fill = f->request;
    if (fill->defer_after && fill->space->concurrent)
        return NULL;
    MS_AUTO(ms_array_free) ms_ranges shared = {0};
    if (fill->base)
        MS_TRY(ms_memory_ranges(fill->base, 1U << MS_EXTENT_STORED, &shared));
    MS_TRY(ms_ranges_intersect(&shared, to_read));
    return ms_store_check_room(f->draft.store, ms_ranges_size(to_read) - ms_ranges_size(&shared));
}

static ms_error *append_stored(ms_memory *memory, ms_range range, const ms_extent *copy_from)
{
    size_t count = ms_pages_touched(range);
    ms_page *pages = calloc(count, sizeof *pages);
    if (!pages)
        return &ms_no_memory;
    if (copy_from) {
        memcpy(pages, ms_extent_page(copy_from, range.start), count * sizeof *pages);
        ms_store_retain(memory->store, pages, count);
    }
    return ms_memory_append(memory, (ms_extent){range, MS_EXTENT_STORED, pages});
}

static ms_error *append_next_extent(filler *f, ms_memory *memory, uint64_t at, ms_range *part)
{
    if (MS_FIND_NARROWING(&f->unreadable, at, part))
        return ms_memory_append(memory, (ms_extent){*part, MS_EXTENT_UNREADABLE});
    if (MS_FIND_NARROWING(&f->deferred, at, part))
        return ms_memory_append(memory, (ms_extent){*part, MS_EXTENT_DEFERRED});
    ms_extent *stored = MS_FIND_NARROWING(&f->draft.extents, at, part);
    if (!stored)
        return ms_memory_append(memory, (ms_extent){*part, MS_EXTENT_ZERO});
    if (ms_range_size(*part) < ms_range_size(stored->range))
        return append_stored(memory, *part, stored);
    return ms_memory_append(memory, (ms_extent){*part, MS_EXTENT_STORED, MS_TAKE(stored->pages)});
}

static ms_error *assemble(filler *f, ms_memory *memory)
{
    if (f->deferred.count)
        memory->source = ms_space_retain(f->request->space);
    MS_EACH (range, f->request->ranges) {
        for (uint64_t at = range->start; at < range->end;) {
            ms_range part = {at, range->end};
            MS_TRY(append_next_extent(f, memory, at, &part));
            at = part.end;
        }
    }
    return NULL;
}

/* Lays out the draft and fills in all that needs no reading. Leaves the rest in `to_read`. */
static ms_error *plan(filler *f, ms_ranges *to_read)
{
    const ms_fill *fill = f->request;
    MS_AUTO(ms_array_free) ms_ranges stored = {0}, zeros = {0}, unchanged = {0};
    if (fill->holes)
        MS_TRY(ms_ranges_unite(&f->unreadable, fill->holes));
    MS_TRY(ms_ranges_add_difference(&stored, fill->ranges, &f->unreadable));

    MS_TRY(add_unchanged(fill, MS_EXTENT_STORED, &unchanged));
    MS_TRY(ms_ranges_intersect(&unchanged, &stored));
    keep_whole_pages(&unchanged, 0);
    MS_TRY(ms_ranges_add_difference(to_read, &stored, &unchanged));

    if (fill->space->ops->find_zeros)
        MS_TRY(fill->space->ops->find_zeros(fill->space, to_read, &zeros));
    MS_TRY(add_unchanged(fill, MS_EXTENT_ZERO, &zeros));
    MS_TRY(ms_ranges_intersect(&zeros, to_read));
    keep_whole_pages(&zeros, 0);
    MS_TRY(ms_ranges_subtract(to_read, &zeros));
    MS_TRY(check_room(f, to_read));

    keep_whole_pages(&zeros, ZERO_EXTENT_MINIMUM);
    MS_TRY(ms_ranges_subtract(&stored, &zeros));
    f->shares_pages = stored.count >= MANY_RANGES;
    for (size_t i = 0; fill->careful && i < fill->careful->count; i++)
        f->shares_pages &= !ms_ranges_overlap(&stored, fill->careful->items[i]);
    for (size_t next = 0; next < stored.count;)
        MS_TRY(append_stored(&f->draft, take_joined(f, &stored, &next), NULL));
    share_unchanged(f, &unchanged);
    return NULL;
}

ms_error *ms_memory_fill(ms_memory *memory, const ms_fill *fill, ms_work *work)
{
    MS_AUTO(free_filler)
    filler f = {.request = fill, .draft.store = memory->store, .lock = PTHREAD_MUTEX_INITIALIZER};
    MS_AUTO(ms_array_free) ms_ranges to_read = {0}, careful = {0};
    MS_TRY(plan(&f, &to_read));
    if (fill->careful) {
        MS_TRY(ms_ranges_add_common(&careful, &to_read, fill->careful));
        MS_TRY(ms_ranges_subtract(&to_read, &careful));
        MS_TRY(read_ranges(&f, fill->careful_space, &careful, work));
    }
    MS_TRY(read_ranges(&f, fill->space, &to_read, work));
    return assemble(&f, memory);
}
