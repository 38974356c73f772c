/* The table of blocks: adding to it, and searching it. */
#include "core/alloc/allocator.h"
#include "core/alloc/library.h"

enum {
    INDEX_SHIFT = 10,    /* one entry of a segment's index for each KiB */
    INDEX_FROM = 64,     /* blocks in a segment */
    INDEX_SPARSEST = 16, /* entries for each block */
};

static ms_error *index_segment(const ms_blocks *blocks, ms_segment *segment)
{
    size_t entries = (ms_range_size(segment->range) >> INDEX_SHIFT) + 2;
    if (segment->count < INDEX_FROM || segment->count > UINT32_MAX ||
        entries / INDEX_SPARSEST > segment->count)
        return NULL;
    if (!(segment->index = calloc(entries, sizeof *segment->index)))
        return &ms_no_memory;
    const ms_block *items = blocks->all.items + segment->first;
    uint32_t block = 0;
    for (size_t i = 0; i < entries; i++) {
        while (block < segment->count - 1 &&
               items[block].range.end - segment->range.start <= (uint64_t)i << INDEX_SHIFT)
            block++;
        segment->index[i] = block;
    }
    return NULL;
}

ms_error *ms_blocks_add_segment(ms_blocks *own, ms_range range)
{
    const ms_segment *last =
        own->segments.count ? &own->segments.items[own->segments.count - 1] : NULL;
    size_t first = last ? last->first + last->count : 0;
    for (size_t i = first; own->reader && i < own->all.count; i++)
        own->all.items[i].allocator = own->reader;
    MS_TRY(
        MS_APPEND(&own->segments, (ms_segment){range, own->reader, first, own->all.count - first}));
    return index_segment(own, &own->segments.items[own->segments.count - 1]);
}

void ms_blocks_free(ms_blocks *blocks)
{
    MS_EACH (segment, &blocks->segments)
        free(segment->index);
    ms_array_free(&blocks->all);
    ms_array_free(&blocks->segments);
    ms_array_free(&blocks->outer);
    ms_array_free(&blocks->unknown);
    ms_array_free(&blocks->released);
    ms_array_free(&blocks->pools);
    ms_array_free(&blocks->state);
    ms_array_free(&blocks->damage);
    ms_array_free(&blocks->borrowed);
    *blocks = (ms_blocks){0};
}

/* The first of the segment's blocks that ends after `address`, or null. */
static const ms_block *seek(const ms_blocks *blocks, const ms_segment *segment, uint64_t address)
{
    size_t low = segment->first, end = low + segment->count, high = end;
    if (segment->index) {
        const uint32_t *entry = segment->index + ((address - segment->range.start) >> INDEX_SHIFT);
        high = low + entry[1] + 1;
        low += entry[0];
        /* Neighbours are mostly of one size, and each wrong try would miss the cache. */
        size_t guess = low + ((entry[1] - entry[0]) *
                                  ((address - segment->range.start) % (1 << INDEX_SHIFT)) >>
                              INDEX_SHIFT);
        const ms_block *block = &blocks->all.items[guess];
        if (ms_range_has(block->range, address))
            return block;
        if (guess + 1 < end && ms_range_has(block[1].range, address))
            return block + 1;
    }
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (blocks->all.items[middle].range.end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low < end ? &blocks->all.items[low] : NULL;
}

/* Caches a search result. The cast is sound because the cache changes no answer. */
static const ms_block *remember(const ms_blocks *blocks, const ms_block *block)
{
    ((ms_blocks *)blocks)->last_found = (size_t)(block - blocks->all.items);
    return block;
}

static const ms_block *find_nearby(const ms_blocks *blocks, uint64_t address)
{
    size_t index = blocks->last_found;
    if (index >= blocks->all.count)
        return NULL;
    ms_range last = blocks->all.items[index].range;
    index += (size_t)((address >= last.end) - (address < last.start));
    bool is_there =
        index < blocks->all.count && ms_range_has(blocks->all.items[index].range, address);
    return is_there ? remember(blocks, &blocks->all.items[index]) : NULL;
}

const ms_block *ms_blocks_find(const ms_blocks *blocks, uint64_t address)
{
    const ms_block *block = find_nearby(blocks, address);
    if (block)
        return block;
    const ms_segment *segment = MS_FIND(&blocks->segments, address);
    block = segment ? seek(blocks, segment, address) : NULL;
    return block && block->range.start <= address ? remember(blocks, block) : NULL;
}

static ms_byte_use use_of_block(const ms_blocks *blocks, const ms_block *block, uint64_t address,
                                uint64_t *end)
{
    *end = block->range.end;
    if (!ms_block_is_free(block))
        return block->state == MS_BLOCK_USED ? MS_BYTES_USED : MS_BYTES_BOOKKEEPING;
    const ms_allocator *allocator = ms_block_allocator(block);
    ms_range contents =
        allocator->free_contents ? allocator->free_contents(blocks, block) : block->range;
    if (address < contents.end)
        *end = address < contents.start ? contents.start : contents.end;
    return ms_range_has(contents, address) ? MS_BYTES_FREE : MS_BYTES_BOOKKEEPING;
}

/* Lowers `end` to the next edge in the set. Returns whether the set holds `address`. */
static bool clip_to_set(const ms_ranges *set, uint64_t address, uint64_t *end)
{
    size_t index = MS_SEEK(set, address);
    if (index == set->count)
        return false;
    bool inside = set->items[index].start <= address;
    *end = ms_min(*end, inside ? set->items[index].end : set->items[index].start);
    return inside;
}

ms_byte_use ms_blocks_use(const ms_blocks *blocks, uint64_t address, uint64_t *end)
{
    const ms_block *block = find_nearby(blocks, address);
    if (block)
        return use_of_block(blocks, block, address, end);
    size_t index = MS_SEEK(&blocks->segments, address);
    const ms_segment *segment =
        index < blocks->segments.count ? &blocks->segments.items[index] : NULL;
    if (!segment || address < segment->range.start) {
        *end = segment ? segment->range.start : UINT64_MAX;
        if (clip_to_set(&blocks->released, address, end))
            return MS_BYTES_FREE;
        return clip_to_set(&blocks->state, address, end) ? MS_BYTES_BOOKKEEPING : MS_BYTES_UNKNOWN;
    }
    block = seek(blocks, segment, address);
    if (block && block->range.start <= address)
        return use_of_block(blocks, remember(blocks, block), address, end);
    *end = block ? block->range.start : segment->range.end;
    return clip_to_set(&blocks->unknown, address, end) ? MS_BYTES_UNKNOWN : MS_BYTES_BOOKKEEPING;
}

void ms_blocks_refine_place(const ms_blocks *blocks, uint64_t address, ms_place *place)
{
    if (place->area != MS_AREA_MODULE ||
        !MS_FIND_NARROWING(&blocks->pools, address, &place->holds) ||
        !MS_FIND_NARROWING(&blocks->segments, address, &place->holds))
        return;
    place->area = MS_AREA_HEAP;
    place->object = (ms_object){0};
    place->symbol = NULL;
    place->section = NULL;
}

bool ms_block_fits(const ms_blocks *blocks, const ms_block *block, uint64_t size)
{
    return size <= ms_range_size(block->range) &&
           ms_block_allocator(block)->fits(blocks, block, size);
}

const char *ms_block_state_name(const ms_block *block)
{
    const ms_allocator *allocator = ms_block_allocator(block);
    if (!ms_block_is_free(block))
        return block->state == MS_BLOCK_USED ? "in use" : "malloc's own";
    return allocator->free_state_name ? allocator->free_state_name(block) : "free";
}

bool ms_blocks_may_be_purged(const ms_blocks *blocks, const ms_block *block, ms_range part)
{
    const ms_allocator *allocator = ms_block_allocator(block);
    if (!allocator->purges)
        return false;
    if (allocator->free_contents)
        part = ms_range_clip(part, allocator->free_contents(blocks, block));
    return ms_next_nonzero_word(&blocks->snapshot->host, part) == part.end;
}

bool ms_blocks_clip_to_tampering(const ms_blocks *old, const ms_blocks *new, uint64_t address,
                                 ms_range *range)
{
    const ms_block *block = ms_blocks_find(new, address);
    if (!block || !ms_block_is_free(block) || !ms_block_allocator(block)->clip_to_tampering)
        return false;
    return ms_block_allocator(block)->clip_to_tampering(old, new, block, address, range);
}
