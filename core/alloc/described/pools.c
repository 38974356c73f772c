#include "core/alloc/described/pools.h"

#include "core/alloc/allocator.h"

extern const ms_allocator ms_described_allocator;

/* A free slot that is on a list has this as its `list`, and its link's offset as its `traits`. */
enum {
    ON_A_LIST = 1,
};

void ms_declared_pools_free(ms_declared_pools *declared)
{
    ms_array_free(&declared->pools);
    ms_array_free(&declared->free);
}

static ms_error *add_pool(ms_blocks *own, const ms_declared_pool *pool)
{
    if (own->segments.count &&
        own->segments.items[own->segments.count - 1].range.end > pool->range.start)
        return NULL;
    for (uint64_t at = pool->range.start; at < pool->range.end; at += pool->slot_size)
        MS_TRY(MS_APPEND(&own->all, (ms_block){{at, at + pool->slot_size}}));
    if (ms_snapshot_module_at(own->snapshot, pool->range.start))
        MS_TRY(ms_ranges_add(&own->pools, pool->range));
    return ms_blocks_add_segment(own, pool->range);
}

static void mark_free(ms_blocks *own, const ms_free_slots *slots)
{
    for (size_t i = MS_SEEK(&own->all, slots->range.start);
         i < own->all.count && own->all.items[i].range.start < slots->range.end; i++) {
        ms_block *block = &own->all.items[i];
        uint64_t offset = slots->link.start - block->range.start;
        block->state = MS_BLOCK_FREE;
        if (ms_range_size(slots->link) && offset <= UINT8_MAX) {
            block->list = ON_A_LIST;
            block->traits = (uint8_t)offset;
        }
    }
}

ms_error *ms_blocks_add_pools(ms_blocks *blocks, ms_declared_pools *declared, ms_work *work)
{
    MS_AUTO(ms_blocks_free) ms_blocks own = {blocks->snapshot};
    while (ms_allocators[own.reader] && ms_allocators[own.reader] != &ms_described_allocator)
        own.reader++;
    if (!ms_allocators[own.reader])
        return NULL;
    MS_SORT(&declared->pools, ms_range_compare);
    MS_EACH (pool, &declared->pools) {
        MS_TRY(ms_work_poll(work));
        MS_TRY(add_pool(&own, pool));
    }
    MS_EACH (slots, &declared->free)
        mark_free(&own, slots);
    MS_TRY(ms_ranges_unite(&blocks->pools, &own.pools));
    own.complete = 1U << own.reader;
    return ms_blocks_merge(blocks, &own);
}

static bool lives_in(const ms_snapshot *snapshot, const ms_module *module)
{
    (void)snapshot;
    (void)module;
    return false;
}

static ms_error *find_state(ms_blocks *own)
{
    (void)own;
    return NULL;
}

static ms_error *read_nothing(ms_blocks *own, const ms_blocks *earlier, ms_work *work)
{
    (void)earlier;
    (void)work;
    return find_state(own);
}

/* A slot's size says little of what was asked for, so only an exact fit counts. */
static bool fits(const ms_blocks *blocks, const ms_block *block, uint64_t size)
{
    return ms_range_size(block->range) - size < blocks->snapshot->host.platform.pointer_size;
}

static ms_range free_contents(const ms_blocks *blocks, const ms_block *block)
{
    uint64_t link = block->list ? blocks->snapshot->host.platform.pointer_size : 0;
    bool is_first = !block->traits && link <= ms_range_size(block->range);
    return (ms_range){block->range.start + (is_first ? link : 0), block->range.end};
}

/* The program frees a slot with no call that a trace would see. */
static bool freed_only(const ms_blocks *old, const ms_blocks *new, uint64_t size)
{
    (void)old;
    (void)size;
    MS_EACH (segment, &new->segments)
        if (ms_allocators[segment->allocator] == &ms_described_allocator)
            return false;
    return true;
}

const ms_allocator ms_described_allocator = {.name = "described pools",
                                             .lives_in = lives_in,
                                             .find_state = find_state,
                                             .read = read_nothing,
                                             .fits = fits,
                                             .free_contents = free_contents,
                                             .freed_only = freed_only,
                                             .needs_path = true};
