/* Where malloc's chunks are: the main arena's memory, each heap of the others, and mmapped ones. */
#include "core/alloc/glibc/internal.h"

enum {
    HEAP_LIMIT = 1 << 16, /* in one arena */
};

static ms_error *add_main_segment(ms_glibc *glibc, ms_glibc_segments *segments)
{
    const ms_malloc_arena *arena = &glibc->arenas.items[0];
    uint64_t start = glibc->main_start, flags = 0;
    ms_memory_read_unsigned(glibc->memory, arena->range.start + 4, 4, &flags);
    /* Once sbrk has failed, the arena goes on in mappings of which it keeps no list. */
    if (flags & 2)
        return NULL;
    if (!start)
        start = arena->top + ms_glibc_chunk_size(glibc, arena->top) - arena->system_size;
    ms_range range = {start, start + arena->system_size};
    return MS_APPEND(segments,
                     (ms_glibc_segment){range, ms_glibc_align(glibc, start), arena->top, 0});
}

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

/* Follows a thread arena's list of heaps. Each is aligned to the largest size that one can have,
 * and starts with its arena, the heap before it and its size. */
static ms_error *add_thread_segments(ms_glibc *glibc, uint16_t number, ms_glibc_segments *segments)
{
    const ms_malloc_arena *arena = &glibc->arenas.items[number];
    uint64_t word = glibc->sizes.word, largest = word == 4 ? 1 << 20 : 64 << 20;
    uint64_t first_heap = ms_align_down(arena->range.start, largest);
    uint64_t heap = ms_align_down(arena->top, largest), top = arena->top;
    for (unsigned i = 0; i < HEAP_LIMIT && ms_glibc_word(glibc, heap) == arena->range.start; i++) {
        uint64_t size = ms_glibc_word(glibc, heap + 2 * word);
        uint64_t first =
            heap == first_heap ? arena->range.end : heap + (arena->range.start - first_heap);
        if (size > largest)
            break;
        ms_glibc_segment segment = {{heap, heap + size}, ms_glibc_align(glibc, first), top, number};
        MS_TRY(MS_APPEND(segments, segment));
        if (heap == first_heap)
            break;
        heap = ms_glibc_word(glibc, heap + word);
        top = 0;
    }
    return NULL;
}

/*
 * An mmapped chunk's first word is its distance from the start of the mapping. It reaches to the
 * end or, from 2.43 on, stops a header short of it.
 */
static uint64_t mmapped_size(const ms_glibc *glibc, uint64_t start, uint64_t chunk)
{
    uint64_t field = ms_glibc_word(glibc, chunk + glibc->sizes.word);
    uint64_t size = chunk - start + (field - MS_CHUNK_MMAPPED);
    if (size % MS_PAGE_SIZE)
        size += 2 * glibc->sizes.word;
    bool is_chunk = (field & MS_CHUNK_FLAGS) == MS_CHUNK_MMAPPED && size % MS_PAGE_SIZE == 0 &&
                    ms_glibc_word(glibc, chunk) == chunk - start;
    return is_chunk ? size : 0;
}

/* memalign leaves the first header in place, and writes another where the alignment is met. */
static uint64_t aligned_chunk(const ms_glibc *glibc, ms_range range, uint64_t chunk)
{
    uint64_t header = 2 * glibc->sizes.word, size = ms_range_size(range);
    for (uint64_t alignment = 32; alignment && alignment < size; alignment *= 2) {
        uint64_t inner = ms_align_down(chunk + header + alignment - 1, alignment) - header;
        if (inner - chunk < glibc->sizes.smallest)
            inner += alignment;
        if (ms_range_has(range, inner) && mmapped_size(glibc, range.start, inner) == size)
            return inner;
    }
    return chunk;
}

static ms_error *find_mmapped(ms_glibc *glibc, ms_range range, ms_glibc_segments *segments)
{
    uint64_t at = ms_align_down(range.start + MS_PAGE_SIZE - 1, MS_PAGE_SIZE);
    while (glibc->mmapped_size && at >= range.start && at < range.end) {
        MS_TRY(ms_work_poll(glibc->work));
        const ms_extent *extent = MS_FIND(&glibc->memory->extents, at);
        uint64_t chunk = ms_glibc_align(glibc, at), size = mmapped_size(glibc, at, chunk);
        if (size && size <= ms_min(range.end - at, glibc->mmapped_size)) {
            ms_range whole = {at, at + size};
            chunk = aligned_chunk(glibc, whole, chunk);
            MS_TRY(MS_APPEND(segments, (ms_glibc_segment){whole, chunk, 0, MS_ARENA_MMAPPED}));
            glibc->mmapped_size -= size;
            at += size;
        } else if (extent && extent->state == MS_EXTENT_ZERO) {
            at = ms_max(at + MS_PAGE_SIZE, ms_align_down(extent->range.end, MS_PAGE_SIZE));
        } else {
            at += MS_PAGE_SIZE;
        }
    }
    return NULL;
}

static ms_error *add_mmapped_segments(ms_glibc *glibc, const ms_ranges *readable,
                                      ms_glibc_segments *segments)
{
    MS_AUTO(ms_array_free) ms_ranges rest = {0}, taken = {0};
    MS_TRY(ms_snapshot_part_ranges(glibc->blocks->snapshot, MS_PART_HEAP, &rest));
    MS_EACH (segment, segments)
        MS_TRY(ms_ranges_add(&taken, segment->range));
    MS_TRY(ms_ranges_subtract(&rest, &taken));
    MS_TRY(ms_ranges_intersect(&rest, readable));
    MS_EACH (range, &rest)
        MS_TRY(find_mmapped(glibc, *range, segments));
    return NULL;
}

static void keep_sound_segments(const ms_glibc *glibc, const ms_ranges *readable,
                                ms_glibc_segments *segments)
{
    MS_SORT(segments, ms_range_compare);
    uint64_t end = 0, smallest = glibc->sizes.smallest;
    size_t kept = 0;
    MS_EACH (segment, segments) {
        const ms_range *held = MS_FIND(readable, segment->range.start);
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

ms_error *ms_glibc_find_segments(ms_glibc *glibc, ms_glibc_segments *out)
{
    MS_AUTO(ms_array_free) ms_ranges readable = {0};
    MS_TRY(ms_memory_ranges(glibc->memory, MS_READABLE_STATES, &readable));
    if (glibc->blocks->replacement)
        return NULL;
    MS_TRY(glibc->arenas.count ? add_main_segment(glibc, out) : add_bare_segment(glibc, out));
    for (size_t i = 1; i < glibc->arenas.count; i++)
        MS_TRY(add_thread_segments(glibc, (uint16_t)i, out));
    keep_sound_segments(glibc, &readable, out);
    if (glibc->arenas.count || out->count)
        MS_TRY(add_mmapped_segments(glibc, &readable, out));
    keep_sound_segments(glibc, &readable, out);
    return NULL;
}
