/* Chunks that have a mapping each. malloc keeps no list of them, only their total size. */
#include "core/alloc/glibc/internal.h"

enum {
    LARGEST_LOST_ALIGNMENT = 1 << 30,
};

typedef struct {
    ms_glibc *glibc;
    const ms_glibc_places *places;
    uint64_t left;    /* of the total */
    bool is_thorough; /* looks on every page for a chunk that has lost its alignment */
} search;

/*
 * An mmapped chunk's first word is its distance from the start of the mapping. It reaches to the
 * end or, from 2.43 on, stops a header short of it.
 */
static uint64_t mapping_size(const ms_glibc *glibc, uint64_t start, uint64_t chunk)
{
    uint64_t field = ms_glibc_word(glibc, chunk + glibc->sizes.word);
    uint64_t size = chunk - start + (field - MS_CHUNK_MMAPPED);
    if (size % MS_PAGE_SIZE)
        size += 2 * glibc->sizes.word;
    bool is_chunk = (field & MS_CHUNK_FLAGS) == MS_CHUNK_MMAPPED && size % MS_PAGE_SIZE == 0 &&
                    ms_glibc_word(glibc, chunk) == chunk - start;
    return is_chunk ? size : 0;
}

/*
 * memalign leaves the first header in place, and writes another where the alignment is met, with
 * zeros or MALLOC_PERTURB_'s byte in between. realloc updates only the second. If it moves the
 * mapping, the block keeps its offset, and so loses any alignment beyond a page's.
 */
static uint64_t find_inner_chunk(const search *self, ms_range range, uint64_t outer)
{
    const ms_glibc *glibc = self->glibc;
    uint64_t header = 2 * glibc->sizes.word;
    for (uint64_t alignment = 32; alignment && alignment < ms_range_size(range); alignment *= 2) {
        uint64_t inner = ms_align_down(outer + header + alignment - 1, alignment) - header;
        if (inner - outer < glibc->sizes.smallest)
            inner += alignment;
        if (ms_range_has(range, inner) && mapping_size(glibc, range.start, inner))
            return inner;
    }
    range.end = range.start + ms_min(ms_range_size(range), LARGEST_LOST_ALIGNMENT);
    uint64_t filler = ms_glibc_word(glibc, outer + header);
    for (uint64_t at = range.start; self->is_thorough && ms_range_has(range, at);) {
        at = ms_glibc_next_page(glibc, at);
        if (mapping_size(glibc, range.start, at - header))
            return at - header;
        if (ms_glibc_word(glibc, at) != filler)
            break;
    }
    return outer;
}

/* Adds the chunk whose mapping starts at `at`, if one does. `next` gets the next page to try. */
static ms_error *try_page(search *self, uint64_t at, uint64_t room_end, uint64_t *next,
                          ms_glibc_segments *out)
{
    const ms_glibc *glibc = self->glibc;
    uint64_t chunk = ms_glibc_align(glibc, at), size = mapping_size(glibc, at, chunk);
    if (size) {
        chunk = find_inner_chunk(self, (ms_range){at, at + ms_min(size, room_end - at)}, chunk);
        size = mapping_size(glibc, at, chunk);
    }
    if (!size || size > ms_min(room_end - at, self->left)) {
        *next = ms_glibc_next_page(glibc, at);
        return NULL;
    }
    self->left -= size;
    *next = at + size;
    return MS_APPEND(out, (ms_glibc_segment){{at, *next}, chunk, 0, MS_ARENA_MMAPPED});
}

static ms_error *find_chunks(search *self, ms_glibc_segments *out)
{
    uint64_t at = 0;
    self->left = self->glibc->mmapped_size;
    out->count = 0;
    MS_EACH (range, &self->places->starts) {
        const ms_range *room = MS_FIND(&self->places->room, range->start);
        at = ms_max(at, ms_align_down(range->start + MS_PAGE_SIZE - 1, MS_PAGE_SIZE));
        while (room && self->left && ms_range_has(*range, at)) {
            MS_TRY(ms_work_poll(self->glibc->work));
            MS_TRY(try_page(self, at, room->end, &at, out));
        }
    }
    return NULL;
}

static bool has_lost_header(const search *self, const ms_glibc_segments *found,
                            const ms_segment *before)
{
    const ms_blocks *earlier = self->glibc->earlier;
    const ms_range *room = MS_FIND(&self->places->room, before->range.start);
    size_t next = MS_SEEK(found, before->range.start);
    return before->allocator == self->glibc->blocks->reader && before->count == 1 &&
           earlier->all.items[before->first].has_own_mapping && room &&
           before->range.end <= room->end && MS_FIND(&self->places->starts, before->range.start) &&
           (next == found->count || found->items[next].range.start >= before->range.end);
}

/* Adds the earlier snapshot's chunks that are still mapped, if the total lacks exactly those. */
static ms_error *add_damaged(search *self, ms_glibc_segments *found)
{
    const ms_blocks *earlier = self->glibc->earlier;
    MS_AUTO(ms_array_free) ms_glibc_segments lost = {0};
    MS_EACH (before, &earlier->segments) {
        if (!has_lost_header(self, found, before))
            continue;
        uint64_t chunk =
            earlier->all.items[before->first].range.start - 2 * self->glibc->sizes.word;
        MS_TRY(MS_APPEND(&lost, (ms_glibc_segment){before->range, chunk, 0, MS_ARENA_MMAPPED,
                                                   .has_lost_header = true}));
    }
    if (ms_glibc_segments_size(&lost) == self->left)
        MS_EACH (segment, &lost)
            MS_TRY(MS_APPEND(found, *segment));
    return NULL;
}

ms_error *ms_glibc_add_mmapped_segments(ms_glibc *glibc, const ms_glibc_places *places,
                                        ms_glibc_segments *out)
{
    search self = {glibc, places};
    MS_AUTO(ms_array_free) ms_glibc_segments found = {0};
    MS_TRY(find_chunks(&self, &found));
    self.is_thorough = self.left && glibc->mmapped_size != UINT64_MAX;
    if (self.is_thorough)
        MS_TRY(find_chunks(&self, &found));
    if (self.is_thorough && self.left && glibc->earlier)
        MS_TRY(add_damaged(&self, &found));
    MS_EACH (segment, &found)
        MS_TRY(MS_APPEND(out, *segment));
    return NULL;
}
