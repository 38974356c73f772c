/* Blocks in a thread's cache or a fastbin are free, though their headers say otherwise. */
#include "core/alloc/glibc/internal.h"

typedef struct {
    ms_glibc_list kind;
    uint64_t skew; /* from what a link points at to the block */
    uint64_t size; /* of its blocks; 0 for any */
} free_list;

static ms_block *used_block(const ms_glibc *glibc, uint64_t start)
{
    ms_block *block = (ms_block *)ms_blocks_find(glibc->blocks, start);
    return block && block->range.start == start && block->state == MS_BLOCK_USED ? block : NULL;
}

static ms_block *member(const ms_glibc *glibc, const free_list *list, uint64_t link)
{
    ms_block *block = used_block(glibc, link + list->skew);
    return block && (!list->size || ms_range_size(block->range) == list->size) ? block : NULL;
}

typedef enum {
    LIST_ENDS,
    LIST_LEAVES_VIEW, /* it goes on in memory whose blocks were not read */
    LIST_BREAKS,
} list_ending;

/*
 * Returns the last block. A link may be masked or plain. A block is marked as it is passed, so a
 * cycle ends too.
 */
static ms_block *mark_list(const ms_glibc *glibc, const free_list *list, uint64_t head,
                           uint64_t *length, list_ending *ending)
{
    ms_block *last = NULL;
    *length = 0;
    *ending = LIST_ENDS;
    for (ms_block *block = member(glibc, list, head); block; ++*length) {
        ms_glibc_mark_free(block, list->kind);
        last = block;
        uint64_t raw = ms_glibc_word(glibc, last->range.start);
        uint64_t link = ms_glibc_unmask_link(last->range.start, raw);
        if ((block = member(glibc, list, link)) || (block = member(glibc, list, raw)) || !link ||
            !raw)
            continue;
        bool is_unread = ms_glibc_may_be_unread(glibc, link + list->skew) ||
                         ms_glibc_may_be_unread(glibc, raw + list->skew);
        *ending = is_unread ? LIST_LEAVES_VIEW : LIST_BREAKS;
    }
    return last;
}

static bool is_free_already(const ms_glibc *glibc, uint64_t start)
{
    const ms_block *block = ms_blocks_find(glibc->blocks, start);
    return block && block->range.start == start && ms_block_is_free(block);
}

static ms_error *add_broken_link(const ms_glibc *glibc, const free_list *list,
                                 const ms_block *block)
{
    uint64_t start = block->range.start;
    uint64_t next = ms_glibc_unmask_link(start, ms_glibc_word(glibc, start)) + list->skew;
    ms_damage damage = {{start, start + glibc->sizes.word}, start, MS_DAMAGE_LINK, true};
    if (is_free_already(glibc, next))
        damage = (ms_damage){damage.range, next, MS_DAMAGE_DOUBLE_FREE};
    return MS_APPEND(&glibc->blocks->damage, damage);
}

/* For a list whose first block is none that it could hold. */
static ms_error *add_broken_head(const ms_glibc *glibc, uint64_t head, uint64_t start)
{
    if (!glibc->knows_caches || ms_glibc_may_be_unread(glibc, start))
        return NULL;
    ms_damage_kind kind =
        is_free_already(glibc, start) ? MS_DAMAGE_DOUBLE_FREE : MS_DAMAGE_BAD_FREE;
    return MS_APPEND(&glibc->blocks->damage,
                     (ms_damage){{head, head + glibc->sizes.word}, start, kind});
}

/* Marks the rest of a broken list: the blocks that were in it before, and have the same links. */
static ms_error *mark_lost(const ms_glibc *glibc, const ms_block *broken)
{
    if (!glibc->earlier)
        return NULL;
    size_t size = 2 * glibc->sizes.word;
    MS_EACH (before, &glibc->earlier->all) {
        if (before->allocator != broken->allocator || before->list != broken->list ||
            ms_range_size(before->range) != ms_range_size(broken->range))
            continue;
        ms_block *block = used_block(glibc, before->range.start);
        uint8_t old[16], new[16];
        if (block && ms_memory_read(glibc->memory, block->range.start, new, size) &&
            ms_memory_read(&glibc->earlier->snapshot->host, block->range.start, old, size) &&
            memcmp(old, new, size) == 0)
            ms_glibc_mark_free(block, broken->list);
    }
    return ms_work_poll(glibc->work);
}

/* `head` is the address of the list's first link. */
static ms_error *follow_list(const ms_glibc *glibc, const free_list *list, uint64_t head,
                             uint64_t expected)
{
    uint64_t length, first = ms_glibc_word(glibc, head);
    list_ending ending;
    const ms_block *last = mark_list(glibc, list, first, &length, &ending);
    if (first && !last)
        return add_broken_head(glibc, head, first + list->skew);
    if (!last || ending == LIST_LEAVES_VIEW || (ending == LIST_ENDS && length >= expected))
        return NULL;
    MS_TRY(add_broken_link(glibc, list, last));
    return mark_lost(glibc, last);
}

static ms_error *mark_cache(const ms_glibc *glibc, const ms_tcache *cache)
{
    ms_chunk_sizes sizes = glibc->sizes;
    ms_block *own = used_block(glibc, cache->address);
    if (!own)
        return NULL;
    own->state = MS_BLOCK_INTERNAL;
    uint64_t heads = cache->address + (uint64_t)cache->bins * cache->count_size;
    for (uint64_t i = 0; i < cache->bins; i++) {
        free_list list = {MS_GLIBC_TCACHE};
        if (i < 64)
            list.size = sizes.smallest + i * sizes.alignment - sizes.word;
        uint64_t count = 0;
        if (cache->has_counts)
            ms_memory_read_unsigned(glibc->memory, cache->address + i * cache->count_size,
                                    cache->count_size, &count);
        MS_TRY(follow_list(glibc, &list, heads + i * sizes.word, count));
    }
    return NULL;
}

/* Without thread-locals: a thread's cache is the first thing that it allocates. */
static ms_error *guess_caches(ms_glibc *glibc)
{
    MS_EACH (segment, &glibc->blocks->segments) {
        bool added;
        if (segment->count)
            MS_TRY(ms_glibc_try_cache(glibc, glibc->blocks->all.items[segment->first].range.start,
                                      &added));
    }
    return NULL;
}

ms_error *ms_glibc_mark_lists(ms_glibc *glibc)
{
    if (!glibc->knows_caches)
        MS_TRY(guess_caches(glibc));
    MS_EACH (cache, &glibc->caches)
        MS_TRY(mark_cache(glibc, cache));
    free_list fast = {MS_GLIBC_FASTBIN, .skew = 2 * glibc->sizes.word};
    MS_EACH (arena, &glibc->arenas)
        for (uint64_t at = arena->fastbins.start; at < arena->fastbins.end; at += glibc->sizes.word)
            MS_TRY(follow_list(glibc, &fast, at, 0));
    return NULL;
}
