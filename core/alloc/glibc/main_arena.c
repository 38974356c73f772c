/*
 * Where the main arena's memory is. Normally it is one stretch from sbrk. Once sbrk has failed, or
 * huge pages are asked for, the arena goes on in mappings of which it keeps no list. Each of those
 * starts a page with a chunk, and ends a page with two fenceposts or the top chunk. Together they
 * are as large as the arena says.
 */
#include "core/alloc/glibc/internal.h"

typedef struct {
    ms_glibc *glibc;
    uint64_t top, top_end; /* the end is 0 if unknown */
    bool allows_damage;    /* a stretch counts even if its chain of chunks is broken */
} search;

static uint64_t page_above(uint64_t address)
{
    return ms_align_down(address + MS_PAGE_SIZE - 1, MS_PAGE_SIZE);
}

/* An overflow of the last block hits the top chunk's size, so the earlier snapshot may know more.
 */
static uint64_t find_top_end(const ms_glibc *glibc, uint64_t top)
{
    uint64_t size = ms_glibc_chunk_size(glibc, top), end = top + size;
    if (size && end % MS_PAGE_SIZE == 0 && size <= glibc->arenas.items[0].system_size)
        return end;
    const ms_segment *before = glibc->earlier ? MS_FIND(&glibc->earlier->segments, top) : NULL;
    return before ? before->range.end : 0;
}

static bool ends_stretch(const search *self, uint64_t end)
{
    const ms_chunk_sizes *sizes = &self->glibc->sizes;
    uint64_t fence = ms_glibc_align(self->glibc, end - 4 * sizes->word - sizes->alignment + 1);
    return end == self->top_end || ms_glibc_is_fence(self->glibc, fence);
}

static ms_error *add_stretch(const search *self, ms_range range, ms_glibc_segments *out)
{
    uint64_t top = ms_range_has(range, self->top) ? self->top : 0;
    return MS_APPEND(out, (ms_glibc_segment){range, ms_glibc_align(self->glibc, range.start), top});
}

/* What sbrk gave. The walk finds its way over any gaps in that. */
static ms_error *find_break_part(const search *self, ms_range *out)
{
    uint64_t start = self->glibc->main_start;
    const ms_mapping *mapping = MS_FIND(&self->glibc->blocks->snapshot->mappings, start);
    if (!mapping || strcmp(mapping->name, "[heap]") != 0 ||
        !MS_FIND(&self->glibc->memory->extents, start))
        return NULL;
    uint64_t end = ms_align_down(mapping->range.end, MS_PAGE_SIZE);
    for (; end > start && !ends_stretch(self, end); end -= MS_PAGE_SIZE)
        MS_TRY(ms_work_poll(self->glibc->work));
    *out = (ms_range){start, ms_max(start, end)};
    return NULL;
}

/* Adds the stretch that starts at `at`, if one does. `next` gets the next page worth trying. */
static ms_error *try_page(const search *self, uint64_t at, uint64_t room_end, uint64_t *next,
                          ms_glibc_segments *out)
{
    const ms_glibc *glibc = self->glibc;
    uint64_t first = ms_glibc_align(glibc, at), last;
    *next = ms_glibc_next_page(glibc, at);
    if (!ms_glibc_may_be_first(glibc, first))
        return NULL;
    bool has_top = self->top_end && first <= self->top && self->top < room_end;
    uint64_t stop = ms_glibc_follow(glibc, first, has_top ? self->top : room_end, &last);
    if (has_top && stop == self->top)
        return add_stretch(self, (ms_range){at, *next = self->top_end}, out);
    if (stop == first)
        return NULL;
    *next = page_above(stop + 1);
    if (ms_glibc_is_fence(glibc, stop) && ends_stretch(self, *next))
        return add_stretch(self, (ms_range){at, *next}, out);
    if (!self->allows_damage)
        return NULL;
    room_end = at + ms_min(room_end - at, glibc->arenas.items[0].system_size);
    while (*next > at && *next <= room_end && !ends_stretch(self, *next)) {
        MS_TRY(ms_work_poll(glibc->work));
        *next += MS_PAGE_SIZE;
    }
    return *next <= room_end ? add_stretch(self, (ms_range){at, *next}, out) : NULL;
}

static ms_error *find_stretches(const search *self, const ms_glibc_places *places,
                                ms_glibc_segments *out)
{
    ms_range from_break = {0};
    MS_TRY(find_break_part(self, &from_break));
    if (ms_range_size(from_break))
        MS_TRY(add_stretch(self, from_break, out));
    uint64_t at = 0;
    MS_EACH (range, &places->starts) {
        const ms_range *room = MS_FIND(&places->room, range->start);
        at = ms_max(at, page_above(range->start));
        for (uint64_t next; room && ms_range_has(*range, at); at = next) {
            MS_TRY(ms_work_poll(self->glibc->work));
            if (ms_range_has(from_break, at))
                next = from_break.end;
            else
                MS_TRY(try_page(self, at, room->end, &next, out));
        }
    }
    return NULL;
}

static ms_error *add_scattered(ms_glibc *glibc, const ms_glibc_places *places,
                               ms_glibc_segments *out)
{
    const ms_malloc_arena *arena = &glibc->arenas.items[0];
    search self = {glibc, arena->top, find_top_end(glibc, arena->top)};
    MS_AUTO(ms_array_free) ms_glibc_segments found = {0};
    MS_TRY(find_stretches(&self, places, &found));
    if (ms_glibc_segments_size(&found) < arena->system_size) {
        found.count = 0;
        self.allows_damage = true;
        MS_TRY(find_stretches(&self, places, &found));
    }
    /* Only the total proves that none is a leftover, or the heap of another copy of malloc. */
    bool is_proven = ms_glibc_segments_size(&found) == arena->system_size;
    MS_EACH (segment, &found)
        if (is_proven || segment->range.start == glibc->main_start)
            MS_TRY(MS_APPEND(out, *segment));
    return NULL;
}

ms_error *ms_glibc_add_main_segments(ms_glibc *glibc, const ms_glibc_places *places,
                                     ms_glibc_segments *out)
{
    const ms_malloc_arena *arena = &glibc->arenas.items[0];
    if (arena->is_scattered)
        return add_scattered(glibc, places, out);
    uint64_t start = glibc->main_start;
    if (!start)
        start = arena->top + ms_glibc_chunk_size(glibc, arena->top) - arena->system_size;
    ms_range range = {start, start + arena->system_size};
    return MS_APPEND(out, (ms_glibc_segment){range, ms_glibc_align(glibc, start), arena->top});
}
