/*
 * A thread's variables, and its cache. That has a bin for each size class: a stack of pointers to
 * blocks that are free, though their slabs count them as used. A program can make more caches.
 */
#include "core/alloc/jemalloc/internal.h"

enum {
    BIN_SIZE = 24,
    LARGE_BINS_5_2 = 196,
    LARGE_BINS_5_3 = 37,
    MADE_CACHE_LIMIT = 4094,
    FIRST_ENTRY_REACH = 256, /* entries; by default a bin has room for 200 */
    VARIABLES_REACH =
        1 << 20, /* from the tree's root to the pointer to the caches that were made */
};

/* The addresses of a thread's variables. One that the version lacks is 0. */
typedef struct {
    ms_range range;
    uint64_t is_cache_enabled, allocated, freed, arena, tickers, cache;
} thread_fields;

static uint64_t whole_words(uint64_t size)
{
    return ms_align_down(size + 7, 8);
}

/* Offsets in a cache of version 5.2, whose bins are in two arrays. */
static uint64_t arena_offset_5_2(uint64_t small)
{
    return 16 + small * BIN_SIZE + 72;
}

static uint64_t large_bins_offset_5_2(uint64_t small)
{
    return whole_words(arena_offset_5_2(small) + 12 + small);
}

/* In 5.3 a cache starts with a pointer to its rarely used part, which ends with one back. */
static uint64_t rare_size_5_3(uint64_t small)
{
    return whole_words(52 + 3 * small) + 16;
}

static thread_fields fields_of(ms_je_build build, uint64_t lookups)
{
    uint64_t small = ms_je_small_classes(build), after = lookups + MS_JE_LOOKUPS_SIZE;
    if (build.version == MS_JE_5_2) {
        uint64_t start = lookups - 48, cache = after + 24 + whole_words(small);
        uint64_t end = cache + large_bins_offset_5_2(small) + (uint64_t)LARGE_BINS_5_2 * BIN_SIZE;
        return (thread_fields){{start, end}, start + 1,  start + 16, start + 24,
                               after + 8,    after + 16, cache};
    }
    uint64_t start = lookups - rare_size_5_3(small) - 256, cache = after + 40;
    uint64_t end = cache + 8 + (small + LARGE_BINS_5_3) * BIN_SIZE;
    return (thread_fields){{start, end}, start, after + 8, after + 24, start + 144, 0, cache};
}

ms_range ms_je_thread_range(ms_je_build build, uint64_t lookups)
{
    return fields_of(build, lookups).range;
}

bool ms_je_thread_freed(const ms_memory *memory, ms_je_build build, uint64_t lookups, uint64_t *out)
{
    thread_fields fields = fields_of(build, lookups);
    return ms_memory_read_pointer(memory, fields.freed, out) &&
           (build.version == MS_JE_5_3 || *out || ms_word_at(memory, fields.allocated));
}

/* Both end where the stack starts, since it grows downwards. */
typedef struct {
    ms_range entries;
    uint64_t room; /* in bytes; 0 if the version does not say */
} cache_bin;

/* False past the last bin. */
static bool read_bin(const ms_memory *memory, ms_je_build build, uint64_t cache, uint64_t index,
                     cache_bin *out)
{
    uint64_t small = ms_je_small_classes(build);
    if (build.version == MS_JE_5_2) {
        uint64_t bin = index < small
                           ? cache + 16 + index * BIN_SIZE
                           : cache + large_bins_offset_5_2(small) + (index - small) * BIN_SIZE;
        uint64_t end = ms_word_at(memory, bin + 16);
        /* It is -1 for a moment when the bin turns out to be empty. */
        int32_t count = (int32_t)ms_number_at(memory, bin + 4, 4);
        *out = (cache_bin){{end - 8 * (uint64_t)(count < 0 ? 0 : count), end}};
        return index < small + LARGE_BINS_5_2 && end;
    }
    uint64_t bin = cache + 8 + index * BIN_SIZE, head = ms_word_at(memory, bin);
    uint64_t full = ms_number_at(memory, bin + 18, 2), empty = ms_number_at(memory, bin + 20, 2);
    *out = (cache_bin){{head, head + (uint16_t)(empty - head)}, (uint16_t)(empty - full)};
    return index < small + LARGE_BINS_5_3 && head;
}

/* 0 once the cache has been emptied for good. */
static uint64_t arena_of(const ms_memory *memory, ms_je_build build, uint64_t cache)
{
    uint64_t small = ms_je_small_classes(build);
    if (build.version == MS_JE_5_2)
        return ms_word_at(memory, cache + arena_offset_5_2(small));
    uint64_t rare = ms_word_at(memory, cache);
    bool points_back = ms_word_at(memory, rare + rare_size_5_3(small) - 8) == cache;
    return points_back ? ms_word_at(memory, rare + 40) : 0;
}

/* The stacks of a cache follow each other in one block. Returns an address in that, or 0. */
static uint64_t find_stacks(const ms_memory *memory, ms_je_build build, uint64_t cache)
{
    cache_bin first, bin;
    if (!arena_of(memory, build, cache) || !read_bin(memory, build, cache, 0, &first))
        return 0;
    uint64_t last = first.entries.end;
    for (unsigned i = 1; i < ms_je_small_classes(build); i++) {
        if (!read_bin(memory, build, cache, i, &bin))
            return 0;
        /* A bin that is turned off has no room. */
        if (build.version == MS_JE_5_3 && !bin.room)
            continue;
        uint64_t room = bin.entries.end - last;
        if (!room || room % 8 || room > UINT16_MAX || (bin.room && room != bin.room))
            return 0;
        last = bin.entries.end;
    }
    return first.entries.end - 1;
}

bool ms_je_thread_fits(const ms_memory *memory, ms_je_build build, uint64_t lookups)
{
    thread_fields fields = fields_of(build, lookups);
    uint64_t arena = ms_word_at(memory, fields.arena);
    if (ms_number_at(memory, fields.is_cache_enabled, 1))
        return find_stacks(memory, build, fields.cache);
    /* An arena starts with the number of its threads. */
    uint64_t threads = ms_number_at(memory, arena, 4);
    return arena % 64 == 0 && threads && threads <= UINT16_MAX &&
           ms_next_nonzero_word(memory, (ms_range){fields.cache, fields.range.end}) ==
               fields.range.end;
}

typedef struct {
    ms_blocks *blocks;
    const ms_memory *memory;
    const ms_je_copy *copy;
    const ms_ranges *base;
    ms_work *work;
    bool judges; /* no thread can be moving blocks between a cache and the slabs */
} marker;

/* Returns the block, if it was in use. */
static const ms_block *mark_internal(const marker *self, uint64_t address)
{
    ms_block *block = (ms_block *)ms_blocks_find(self->blocks, address);
    if (!block || block->state != MS_BLOCK_USED)
        return NULL;
    block->state = MS_BLOCK_INTERNAL;
    return block;
}

/* The older entry in the same bin that has the same pointer, or 0. */
static uint64_t find_first_entry(const marker *self, const cache_bin *bin, uint64_t entry)
{
    uint64_t end = ms_min(bin->entries.end, entry + UINT64_C(8) * FIRST_ENTRY_REACH);
    for (uint64_t at = entry + 8; at < end; at += 8)
        if (ms_word_at(self->memory, at) == ms_word_at(self->memory, entry))
            return at;
    return 0;
}

static ms_error *mark_entry(const marker *self, const cache_bin *bin, uint64_t entry, uint64_t size)
{
    ms_blocks *blocks = self->blocks;
    uint64_t pointer = ms_word_at(self->memory, entry);
    ms_block *block = (ms_block *)ms_blocks_find(blocks, pointer);
    bool is_start = block && block->range.start == pointer;
    ms_damage damage = {{entry, entry + 8}, pointer, MS_DAMAGE_BAD_FREE};
    if (is_start && block->state == MS_BLOCK_USED) {
        block->state = MS_BLOCK_FREE;
        block->list = MS_JE_CACHED;
        if (ms_range_size(block->range) == size)
            return NULL;
    } else if (is_start && ms_block_is_free(block)) {
        damage.kind = MS_DAMAGE_DOUBLE_FREE;
        damage.first_entry = find_first_entry(self, bin, entry);
    } else if (!block && !blocks->complete) {
        return NULL;
    }
    return self->judges ? MS_APPEND(&blocks->damage, damage) : NULL;
}

static ms_error *mark_cache(const marker *self, uint64_t cache)
{
    ms_je_build build = self->copy->build;
    if (!MS_FIND(self->base, arena_of(self->memory, build, cache)))
        return NULL;
    /* So a cache that is met twice is read once. */
    const ms_block *stacks = mark_internal(self, find_stacks(self->memory, build, cache));
    cache_bin bin;
    for (unsigned i = 0; stacks && read_bin(self->memory, build, cache, i, &bin); i++) {
        MS_TRY(ms_work_poll(self->work));
        if (!ms_range_has(stacks->range, bin.entries.start) ||
            bin.entries.end > stacks->range.end || ms_range_size(bin.entries) > UINT16_MAX)
            continue;
        /* The oldest first, so that of two entries for one block the second is the wrong one. */
        for (uint64_t back = 8; back <= ms_range_size(bin.entries); back += 8)
            MS_TRY(
                mark_entry(self, &bin, bin.entries.end - back, ms_je_class_size(build.quantum, i)));
    }
    return NULL;
}

/* Caches that the program made lie in blocks. A variable points at an array of them in base. */
static ms_error *mark_made_caches(const marker *self, ms_range variables)
{
    const ms_memory *memory = self->memory;
    variables = ms_range_clip(variables, self->copy->loaded->range);
    for (; (variables.start = ms_next_nonzero_word(memory, variables)) < variables.end;
         variables.start += 8) {
        uint64_t array = ms_word_at(memory, variables.start);
        ms_range rest = {array, array + UINT64_C(8) * MADE_CACHE_LIMIT};
        if (array % 64 || !MS_FIND(self->base, array))
            continue;
        MS_TRY(ms_work_poll(self->work));
        for (; (rest.start = ms_next_nonzero_word(memory, rest)) < rest.end; rest.start += 8) {
            /* The place of a cache that is gone has a link to the next such place, or 1. */
            uint64_t cache = ms_word_at(memory, rest.start);
            if (cache == 1 || cache - array < UINT64_C(8) * MADE_CACHE_LIMIT)
                continue;
            if (!ms_blocks_find(self->blocks, cache))
                break;
            MS_TRY(mark_cache(self, cache));
        }
    }
    return NULL;
}

ms_error *ms_je_mark_caches(ms_blocks *own, const ms_je_copy *copy, const ms_ranges *base,
                            ms_work *work)
{
    marker self = {
        own, &own->snapshot->host, copy, base, work, !own->is_busy && ms_je_shows_when_busy(copy)};
    MS_EACH (thread, &own->snapshot->threads) {
        uint64_t lookups = ms_je_lookups_of(copy, thread);
        if (!lookups)
            continue;
        thread_fields fields = fields_of(copy->build, lookups);
        MS_TRY(mark_cache(&self, fields.cache));
        if (fields.tickers)
            mark_internal(&self, ms_word_at(self.memory, fields.tickers));
    }
    uint64_t end = copy->root + MS_JE_NODE_SIZE;
    MS_TRY(mark_made_caches(&self, (ms_range){end, end + VARIABLES_REACH}));
    return mark_made_caches(
        &self, (ms_range){copy->root - ms_min(copy->root, VARIABLES_REACH), copy->root});
}
