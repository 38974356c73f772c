#include "core/alloc/glibc/internal.h"

enum {
    INDEX_SHIFT = 10,     /* one entry of a segment's index for each KiB */
    INDEX_FROM = 64,      /* blocks in a segment */
    INDEX_SPARSEST = 16,  /* entries for each block */
    LARGE_BIN_FROM = 512, /* on any platform, no smaller chunk has two more links */
};

static void free_glibc(ms_glibc *glibc)
{
    ms_array_free(&glibc->arenas);
    ms_array_free(&glibc->caches);
}

static ms_error *begin(ms_glibc *glibc, ms_blocks *blocks, ms_snapshot *snapshot)
{
    blocks->snapshot = snapshot;
    glibc->blocks = blocks;
    glibc->memory = &snapshot->host;
    glibc->sizes = ms_chunk_sizes_on(snapshot->host.platform);
    glibc->mmapped_size = UINT64_MAX;
    return ms_glibc_find_state(glibc);
}

static bool is_supported(ms_blocks *blocks, ms_snapshot *snapshot)
{
    blocks->snapshot = snapshot;
    return snapshot->host.platform.pointer_size == 4 || snapshot->host.platform.pointer_size == 8;
}

ms_error *ms_blocks_read_state(ms_blocks *blocks, ms_snapshot *snapshot)
{
    MS_AUTO(free_glibc) ms_glibc glibc = {0};
    return is_supported(blocks, snapshot) ? begin(&glibc, blocks, snapshot) : NULL;
}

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

ms_error *ms_blocks_read(ms_blocks *blocks, ms_snapshot *snapshot, const ms_blocks *earlier,
                         ms_work *work)
{
    MS_AUTO(free_glibc) ms_glibc glibc = {.earlier = earlier, .work = work};
    MS_AUTO(ms_array_free) ms_glibc_segments segments = {0};
    if (!is_supported(blocks, snapshot))
        return NULL;
    MS_TRY(begin(&glibc, blocks, snapshot));
    if (!glibc.arenas.count)
        ms_glibc_find_replacement(blocks);
    MS_TRY(ms_glibc_find_segments(&glibc, &segments));
    MS_EACH (found, &segments) {
        ms_segment segment = {.range = found->range, .first = blocks->all.count};
        MS_TRY(ms_glibc_walk(&glibc, found));
        segment.count = blocks->all.count - segment.first;
        MS_TRY(MS_APPEND(&blocks->segments, segment));
        MS_TRY(index_segment(blocks, &blocks->segments.items[blocks->segments.count - 1]));
    }
    MS_TRY(ms_glibc_mark_lists(&glibc));
    MS_SORT(&blocks->damage, ms_range_compare);
    return NULL;
}

void ms_blocks_free(ms_blocks *blocks)
{
    MS_EACH (segment, &blocks->segments)
        free(segment->index);
    ms_array_free(&blocks->all);
    ms_array_free(&blocks->segments);
    ms_array_free(&blocks->unknown);
    ms_array_free(&blocks->state);
    ms_array_free(&blocks->damage);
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

/* Remembering an answer does not change what the blocks are. */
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
    uint64_t word = blocks->snapshot->host.platform.pointer_size;
    ms_range contents = block->range;
    *end = block->range.end;
    switch ((ms_block_state)block->state) {
    case MS_BLOCK_USED:
        return MS_BYTES_USED;
    case MS_BLOCK_INTERNAL:
        return MS_BYTES_BOOKKEEPING;
    case MS_BLOCK_BINNED:
        contents.start += (ms_range_size(contents) + word < LARGE_BIN_FROM ? 2 : 4) * word;
        contents.end -= word;
        break;
    case MS_BLOCK_TCACHE:
    case MS_BLOCK_FAST:
        contents.start += 2 * word;
        break;
    case MS_BLOCK_TOP:
        break;
    }
    if (address < contents.end)
        *end = address < contents.start ? contents.start : contents.end;
    return ms_range_has(contents, address) ? MS_BYTES_FREE : MS_BYTES_BOOKKEEPING;
}

/* Whether the set holds `address`. Lowers `end` to where that changes. */
static bool holds(const ms_ranges *set, uint64_t address, uint64_t *end)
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
        return holds(&blocks->state, address, end) ? MS_BYTES_BOOKKEEPING : MS_BYTES_UNKNOWN;
    }
    block = seek(blocks, segment, address);
    if (block && block->range.start <= address)
        return use_of_block(blocks, remember(blocks, block), address, end);
    *end = block ? block->range.start : segment->range.end;
    return holds(&blocks->unknown, address, end) ? MS_BYTES_UNKNOWN : MS_BYTES_BOOKKEEPING;
}

bool ms_block_fits(const ms_blocks *blocks, const ms_block *block, uint64_t size)
{
    ms_chunk_sizes sizes = ms_chunk_sizes_on(blocks->snapshot->host.platform);
    uint64_t usable = ms_range_size(block->range);
    if (size > usable)
        return false;
    /* A free chunk is not split if too little would be left for another. */
    return usable - size <
           (block->arena == MS_ARENA_MMAPPED ? MS_PAGE_SIZE + sizes.alignment : sizes.smallest);
}

bool ms_blocks_own_symbol(const ms_blocks *blocks, const ms_place *place)
{
    const ms_symbol *symbol = place->symbol;
    return symbol && place->module && place->module->module == blocks->library && symbol->file &&
           ms_starts_with(blocks->library->name, "libc") && strcmp(symbol->file, "malloc.c") == 0;
}
