/* Follows the three lists of free blocks that a page has, and the one that a heap has. */
#include "core/alloc/mimalloc/internal.h"

enum {
    RECORD_READY = 16,
    RECORD_USED = 24, /* blocks that are on neither of the first two lists */
    RECORD_LOCAL = 32,
    RECORD_REMOTE = 40, /* with two bits of flags */
    RECORD_HEAP = 48,

    HEAP_DELAYED = 2840,
    HEAP_PAGE_COUNT = 3024,
    HEAP_NEXT = 3048,
    THREAD_HEAPS = 24,
};

uint64_t ms_mi_heap_of(const ms_mimalloc *mi, const ms_mi_page *page)
{
    return page->record ? ms_word_at(mi->memory, page->record + RECORD_HEAP) : 0;
}

/* The block that starts at `address`, in this page or with null in any. */
static ms_block *block_at(const ms_mimalloc *mi, const ms_mi_page *page, uint64_t address)
{
    page = page ? page : MS_FIND(&mi->pages, address);
    if (!page || !page->record)
        return NULL;
    uint64_t offset = address - page->first, index = offset / page->size;
    return index < page->capacity && index * page->size == offset
               ? &mi->blocks->all.items[page->index + index]
               : NULL;
}

static ms_error *add_damage(const ms_mimalloc *mi, uint64_t word, uint64_t block,
                            ms_damage_kind kind)
{
    if (mi->blocks->is_busy)
        return NULL;
    return MS_APPEND(&mi->blocks->damage, (ms_damage){{word, word + 8}, block, kind, mi->earlier});
}

typedef struct {
    uint64_t length;
    uint64_t last; /* block; 0 if it is empty */
    bool is_broken;
} list_walk;

/* A block is marked as it is passed, so a cycle ends too. */
static ms_error *follow(const ms_mimalloc *mi, const ms_mi_page *page, uint64_t head,
                        ms_mi_list list, list_walk *out)
{
    *out = (list_walk){0};
    uint64_t link = ms_word_at(mi->memory, head) & ~(uint64_t)(list == MS_MI_REMOTE ? 3 : 0);
    ms_block *block = NULL;
    while (link && (block = block_at(mi, page, link)) && block->state == MS_BLOCK_USED) {
        block->state = MS_BLOCK_FREE;
        block->list = (uint8_t)list;
        out->length++;
        out->last = link;
        if (!ms_memory_read_pointer(mi->memory, link, &link)) {
            out->is_broken = true;
            return NULL;
        }
    }
    out->is_broken = link;
    if (!link)
        return NULL;
    if (block && ms_block_is_free(block))
        return add_damage(mi, out->last ? out->last : head, link, MS_DAMAGE_DOUBLE_FREE);
    return out->last ? add_damage(mi, out->last, out->last, MS_DAMAGE_LINK)
                     : add_damage(mi, head, link, MS_DAMAGE_BAD_FREE);
}

/* The block of the earlier snapshot, if it had the same bounds and was on a list. */
static const ms_block *find_listed_before(const ms_mimalloc *mi, ms_range range, uint64_t *link)
{
    const ms_block *before = mi->earlier ? ms_blocks_find(mi->earlier, range.start) : NULL;
    if (!before || before->allocator != mi->blocks->reader || !ms_mi_has_link(before) ||
        ms_range_compare(&before->range, &range) != 0)
        return NULL;
    *link = ms_word_at(&mi->earlier->snapshot->host, range.start);
    return before;
}

/* Marks the rest of a broken list: the blocks that were on one before, and have the same link. */
static void mark_lost(const ms_mimalloc *mi, const ms_mi_page *page)
{
    for (uint32_t i = 0; mi->earlier && i < page->capacity; i++) {
        ms_block *block = &mi->blocks->all.items[page->index + i];
        uint64_t link;
        const ms_block *before = find_listed_before(mi, block->range, &link);
        if (before && block->state == MS_BLOCK_USED &&
            link == ms_word_at(mi->memory, block->range.start)) {
            block->state = MS_BLOCK_FREE;
            block->list = before->list;
        }
    }
}

/* The two lists are shorter than the page says, so a link was cleared. Returns its block, or 0 if
 * it may be the last of either list. */
static uint64_t find_cleared_link(const ms_mimalloc *mi, const ms_mi_page *page, uint64_t ready,
                                  uint64_t local)
{
    if (!ready || !local)
        return ready ? ready : local;
    uint64_t links[2] = {0};
    find_listed_before(mi, (ms_range){ready, ready + page->size}, &links[0]);
    find_listed_before(mi, (ms_range){local, local + page->size}, &links[1]);
    /* A block stays on the first list until it is taken, and its link with it. */
    return links[0] && !links[1] ? ready : links[1] && !links[0] ? local : 0;
}

static ms_error *mark_page(const ms_mimalloc *mi, const ms_mi_page *page)
{
    list_walk ready, local, remote;
    MS_TRY(follow(mi, page, page->record + RECORD_READY, MS_MI_READY, &ready));
    MS_TRY(follow(mi, page, page->record + RECORD_LOCAL, MS_MI_LOCAL, &local));
    MS_TRY(follow(mi, page, page->record + RECORD_REMOTE, MS_MI_REMOTE, &remote));
    uint64_t used = ms_number_at(mi->memory, page->record + RECORD_USED, 4);
    bool is_short = used + ready.length + local.length < page->capacity;
    if (is_short || remote.is_broken)
        mark_lost(mi, page);
    if (!is_short || ready.is_broken || local.is_broken)
        return NULL;
    uint64_t cleared = find_cleared_link(mi, page, ready.last, local.last);
    return cleared ? add_damage(mi, cleared, cleared, MS_DAMAGE_LINK) : NULL;
}

/* The heaps that a program makes lie in blocks, and come before the one that the thread began with.
 */
static ms_error *mark_heaps(const ms_mimalloc *mi, uint64_t thread, uint64_t *page_count)
{
    for (uint64_t heap = ms_word_at(mi->memory, thread + THREAD_HEAPS);
         heap && ms_word_at(mi->memory, heap) == thread;
         heap = ms_word_at(mi->memory, heap + HEAP_NEXT)) {
        MS_TRY(ms_work_poll(mi->work));
        ms_block *block = block_at(mi, NULL, heap);
        if (block && block->state != MS_BLOCK_USED)
            break;
        *page_count += ms_word_at(mi->memory, heap + HEAP_PAGE_COUNT);
        list_walk delayed;
        MS_TRY(follow(mi, NULL, heap + HEAP_DELAYED, MS_MI_DELAYED, &delayed));
        if (!block)
            break;
        block->state = MS_BLOCK_INTERNAL;
        block->list = MS_MI_NO_LIST;
    }
    return NULL;
}

ms_error *ms_mi_mark_lists(ms_mimalloc *mi)
{
    uint64_t owned = 0, counted = 0;
    MS_EACH (page, &mi->pages) {
        owned += ms_mi_heap_of(mi, page) != 0;
        MS_TRY(ms_work_poll(mi->work));
        if (page->record)
            MS_TRY(mark_page(mi, page));
    }
    MS_EACH (thread, &mi->threads)
        MS_TRY(mark_heaps(mi, thread->start, &counted));
    /* Only the search finds the pages of threads that have exited, so it must have seen it all. */
    ms_blocks *blocks = mi->blocks;
    bool is_all =
        owned == counted && !blocks->unknown.count && blocks->snapshot->parts & MS_PART_HEAP;
    blocks->complete = (unsigned)is_all << blocks->reader;
    return NULL;
}
