#include "core/alloc/frees.h"

#include "core/alloc/allocator.h"

enum {
    BYTES_LIMIT = 64 << 10,    /* of a block whose bytes are kept */
    SURE_BYTES = MS_PAGE_SIZE, /* that are kept whatever its size */
    /* Words behind a block, where using it again may leave the header and links of a free one. */
    REUSE_REACH = 6,
};

/* An allocator that takes its memory from another is asked first. */
static uint64_t find_size(ms_space *live, uint64_t pointer, uint8_t *allocator)
{
    uint8_t index = 0;
    while (ms_allocators[index])
        index++;
    while (index-- > 0) {
        const ms_allocator *each = ms_allocators[index];
        uint64_t size = each->live_size ? each->live_size(live, pointer) : 0;
        *allocator = index;
        if (size)
            return pointer + size < pointer ? 0 : size;
    }
    return 0;
}

void ms_frees_note(ms_frees *frees, ms_space *live, uint64_t pointer)
{
    frees->has_missed_one |= frees->count == MS_FREES_LIMIT;
    if (frees->has_missed_one)
        return;
    ms_freed_block *freed = &frees->items[frees->count++];
    if (!pointer)
        return;
    uint64_t size = find_size(live, pointer, &freed->allocator);
    freed->range = (ms_range){pointer, pointer + size};
    /* Only a snapshot shows whose block it is, so the size may be wrong. */
    size_t sizes[] = {size <= BYTES_LIMIT ? ms_max(size, SURE_BYTES) : SURE_BYTES,
                      size <= BYTES_LIMIT ? size : 0, MS_PAGE_SIZE - pointer % MS_PAGE_SIZE};
    freed->bytes = malloc(sizes[0]);
    for (size_t i = 0; freed->bytes && !freed->held && i < MS_COUNT(sizes); i++)
        if (sizes[i] && ms_space_read(live, pointer, freed->bytes, sizes[i]))
            freed->held = sizes[i];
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

bool ms_frees_may_go_unseen(const ms_snapshot *snapshot)
{
    MS_EACH_ALLOCATOR (each)
        MS_EACH (loaded, &snapshot->modules)
            if ((*each)->freed_only && (*each)->lives_in(snapshot, loaded->module))
                return true;
    return false;
}

/* Takes from the table the bounds that a pointer alone does not give. False if some stay unknown.
 */
static bool settle_bounds(ms_frees *frees, const ms_blocks *blocks)
{
    for (ms_freed_block *freed = frees->items; freed < frees->items + frees->count; freed++) {
        const ms_block *block = ms_blocks_find(blocks, freed->range.start);
        const ms_allocator *allocator = block ? ms_block_allocator(block) : NULL;
        if (allocator && allocator->left_by_free && !allocator->live_size) {
            freed->held = block->range.start == freed->range.start ? freed->held : 0;
            freed->range = block->range;
            freed->allocator = block->allocator;
        } else if (freed->range.start && !ms_range_size(freed->range)) {
            return false;
        } else if (freed->held < ms_range_size(freed->range)) {
            freed->held = 0;
        }
    }
    return true;
}

/* The allocators that freed nothing but these blocks, as `1 << index`. */
static unsigned find_fully_seen(const ms_frees *frees, const ms_blocks *old, const ms_blocks *new)
{
    unsigned seen = 0;
    for (unsigned index = 0; ms_allocators[index]; index++) {
        const ms_allocator *allocator = ms_allocators[index];
        uint64_t size = 0;
        for (size_t i = 0; i < frees->count; i++)
            size += frees->items[i].allocator == index ? ms_range_size(frees->items[i].range) : 0;
        if (size && (!allocator->freed_only || allocator->freed_only(old, new, size)))
            seen |= 1U << index;
    }
    return seen;
}

/* Whatever was allocated there since, and is free now, is among the later frees. */
static bool may_have_been_reused(const ms_frees *frees, size_t index, ms_range part, uint64_t word)
{
    /* Blocks that have no header to give their size keep to their places. */
    uint64_t reach =
        ms_allocators[frees->items[index].allocator]->live_size ? REUSE_REACH * word : 0;
    for (size_t i = index + 1; i < frees->count; i++) {
        ms_range later = frees->items[i].range;
        if (ms_range_overlaps(later, frees->items[index].range) ||
            ms_range_overlaps((ms_range){later.start, later.end + reach}, part))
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

ms_error *ms_frees_judge(const ms_frees *noted, const ms_blocks *old, const ms_blocks *blocks,
                         ms_ranges *judged, ms_ranges *written)
{
    const ms_memory *memory = &blocks->snapshot->host;
    ms_frees settled = *noted, *frees = &settled; /* borrows the bytes */
    if (frees->has_missed_one || !settle_bounds(frees, blocks))
        return NULL;
    unsigned seen = find_fully_seen(frees, old, blocks);
    for (size_t i = 0; i < frees->count; i++) {
        const ms_freed_block *freed = &frees->items[i];
        bool has_proof = freed->bytes && seen >> freed->allocator & 1;
        const ms_block *block = has_proof ? ms_blocks_find(blocks, freed->range.start) : NULL;
        /* One that has merged with its neighbours may hold their old headers. */
        if (!block || !ms_block_is_free(block) || block->allocator != freed->allocator ||
            block->range.start != freed->range.start || block->range.end != freed->range.end)
            continue;
        ms_range part = ms_block_allocator(block)->left_by_free(blocks, block);
        part.end = ms_min(part.end, block->range.start + freed->held);
        if (part.start >= part.end || is_filled(memory, part) ||
            ms_blocks_may_be_purged(blocks, block, part) ||
            may_have_been_reused(frees, i, part, memory->platform.pointer_size))
            continue;
        MS_TRY(ms_ranges_add(judged, part));
        MS_TRY(add_written(freed, memory, part, written));
    }
    return NULL;
}
