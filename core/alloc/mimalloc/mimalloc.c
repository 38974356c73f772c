/* mimalloc 2.0. This file is its table, and the rules that apply to one block. */
#include "core/alloc/mimalloc/internal.h"

enum {
    LARGEST_IN_CLASS = 128 << 10,
};

static void free_mimalloc(ms_mimalloc *mi)
{
    ms_array_free(&mi->pages);
    ms_array_free(&mi->segments);
    ms_array_free(&mi->threads);
}

static ms_error *find_state(ms_blocks *own)
{
    MS_AUTO(free_mimalloc) ms_mimalloc mi = {own, .memory = &own->snapshot->host};
    return ms_mi_find_state(&mi);
}

static ms_error *find_variables(const ms_snapshot *snapshot, const ms_loaded_module *loaded,
                                ms_ranges *out)
{
    return ms_add_variable_ranges(snapshot, loaded,
                                  ms_mi_is_library(loaded->module) ? NULL : ms_mi_owns_symbol, out);
}

static ms_error *read_blocks(ms_blocks *own, const ms_blocks *earlier, ms_work *work)
{
    MS_AUTO(free_mimalloc) ms_mimalloc mi = {own, earlier, &own->snapshot->host, .work = work};
    MS_TRY(ms_mi_find_state(&mi));
    if (mi.loaded)
        MS_TRY(ms_mi_find_pages(&mi));
    if (!mi.pages.count)
        return NULL;
    MS_TRY(ms_mi_add_outliers(&mi));
    MS_TRY(ms_mi_add_blocks(&mi));
    return ms_mi_mark_lists(&mi);
}

/* The step by which a request is rounded up. */
static uint64_t rounding(uint64_t size)
{
    if (size <= 64)
        return size <= 16 ? 8 : 16;
    if (size <= LARGEST_IN_CLASS)
        return (UINT64_C(1) << (63 - __builtin_clzll(size - 1))) / 4;
    return size <= 2 << 20    ? 64 << 10
           : size <= 8 << 20  ? 256 << 10
           : size <= 32 << 20 ? 1 << 20
                              : 4 << 20;
}

static bool fits(const ms_blocks *blocks, const ms_block *block, uint64_t size)
{
    (void)blocks;
    return ms_range_size(block->range) - size < rounding(ms_range_size(block->range));
}

static ms_range free_contents(const ms_blocks *blocks, const ms_block *block)
{
    (void)blocks;
    return (ms_range){block->range.start + (ms_mi_has_link(block) ? 8 : 0), block->range.end};
}

static ms_range left_by_free(const ms_blocks *blocks, const ms_block *block)
{
    return ms_mi_has_link(block) ? free_contents(blocks, block) : (ms_range){0};
}

static bool freed_only(const ms_blocks *old, const ms_blocks *new, uint64_t size)
{
    (void)old;
    (void)size;
    return ms_mi_frees_are_seen(new->snapshot);
}

static const char *free_state_name(const ms_block *block)
{
    static const char *const names[] = {[MS_MI_READY] = "free",
                                        [MS_MI_LOCAL] = "free",
                                        [MS_MI_REMOTE] = "free (by another thread)",
                                        [MS_MI_DELAYED] = "free (by another thread)",
                                        [MS_MI_PAGE_END] = "free (the end of a page of blocks)",
                                        [MS_MI_UNUSED_RUN] = "free (unused pages)"};
    return names[block->list];
}

/* It asks for addresses from a random place between 2 and 30 TiB on, but leaves the place of more
 * than 1 GiB to the kernel. */
static const char *setting_to_fix(uint64_t address)
{
    uint64_t tebibytes = address >> 40;
    return tebibytes >= 2 && tebibytes < 30 ? "MIMALLOC_RESERVE_OS_MEMORY=2GiB" : NULL;
}

const ms_allocator ms_mimalloc_allocator = {
    .name = "mimalloc",
    .lives_in = ms_mi_lives_in,
    .find_state = find_state,
    .read = read_blocks,
    .fits = fits,
    .find_variables = find_variables,
    .free_contents = free_contents,
    .left_by_free = left_by_free,
    .freed_only = freed_only,
    .free_state_name = free_state_name,
    .owns_symbol = ms_mi_owns_symbol,
    .setting_to_fix = setting_to_fix,
    .checks = "free lists",
    .purges = true,
};
