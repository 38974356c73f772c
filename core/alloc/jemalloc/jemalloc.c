/*
 * jemalloc 5, as a library or linked into another module under any prefix. It needs no symbols.
 * This file is its table, and the rules that apply to one block.
 */
#include "core/alloc/jemalloc/internal.h"

static bool lives_in(const ms_snapshot *snapshot, const ms_module *module)
{
    (void)snapshot;
    return ms_je_may_live_in(module);
}

static bool owns_symbol(const ms_snapshot *snapshot, const ms_module *module,
                        const ms_symbol *symbol)
{
    (void)snapshot;
    return ms_je_owns_symbol(module, symbol);
}

static ms_error *find_variables(const ms_snapshot *snapshot, const ms_loaded_module *loaded,
                                ms_ranges *out)
{
    return ms_add_variable_ranges(snapshot, loaded,
                                  ms_je_is_library(loaded->module) ? NULL : owns_symbol, out);
}

static ms_error *begin(ms_blocks *own, ms_je_copies *copies)
{
    MS_EACH (loaded, &own->snapshot->modules)
        if (ms_je_is_library(loaded->module))
            MS_TRY(ms_blocks_add_library_state(own, loaded));
    MS_TRY(ms_je_find_copies(own->snapshot, copies));
    MS_EACH (copy, copies)
        MS_TRY(ms_je_add_state(own, copy));
    return NULL;
}

static ms_error *find_state(ms_blocks *own)
{
    MS_AUTO(ms_array_free) ms_je_copies copies = {0};
    return begin(own, &copies);
}

/* Extents and base memory that touch make one segment, so there are few however many slabs. */
static ms_error *add_segments(ms_blocks *own, const ms_je_extents *extents, const ms_ranges *base,
                              ms_work *work)
{
    MS_AUTO(ms_array_free) ms_ranges segments = {0};
    size_t count = 0, next = 0;
    MS_EACH (extent, extents) {
        MS_TRY(ms_ranges_add(&segments, extent->range));
        count += ms_je_count_blocks(extent);
    }
    MS_TRY(ms_ranges_unite(&segments, base));
    MS_TRY(MS_RESERVE(&own->all, count));
    MS_EACH (segment, &segments) {
        for (; next < extents->count && extents->items[next].range.start < segment->end; next++) {
            MS_TRY(ms_work_poll(work));
            MS_TRY(ms_je_add_blocks(own, &extents->items[next]));
        }
        MS_TRY(ms_blocks_add_segment(own, *segment));
    }
    return NULL;
}

static ms_error *read_blocks(ms_blocks *own, const ms_blocks *earlier, ms_work *work)
{
    (void)earlier;
    MS_AUTO(ms_array_free) ms_je_copies copies = {0};
    MS_AUTO(ms_array_free) ms_je_extents extents = {0};
    MS_AUTO(ms_array_free) ms_ranges base = {0};
    MS_TRY(begin(own, &copies));
    bool is_complete = true;
    MS_EACH (copy, &copies) {
        bool is_all;
        MS_TRY(ms_je_find_extents(&own->snapshot->host, copy, work, &extents, &is_all));
        is_complete &= is_all;
    }
    size_t count = extents.count;
    if (!count)
        return NULL;
    if (copies.count > 1)
        MS_SORT(&extents, ms_range_compare);
    MS_DROP_OVERLAPS(&extents);
    own->complete = (unsigned)(is_complete && extents.count == count) << own->reader;
    MS_TRY(ms_je_find_base(own->snapshot, &extents, work, &base));
    MS_TRY(add_segments(own, &extents, &base, work));
    MS_EACH (copy, &copies)
        MS_TRY(ms_je_mark_caches(own, copy, &base, work));
    return NULL;
}

/* A request gets the smallest class that holds it. */
static bool fits(const ms_blocks *blocks, const ms_block *block, uint64_t size)
{
    (void)blocks;
    uint64_t room = ms_range_size(block->range), quantum = block->traits;
    uint64_t doubling = UINT64_C(1) << (63 - __builtin_clzll(room - 1));
    return room - size < (room <= 16 ? 8 : ms_max(quantum, doubling / 4));
}

static const char *free_state_name(const ms_block *block)
{
    static const char *const names[] = {[MS_JE_IN_SLAB] = "free",
                                        [MS_JE_CACHED] = "free (tcache)",
                                        [MS_JE_DIRTY] = "free (unused pages)",
                                        [MS_JE_PURGED] = "free (purged pages)"};
    return names[block->list];
}

static ms_range left_by_free(const ms_blocks *blocks, const ms_block *block)
{
    (void)blocks;
    bool is_block = block->list == MS_JE_IN_SLAB || block->list == MS_JE_CACHED;
    return is_block ? block->range : (ms_range){0};
}

/* Adds up what the threads have ever freed. False if that is not known. */
static bool count_freed(const ms_snapshot *snapshot, uint64_t *out)
{
    MS_AUTO(ms_array_free) ms_je_copies copies = {0};
    ms_error *error = ms_je_find_copies(snapshot, &copies);
    bool is_known = !error && copies.count;
    ms_swallowed_note_error(error);
    *out = 0;
    MS_EACH (copy, &copies) {
        bool counts = false;
        MS_EACH (thread, &snapshot->threads) {
            uint64_t lookups = ms_je_lookups_of(copy, thread), freed = 0;
            counts |= lookups && ms_je_thread_freed(&snapshot->host, copy->build, lookups, &freed);
            *out += freed;
        }
        is_known &= counts;
    }
    return is_known;
}

/* It has many other ways to free a block, but counts the bytes. */
static bool freed_only(const ms_blocks *old, const ms_blocks *new, uint64_t size)
{
    uint64_t before, after;
    return count_freed(old->snapshot, &before) && count_freed(new->snapshot, &after) &&
           after - before == size;
}

const ms_allocator ms_jemalloc_allocator = {
    .name = "jemalloc",
    .lives_in = lives_in,
    .find_state = find_state,
    .read = read_blocks,
    .fits = fits,
    .find_variables = find_variables,
    .free_state_name = free_state_name,
    .owns_symbol = owns_symbol,
    .left_by_free = left_by_free,
    .freed_only = freed_only,
    .checks = "thread caches",
    .purges = true,
};
