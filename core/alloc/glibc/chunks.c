/* The walk from chunk to chunk, and its recovery from a damaged header. */
#include "core/alloc/glibc/internal.h"

enum {
    LOOK_BACK = 8,        /* blocks, for a size that is wrong but plausible */
    RESUME_TRIES = 1024,  /* of chains after memory that someone else took with sbrk */
    POLL_INTERVAL = 4096, /* chunks */
};

typedef struct {
    ms_glibc *glibc;
    const ms_glibc_segment *segment;
    uint64_t limit;     /* chunks end here at the latest */
    size_t sound_from;  /* the first block since the last repair */
    ms_block *previous; /* the block just before `chunk`, if its bounds are known */
    uint64_t chunk;
} walk;

/* 0 if the field cannot be that of a chunk which ends by `limit`. */
static uint64_t plausible_size(const ms_glibc *glibc, uint64_t field, uint64_t room)
{
    uint64_t size = field & ~(uint64_t)MS_CHUNK_FLAGS;
    bool plausible = size >= glibc->sizes.smallest && size <= room &&
                     !(size & (glibc->sizes.alignment - 1)) && !(field & MS_CHUNK_MMAPPED);
    return plausible ? size : 0;
}

uint64_t ms_glibc_follow(const ms_glibc *glibc, uint64_t chunk, uint64_t limit, uint64_t *last)
{
    while (chunk < limit) {
        uint64_t field = ms_glibc_word(glibc, chunk + glibc->sizes.word);
        uint64_t size = plausible_size(glibc, field, limit - chunk);
        if (!size)
            break;
        *last = chunk;
        chunk += size;
    }
    return chunk;
}

static ms_error *add_block(walk *self, uint64_t size)
{
    ms_blocks *blocks = self->glibc->blocks;
    uint64_t word = self->glibc->sizes.word, chunk = self->chunk;
    ms_range range = {chunk + 2 * word, ms_min(chunk + size + word, self->segment->range.end)};
    bool is_mmapped = self->segment->arena == MS_ARENA_MMAPPED;
    MS_TRY(MS_APPEND(&blocks->all, (ms_block){range, .has_own_mapping = is_mmapped}));
    self->previous = &blocks->all.items[blocks->all.count - 1];
    self->chunk += size;
    return NULL;
}

static ms_error *add_damage(const walk *self, ms_damage_kind kind, uint64_t at, uint64_t block,
                            bool is_repaired)
{
    ms_damage damage = {{at, at + self->glibc->sizes.word}, block, kind, is_repaired};
    return MS_APPEND(&self->glibc->blocks->damage, damage);
}

/* Marks the previous block as free if this header says so. Clears `is_sound` if neither its links
 * nor its size bear that out. */
static ms_error *check_previous(walk *self, uint64_t field, bool *is_sound)
{
    const ms_glibc *glibc = self->glibc;
    *is_sound = true;
    if (field & MS_CHUNK_PREVIOUS_IN_USE || !self->previous)
        return NULL;
    uint64_t word = glibc->sizes.word, start = self->previous->range.start;
    uint64_t chunk = start - 2 * word;
    bool forward = ms_glibc_word(glibc, ms_glibc_word(glibc, start) + 3 * word) == chunk;
    bool backward = ms_glibc_word(glibc, ms_glibc_word(glibc, start + word) + 2 * word) == chunk;
    *is_sound = forward || backward || ms_glibc_word(glibc, self->chunk) == self->chunk - chunk;
    if (*is_sound)
        ms_glibc_mark_free(self->previous, MS_GLIBC_BIN);
    /* A neighbour in the bin fails its check too, but its link still points at a chunk or a bin. */
    for (uint64_t at = start; *is_sound && glibc->arenas.count && at <= start + word; at += word)
        if (!(at == start ? forward : backward) &&
            !MS_FIND(&glibc->memory->extents, ms_glibc_word(glibc, at)) &&
            !ms_glibc_may_be_unread(glibc, ms_glibc_word(glibc, at)))
            return add_damage(self, MS_DAMAGE_LINK, at, start, true);
    /* A chunk in a bin has its size again in its last word. */
    if (*is_sound && ms_glibc_word(glibc, self->chunk) != self->chunk - chunk)
        return add_damage(self, MS_DAMAGE_LINK, self->chunk, start, true);
    return NULL;
}

static bool is_fencepost(const walk *self, uint64_t size)
{
    const ms_glibc *glibc = self->glibc;
    uint64_t header = 2 * glibc->sizes.word, room = self->limit - self->chunk;
    if (self->segment->arena == 0)
        return size == header && ms_glibc_is_fence(glibc, self->chunk);
    /* A full heap ends with a header of size 0. The fencepost before it takes in any rest that is
     * too small for a chunk. */
    return !self->segment->top && size >= header && size < glibc->sizes.smallest + header &&
           size <= room && room - size < glibc->sizes.alignment &&
           ms_glibc_chunk_size(glibc, self->chunk + size) == 0;
}

static void restart_at(walk *self, uint64_t chunk)
{
    self->chunk = chunk;
    self->previous = NULL;
    self->sound_from = self->glibc->blocks->all.count;
}

static ms_error *skip_to(walk *self, uint64_t chunk)
{
    uint64_t word = self->glibc->sizes.word;
    ms_range lost = {self->chunk + 2 * word, ms_min(chunk + word, self->segment->range.end)};
    restart_at(self, chunk);
    return lost.start < lost.end ? ms_ranges_add(&self->glibc->blocks->unknown, lost) : NULL;
}

/* Where the chunks went on after this gap in the earlier snapshot, or 0. A gap never closes. */
static uint64_t earlier_gap_end(const walk *self, uint64_t gap)
{
    const ms_blocks *earlier = self->glibc->earlier;
    const ms_range *lost = earlier ? MS_FIND(&earlier->unknown, gap) : NULL;
    if (!lost || lost->start != gap ||
        !ms_blocks_find(earlier, lost->end + 2 * self->glibc->sizes.word))
        return 0;
    return lost->end <= self->limit ? lost->end : 0;
}

/* The first chunk from `at` on whose chain leads to the next fenceposts or the end, or the end. */
static ms_error *find_gap_end(const walk *self, uint64_t at, uint64_t *out)
{
    const ms_glibc *glibc = self->glibc;
    uint64_t in_broken = 0, stop = 0, last; /* the next chunk of the last chain, and its end */
    for (unsigned tries = 0; at < self->limit && tries < RESUME_TRIES;
         at += glibc->sizes.alignment) {
        MS_TRY(ms_work_poll(glibc->work));
        if (at == in_broken && at < stop) {
            in_broken += ms_glibc_chunk_size(glibc, at);
            continue;
        }
        uint64_t end =
            ms_glibc_may_be_first(glibc, at) ? ms_glibc_follow(glibc, at, self->limit, &last) : at;
        if (end == at)
            continue;
        if (end == self->limit || ms_glibc_is_fence(glibc, end)) {
            *out = at;
            return NULL;
        }
        tries++;
        in_broken = at + ms_glibc_chunk_size(glibc, at);
        stop = end;
    }
    *out = self->limit;
    return NULL;
}

/* Fenceposts in the main arena end a page. Then comes what the program took with sbrk, if the
 * segment goes on, and then more chunks. */
static ms_error *skip_foreign(walk *self)
{
    uint64_t gap = ms_next_boundary(self->chunk, MS_PAGE_SIZE, self->segment->range.end);
    uint64_t next = earlier_gap_end(self, gap);
    if (!next)
        MS_TRY(find_gap_end(self, ms_glibc_align(self->glibc, gap), &next));
    restart_at(self, next);
    return gap < next ? ms_ranges_add(&self->glibc->blocks->unknown, (ms_range){gap, next}) : NULL;
}

/* The earlier snapshot's chunk at this very place, unless malloc could have split it since. */
static const ms_block *earlier_chunk(const walk *self, uint64_t chunk)
{
    uint64_t word = self->glibc->sizes.word, start = chunk + 2 * word;
    const ms_blocks *earlier = self->glibc->earlier;
    const ms_block *block = earlier ? ms_blocks_find(earlier, start) : NULL;
    bool usable = block && block->range.start == start &&
                  block->allocator == self->glibc->blocks->reader && block->list < MS_GLIBC_BIN &&
                  !block->has_own_mapping && block->range.end - word <= self->limit;
    return usable ? block : NULL;
}

/* Goes back to a recent chunk whose size differs from the earlier snapshot's. A size that is wrong
 * but plausible stops the walk only a few chunks later. */
static void back_up(walk *self)
{
    ms_blocks *blocks = self->glibc->blocks;
    uint64_t word = self->glibc->sizes.word, last;
    size_t stop = blocks->all.count - ms_min(LOOK_BACK, blocks->all.count - self->sound_from);
    for (size_t i = blocks->all.count; i-- > stop;) {
        ms_range range = blocks->all.items[i].range;
        const ms_block *before = earlier_chunk(self, range.start - 2 * word);
        if (!before)
            continue;
        uint64_t next = before->range.end - word;
        if (before->range.end != range.end &&
            (next == self->limit ||
             ms_glibc_follow(self->glibc, next, self->limit, &last) > next)) {
            blocks->all.count = i;
            self->chunk = range.start - 2 * word;
        }
        return;
    }
}

/* The first chunk after the lost one that was there before and still has its size. */
static uint64_t next_intact_chunk(const walk *self)
{
    const ms_blocks *earlier = self->glibc->earlier;
    uint64_t word = self->glibc->sizes.word;
    if (!earlier)
        return self->limit;
    for (size_t i = MS_SEEK(&earlier->all, self->chunk); i < earlier->all.count; i++) {
        ms_range range = earlier->all.items[i].range;
        uint64_t chunk = range.start - 2 * word;
        if (chunk >= self->limit)
            break;
        if (chunk > self->chunk && earlier_chunk(self, chunk) &&
            ms_glibc_chunk_size(self->glibc, chunk) == ms_range_size(range) + word)
            return chunk;
    }
    return self->limit;
}

static ms_error *repair(walk *self)
{
    uint64_t word = self->glibc->sizes.word, field;
    /* The program has protected the page that the header is in. */
    if (!ms_memory_read_pointer(self->glibc->memory, self->chunk + word, &field))
        return skip_to(self, next_intact_chunk(self));
    if (!earlier_chunk(self, self->chunk))
        back_up(self);
    const ms_block *before = earlier_chunk(self, self->chunk);
    uint64_t chunk = self->chunk;
    MS_TRY(add_damage(self, MS_DAMAGE_HEADER, chunk + word, chunk + 2 * word, before != NULL));
    if (!before)
        return skip_to(self, next_intact_chunk(self));
    MS_TRY(add_block(self, ms_range_size(before->range) + word));
    self->sound_from = self->glibc->blocks->all.count;
    return NULL;
}

static ms_error *step(walk *self)
{
    uint64_t field = ms_glibc_word(self->glibc, self->chunk + self->glibc->sizes.word);
    uint64_t size = plausible_size(self->glibc, field, self->limit - self->chunk);
    bool is_last = is_fencepost(self, field & ~(uint64_t)MS_CHUNK_FLAGS), is_sound = false;
    if (self->segment->arena == 0 && field & MS_CHUNK_THREAD_ARENA)
        size = 0;
    if (size || is_last)
        MS_TRY(check_previous(self, field, &is_sound));
    if (!is_sound)
        return repair(self);
    if (!is_last)
        return add_block(self, size);
    if (self->segment->arena == 0)
        return skip_foreign(self);
    self->chunk = self->limit;
    return NULL;
}

static ms_error *add_top(walk *self)
{
    uint64_t word = self->glibc->sizes.word, top = self->segment->top;
    uint64_t size = self->segment->range.end - top;
    if (ms_glibc_chunk_size(self->glibc, top) != size &&
        MS_FIND(&self->glibc->memory->extents, top + word))
        MS_TRY(add_damage(self, MS_DAMAGE_HEADER, top + word, top + 2 * word, false));
    MS_TRY(add_block(self, size));
    ms_glibc_mark_free(self->previous, MS_GLIBC_TOP);
    const ms_glibc *glibc = self->glibc;
    if (glibc->arenas.count && !glibc->arenas.items[self->segment->arena].has_shrunk)
        self->previous->traits = MS_GLIBC_SHOWS_HIGH_WATER;
    return NULL;
}

static ms_error *add_mmapped(walk *self)
{
    uint64_t word = self->glibc->sizes.word, start = self->chunk + 2 * word;
    if (!self->segment->has_lost_header)
        return add_block(self, ms_glibc_chunk_size(self->glibc, self->chunk));
    const ms_block *before = ms_blocks_find(self->glibc->earlier, start);
    MS_TRY(add_damage(self, MS_DAMAGE_HEADER, self->chunk + word, start, true));
    return add_block(self, ms_range_size(before->range) + word);
}

ms_error *ms_glibc_walk(ms_glibc *glibc, const ms_glibc_segment *segment)
{
    walk self = {.glibc = glibc,
                 .segment = segment,
                 .limit = segment->top ? segment->top : segment->range.end - 2 * glibc->sizes.word,
                 .sound_from = glibc->blocks->all.count,
                 .chunk = segment->first};
    if (segment->arena == MS_ARENA_MMAPPED)
        return add_mmapped(&self);
    for (unsigned steps = 1; self.chunk < self.limit; steps++) {
        if (steps % POLL_INTERVAL == 0)
            MS_TRY(ms_work_poll(glibc->work));
        MS_TRY(step(&self));
    }
    return segment->top ? add_top(&self) : NULL;
}
