/* Where malloc's chunks are: the main arena's memory, each heap of the others, and mmapped ones. */
#include "core/alloc/glibc/internal.h"

enum {
    HEAP_LIMIT = 1 << 16, /* in one arena */
    SMALLEST_HEAP_ALIGNMENT = 1 << 20,
};

/* For a snapshot without the C library's data: [heap] counts if its chunks tile it exactly. */
static ms_error *add_bare_segment(ms_glibc *glibc, ms_glibc_segments *segments)
{
    MS_EACH (mapping, &glibc->blocks->snapshot->mappings) {
        if (strcmp(mapping->name, "[heap]") != 0)
            continue;
        uint64_t first = ms_glibc_align(glibc, mapping->range.start), last = 0;
        uint64_t stop = ms_glibc_follow(glibc, first, mapping->range.end, &last);
        /* On i386 the top chunk's size is no multiple of the alignment. */
        uint64_t top = stop == mapping->range.end ? last : stop;
        if (top && top + ms_glibc_chunk_size(glibc, top) == mapping->range.end)
            return MS_APPEND(segments, (ms_glibc_segment){mapping->range, first, top, 0});
    }
    return NULL;
}

/*
 * A heap starts with its arena, the heap before it and its size. It is aligned to the largest size
 * that one can have, which depends on the platform and on the size of huge pages.
 */
static uint64_t find_top_heap(const ms_glibc *glibc, const ms_malloc_arena *arena)
{
    for (uint64_t alignment = UINT64_C(64) << 30; alignment >= SMALLEST_HEAP_ALIGNMENT;
         alignment /= 2) {
        uint64_t heap = ms_align_down(arena->top, alignment);
        if (ms_glibc_word(glibc, heap) == arena->range.start &&
            arena->top - heap < ms_glibc_word(glibc, heap + 2 * glibc->sizes.word))
            return heap;
    }
    return 0;
}

static ms_error *add_thread_segments(ms_glibc *glibc, uint16_t number, ms_glibc_segments *segments)
{
    const ms_malloc_arena *arena = &glibc->arenas.items[number];
    uint64_t word = glibc->sizes.word, left = arena->system_size;
    uint64_t first_heap = ms_align_down(arena->range.start, MS_PAGE_SIZE);
    uint64_t heap = find_top_heap(glibc, arena), top = arena->top;
    for (unsigned i = 0; i < HEAP_LIMIT && ms_glibc_word(glibc, heap) == arena->range.start; i++) {
        uint64_t size = ms_glibc_word(glibc, heap + 2 * word);
        uint64_t first =
            heap == first_heap ? arena->range.end : heap + (arena->range.start - first_heap);
        if (size > left)
            break;
        left -= size;
        /* Its next field is how much of it is writable, which stays when it shrinks. */
        ms_range rest = {heap + size, heap + ms_glibc_word(glibc, heap + 3 * word)};
        const ms_mapping *mapping = MS_FIND(&glibc->blocks->snapshot->mappings, rest.start);
        if (mapping && rest.start < rest.end && rest.end <= mapping->range.end)
            MS_TRY(ms_ranges_add(&glibc->blocks->released, rest));
        ms_glibc_segment segment = {{heap, heap + size}, ms_glibc_align(glibc, first), top, number};
        MS_TRY(MS_APPEND(segments, segment));
        if (heap == first_heap)
            break;
        heap = ms_glibc_word(glibc, heap + word);
        top = 0;
    }
    return NULL;
}

uint64_t ms_glibc_next_page(const ms_glibc *glibc, uint64_t page)
{
    const ms_extent *extent = MS_FIND(&glibc->memory->extents, page);
    uint64_t next = ms_next_boundary(page, MS_PAGE_SIZE, UINT64_MAX);
    bool is_zero = extent && extent->state == MS_EXTENT_ZERO;
    return is_zero ? ms_max(next, ms_align_down(extent->range.end, MS_PAGE_SIZE)) : next;
}

uint64_t ms_glibc_segments_size(const ms_glibc_segments *segments)
{
    uint64_t size = 0;
    MS_EACH (segment, segments)
        size += ms_range_size(segment->range);
    return size;
}

/* Readable memory, and the pages in between that the program may have protected as guards. */
static ms_error *find_room(const ms_glibc *glibc, ms_ranges *out)
{
    MS_AUTO(ms_array_free) ms_ranges guards = {0};
    MS_EACH (mapping, &glibc->blocks->snapshot->mappings)
        if (!(mapping->flags & MS_WRITABLE) && ms_mapping_is_anonymous(mapping))
            MS_TRY(ms_ranges_add(&guards, mapping->range));
    MS_TRY(ms_memory_ranges(glibc->memory, MS_READABLE_STATES, out));
    return ms_ranges_unite(out, &guards);
}

static void free_places(ms_glibc_places *places)
{
    ms_array_free(&places->starts);
    ms_array_free(&places->room);
}

static ms_error *find_places(const ms_glibc *glibc, const ms_ranges *room, ms_glibc_places *out)
{
    const ms_snapshot *snapshot = glibc->blocks->snapshot;
    MS_AUTO(ms_array_free) ms_ranges readable = {0};
    MS_TRY(ms_snapshot_part_ranges(snapshot, MS_PART_HEAP, &out->starts));
    MS_EACH (mapping, &snapshot->mappings)
        if (ms_starts_with(mapping->name, "/anon_hugepage") && !(mapping->flags & MS_SHARED))
            MS_TRY(ms_ranges_add(&out->starts, mapping->range));
    MS_TRY(ms_memory_ranges(glibc->memory, MS_READABLE_STATES, &readable));
    MS_TRY(ms_ranges_intersect(&out->starts, &readable));
    return ms_ranges_unite(&out->room, room);
}

static ms_error *remove_from_places(ms_glibc_places *places, const ms_glibc_segments *segments)
{
    MS_AUTO(ms_array_free) ms_ranges taken = {0};
    MS_EACH (segment, segments)
        MS_TRY(ms_ranges_add(&taken, segment->range));
    MS_TRY(ms_ranges_subtract(&places->starts, &taken));
    return ms_ranges_subtract(&places->room, &taken);
}

static void keep_sound_segments(const ms_glibc *glibc, const ms_ranges *room,
                                ms_glibc_segments *segments)
{
    MS_SORT(segments, ms_range_compare);
    uint64_t end = 0, smallest = glibc->sizes.smallest;
    size_t kept = 0;
    MS_EACH (segment, segments) {
        const ms_range *held = MS_FIND(room, segment->range.start);
        uint64_t last = segment->top ? segment->top : segment->first;
        if (!held || segment->range.start < end || segment->range.end > held->end ||
            !ms_range_has(segment->range, segment->first) || !ms_range_has(segment->range, last) ||
            last < segment->first || segment->range.end - last < smallest)
            continue;
        end = segment->range.end;
        segments->items[kept++] = *segment;
    }
    segments->count = kept;
}

/* Whether the segments add up to all that malloc says it has. */
static bool is_all(const ms_glibc *glibc, const ms_glibc_segments *segments)
{
    uint64_t size = glibc->mmapped_size;
    MS_EACH (arena, &glibc->arenas)
        size += arena->system_size;
    return glibc->mmapped_size != UINT64_MAX && ms_glibc_segments_size(segments) == size;
}

ms_error *ms_glibc_find_segments(ms_glibc *glibc, ms_glibc_segments *out)
{
    if (glibc->blocks->replacement)
        return NULL;
    MS_AUTO(ms_array_free) ms_ranges room = {0};
    MS_AUTO(free_places) ms_glibc_places places = {0};
    MS_TRY(find_room(glibc, &room));
    MS_TRY(find_places(glibc, &room, &places));
    for (size_t i = 1; i < glibc->arenas.count; i++)
        MS_TRY(add_thread_segments(glibc, (uint16_t)i, out));
    keep_sound_segments(glibc, &room, out);
    MS_TRY(remove_from_places(&places, out));
    MS_TRY(glibc->arenas.count ? ms_glibc_add_main_segments(glibc, &places, out)
                               : add_bare_segment(glibc, out));
    keep_sound_segments(glibc, &room, out);
    MS_TRY(remove_from_places(&places, out));
    if (glibc->arenas.count || out->count)
        MS_TRY(ms_glibc_add_mmapped_segments(glibc, &places, out));
    keep_sound_segments(glibc, &room, out);
    glibc->blocks->complete = (unsigned)is_all(glibc, out) << glibc->blocks->reader;
    return NULL;
}
