/*
 * glibc's malloc: main and thread arenas, mmapped chunks, tcache and bins. It needs no debug info.
 * This file is its table, and the rules that apply to one block.
 */
#include "core/alloc/glibc/internal.h"

enum {
    LARGE_BIN_FROM = 512,       /* on any platform, no smaller chunk has two more links */
    HIGH_WATER_REACH = 4 << 20, /* bytes of a top chunk that are searched */
};

static void free_glibc(ms_glibc *glibc)
{
    ms_array_free(&glibc->arenas);
    ms_array_free(&glibc->caches);
}

static ms_error *begin(ms_glibc *glibc, ms_blocks *own)
{
    glibc->blocks = own;
    glibc->memory = &own->snapshot->host;
    glibc->sizes = ms_chunk_sizes_on(glibc->memory->platform);
    glibc->mmapped_size = UINT64_MAX;
    return ms_glibc_find_state(glibc);
}

static ms_error *find_state(ms_blocks *own)
{
    MS_AUTO(free_glibc) ms_glibc glibc = {0};
    return begin(&glibc, own);
}

static ms_error *read_blocks(ms_blocks *own, const ms_blocks *earlier, ms_work *work)
{
    MS_AUTO(free_glibc) ms_glibc glibc = {.earlier = earlier, .work = work};
    MS_AUTO(ms_array_free) ms_glibc_segments segments = {0};
    MS_TRY(begin(&glibc, own));
    if (!glibc.arenas.count)
        own->replacement = ms_glibc_find_replacement(&glibc);
    MS_TRY(ms_glibc_find_segments(&glibc, &segments));
    MS_EACH (segment, &segments) {
        MS_TRY(ms_glibc_walk(&glibc, segment));
        MS_TRY(ms_blocks_add_segment(own, segment->range));
    }
    return ms_glibc_mark_lists(&glibc);
}

static ms_error *find_more_damage(ms_blocks *own, const ms_blocks *all, ms_work *work)
{
    MS_AUTO(free_glibc) ms_glibc glibc = {.work = work};
    MS_TRY(begin(&glibc, own));
    return ms_glibc_check(&glibc, all);
}

/* A free chunk is not split if too little would be left for another. */
static bool fits(const ms_blocks *blocks, const ms_block *block, uint64_t size)
{
    ms_chunk_sizes sizes = ms_chunk_sizes_on(blocks->snapshot->host.platform);
    return ms_range_size(block->range) - size <
           (block->has_own_mapping ? MS_PAGE_SIZE + sizes.alignment : sizes.smallest);
}

static ms_range free_contents(const ms_blocks *blocks, const ms_block *block)
{
    uint64_t word = blocks->snapshot->host.platform.pointer_size;
    ms_range contents = block->range;
    if (block->list == MS_GLIBC_BIN) {
        contents.start += (ms_range_size(contents) + word < LARGE_BIN_FROM ? 2 : 4) * word;
        contents.end -= word;
    } else if (block->list != MS_GLIBC_TOP) {
        contents.start += block->list == MS_GLIBC_FASTBIN ? word : 2 * word;
    }
    return contents;
}

/* memalign may take a chunk from a fastbin by way of a cache or a bin, and put it back. That leaves
 * zero or a link in its second word. */
static bool may_have_written(const ms_blocks *blocks, const ms_block *block, uint64_t address)
{
    const ms_memory *memory = &blocks->snapshot->host;
    uint64_t word = memory->platform.pointer_size, second = block->range.start + word, value = 0;
    if (block->list != MS_GLIBC_FASTBIN || address - second >= word)
        return false;
    ms_memory_read_pointer(memory, second, &value);
    return !value || MS_FIND(&memory->extents, value);
}

static uint64_t live_size(ms_space *live, uint64_t pointer)
{
    ms_chunk_sizes sizes = ms_chunk_sizes_on(live->platform);
    uint64_t field = 0;
    ms_space_read_pointer(live, pointer - sizes.word, &field);
    uint64_t size = field & ~(uint64_t)MS_CHUNK_FLAGS;
    return size < sizes.smallest ? 0 : size - (field & MS_CHUNK_MMAPPED ? 2 : 1) * sizes.word;
}

/* A chunk may reach a cache by way of a bin, where it gets two more links and its closing size. */
static ms_range left_by_free(const ms_blocks *blocks, const ms_block *block)
{
    uint64_t word = blocks->snapshot->host.platform.pointer_size, last = 0;
    ms_range range = block->range;
    if (block->list == MS_GLIBC_TOP)
        return (ms_range){0};
    ms_memory_read_pointer(&blocks->snapshot->host, range.end - word, &last);
    if (block->list == MS_GLIBC_BIN || last == ms_range_size(range) + word)
        return (ms_range){range.start + 4 * word, range.end - word};
    return (ms_range){range.start + 2 * word, range.end};
}

static const char *free_state_name(const ms_block *block)
{
    static const char *const names[] = {[MS_GLIBC_TCACHE] = "free (tcache)",
                                        [MS_GLIBC_FASTBIN] = "free (fastbin)",
                                        [MS_GLIBC_BIN] = "free",
                                        [MS_GLIBC_TOP] = "free (the top of the heap)"};
    return names[block->list];
}

static bool owns_symbol(const ms_snapshot *snapshot, const ms_module *module,
                        const ms_symbol *symbol)
{
    return symbol->file && ms_starts_with(module->soname, "libc") &&
           strcmp(symbol->file, "malloc.c") == 0 && ms_glibc_lives_in(snapshot, module);
}

/* Every block in a thread's cache has the same key in its second word, so that never changes. */
static bool clip_to_cache_key(const ms_blocks *old, const ms_blocks *new, const ms_block *block,
                              uint64_t address, ms_range *range)
{
    uint64_t word = new->snapshot->host.platform.pointer_size, start = block->range.start;
    const ms_block *before = ms_blocks_find(old, address);
    if (block->list != MS_GLIBC_TCACHE || !before || before->allocator != block->allocator ||
        before->list != MS_GLIBC_TCACHE || before->range.start != start ||
        address >= start + 2 * word)
        return false;
    bool is_key = address >= start + word;
    *range = ms_range_clip(*range, is_key ? (ms_range){start + word, start + 2 * word}
                                          : (ms_range){start, start + word});
    /* Before version 2.34 it was the address of the cache, and so differed between threads. */
    uint64_t key = 0;
    ms_memory_read_pointer(&new->snapshot->host, start + word, &key);
    const ms_block *cache = ms_blocks_find(new, key);
    return is_key && !(cache && cache->state == MS_BLOCK_INTERNAL);
}

/*
 * Whenever malloc cuts a block from the top chunk it writes a header behind it, with a size that
 * reaches the end of a page. free leaves that where it is. So what lies above the last such header
 * was never handed out, and is zero unless the program strayed there.
 */
static bool clip_to_never_used(const ms_blocks *new, const ms_block *top, uint64_t address,
                               ms_range *range)
{
    const ms_memory *memory = &new->snapshot->host;
    ms_chunk_sizes sizes = ms_chunk_sizes_on(memory->platform);
    uint64_t header = 2 * sizes.word, end = top->range.end, value = 0;
    /* `at` is where the block after such a header would start. */
    for (uint64_t at = ms_align_down(end, sizes.alignment); at > address; at -= sizes.alignment) {
        if (end - at > HIGH_WATER_REACH || !ms_memory_read_pointer(memory, at - sizes.word, &value))
            return false;
        uint64_t size = value - MS_CHUNK_PREVIOUS_IN_USE;
        if ((value & MS_CHUNK_FLAGS) == MS_CHUNK_PREVIOUS_IN_USE && size <= end - at + header &&
            (at - header + size) % MS_PAGE_SIZE == 0) {
            range->end = ms_min(range->end, at);
            return false;
        }
    }
    /* A byte that became zero may have been given back to the kernel, and taken again. */
    return ms_memory_read_unsigned(memory, address, 1, &value) && value;
}

static bool clip_to_tampering(const ms_blocks *old, const ms_blocks *new, const ms_block *block,
                              uint64_t address, ms_range *range)
{
    if (block->traits & MS_GLIBC_SHOWS_HIGH_WATER)
        return clip_to_never_used(new, block, address, range);
    return clip_to_cache_key(old, new, block, address, range);
}

/* The key of the caches is in .bss, and has no symbol in a stripped library. */
static bool may_keep_key_in(const ms_module *module, const ms_section *section)
{
    return !section->has_contents && ms_module_is_libc(module);
}

const ms_allocator ms_glibc_allocator = {
    .name = "glibc's malloc",
    .lives_in = ms_glibc_lives_in,
    .find_state = find_state,
    .read = read_blocks,
    .fits = fits,
    .free_contents = free_contents,
    .live_size = live_size,
    .left_by_free = left_by_free,
    .checks = "chunk sizes, bins, fastbins and thread caches",
    .find_more_damage = find_more_damage,
    .find_refused_free = ms_glibc_find_refused_free,
    .may_have_written = may_have_written,
    .free_state_name = free_state_name,
    .owns_symbol = owns_symbol,
    .clip_to_tampering = clip_to_tampering,
    .unmask_link = ms_glibc_unmask_link,
    .may_keep_key_in = may_keep_key_in,
};
