#include "core/alloc/frees.h"

#include "core/alloc/allocator.h"

enum {
    BYTES_LIMIT = 64 << 10, /* of a block whose bytes are kept */
    /* Words behind a block, where using it again may leave the header and links of a free one. */
    REUSE_REACH = 6,
};

void ms_frees_note(ms_frees *frees, ms_space *live, uint64_t pointer)
{
    frees->has_missed_one |= frees->count == MS_FREES_LIMIT;
    if (frees->has_missed_one)
        return;
    ms_freed_block *freed = &frees->items[frees->count++];
    if (!pointer)
        return;
    uint64_t size = 0;
    MS_EACH_ALLOCATOR (each) {
        if (!size && (*each)->live_size && (size = (*each)->live_size(live, pointer)))
            freed->allocator = (uint8_t)(each - ms_allocators);
    }
    if (!size || pointer + size < pointer) {
        frees->has_missed_one = true;
        return;
    }
    freed->range = (ms_range){pointer, pointer + size};
    freed->bytes = size <= BYTES_LIMIT ? malloc(size) : NULL;
    if (freed->bytes && !ms_space_read(live, pointer, freed->bytes, size))
        free(MS_TAKE(freed->bytes));
}

void ms_frees_forget_bytes(ms_frees *frees)
{
    for (size_t i = 0; i < frees->count; i++)
        free(MS_TAKE(frees->items[i].bytes));
}

void ms_frees_free(ms_frees *frees)
{
    ms_frees_forget_bytes(frees);
    *frees = (ms_frees){0};
}

/* Whatever was allocated there since, and is free now, is among the later frees. */
static bool may_have_been_reused(const ms_frees *frees, size_t index, ms_range part, uint64_t word)
{
    for (size_t i = index + 1; i < frees->count; i++) {
        ms_range later = frees->items[i].range;
        if (ms_range_overlaps(later, frees->items[index].range) ||
            ms_range_overlaps((ms_range){later.start, later.end + REUSE_REACH * word}, part))
            return true;
    }
    return false;
}

/* An allocator may be told to fill what it takes back, as with MALLOC_PERTURB_. That leaves
 * out the last word. */
static bool is_filled(const ms_memory *memory, ms_range range)
{
    uint64_t first = 0, byte = 0;
    range.end -= memory->platform.pointer_size;
    if (range.start < range.end)
        ms_memory_read_unsigned(memory, range.start, 1, &first);
    for (uint64_t at = range.start; first && at < range.end; at++)
        if (!ms_memory_read_unsigned(memory, at, 1, &byte) || byte != first)
            return false;
    return first;
}

static ms_error *add_written(const ms_freed_block *freed, const ms_memory *memory, ms_range part,
                             ms_ranges *written)
{
    uint64_t word = memory->platform.pointer_size;
    uint8_t now[sizeof(uint64_t)];
    for (uint64_t at = part.start; at + word <= part.end; at += word)
        if (ms_memory_read(memory, at, now, word) &&
            memcmp(now, freed->bytes + (at - freed->range.start), word) != 0)
            MS_TRY(ms_ranges_add(written, (ms_range){at, at + word}));
    return NULL;
}

ms_error *ms_frees_judge(const ms_frees *frees, const ms_blocks *blocks, ms_ranges *judged,
                         ms_ranges *written)
{
    const ms_memory *memory = &blocks->snapshot->host;
    for (size_t i = 0; !frees->has_missed_one && i < frees->count; i++) {
        const ms_freed_block *freed = &frees->items[i];
        const ms_block *block = freed->bytes ? ms_blocks_find(blocks, freed->range.start) : NULL;
        /* One that has merged with its neighbours may hold their old headers. */
        if (!block || !ms_block_is_free(block) || block->allocator != freed->allocator ||
            block->range.start != freed->range.start || block->range.end != freed->range.end)
            continue;
        ms_range part = ms_block_allocator(block)->left_by_free(blocks, block);
        if (part.start >= part.end || is_filled(memory, part) ||
            may_have_been_reused(frees, i, part, memory->platform.pointer_size))
            continue;
        MS_TRY(ms_ranges_add(judged, part));
        MS_TRY(add_written(freed, memory, part, written));
    }
    return NULL;
}
