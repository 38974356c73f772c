/* Finds the segments by their headers, and checks each page against its own record. */
#include "core/alloc/mimalloc/internal.h"

enum {
    SLICE_SIZE = 64 << 10,
    SLICES = MS_MI_SEGMENT_SIZE / SLICE_SIZE,

    SEGMENT_USED_PAGES = 208,
    SEGMENT_COOKIE = 216,
    SEGMENT_SLICES = 224,
    SEGMENT_HEADER_SLICES = 232,
    SEGMENT_IS_HUGE = 240,
    SEGMENT_RECORD_COUNT = 248,
    SEGMENT_RECORDS = 264,

    RECORD_SIZE = 80,
    RECORD_CAPACITY = 10,
    RECORD_RESERVED = 12,
    RECORD_BLOCK_SIZE = 28,

    LARGEST_SHIFTED = 1024, /* a page of blocks up to this size leaves a gap before the first */
    GAP = 384,
};

#define ADDRESS_LIMIT (UINT64_C(1) << 56)
/* As a block's size: it has all of its page. */
#define WHOLE_PAGE (UINT64_C(1) << 31)

typedef struct {
    ms_mimalloc *mi;
    uint64_t cookie;        /* 0 until one has been checked */
    unsigned wrong_cookies; /* each costs a search */
    size_t unsound;
} search;

/* The size of the segment that starts here, or 0. */
static uint64_t segment_size(search *self, uint64_t start)
{
    const ms_memory *memory = self->mi->memory;
    uint64_t slices = ms_word_at(memory, start + SEGMENT_SLICES);
    uint64_t is_huge = ms_number_at(memory, start + SEGMENT_IS_HUGE, 4);
    if (ms_word_at(memory, start + SEGMENT_HEADER_SLICES) != 1 || is_huge > 1 || slices < 2 ||
        slices > UINT32_MAX || (!is_huge && slices != SLICES) ||
        ms_word_at(memory, start + SEGMENT_RECORD_COUNT) != ms_min(slices, SLICES))
        return 0;
    uint64_t cookie = ms_word_at(memory, start + SEGMENT_COOKIE) ^ start;
    if (!self->cookie && self->wrong_cookies++ < 64 && ms_mi_is_cookie(self->mi, cookie))
        self->cookie = cookie;
    return cookie && cookie == self->cookie ? slices * SLICE_SIZE : 0;
}

/* False if the record does not agree with itself. */
static bool read_page(const ms_memory *memory, uint64_t record, ms_mi_page *page)
{
    uint64_t size = ms_number_at(memory, record + RECORD_BLOCK_SIZE, 4);
    if (!size)
        return true;
    uint64_t reserved = ms_number_at(memory, record + RECORD_RESERVED, 2);
    page->record = record;
    page->first = page->range.start + (size <= LARGEST_SHIFTED ? GAP : 0);
    page->size = size == WHOLE_PAGE ? ms_range_size(page->range) : size;
    page->capacity = (uint32_t)ms_number_at(memory, record + RECORD_CAPACITY, 2);
    return size % 8 == 0 && page->capacity && page->capacity <= reserved &&
           reserved == (page->range.end - page->first) / page->size;
}

static ms_error *add_unsound(search *self, ms_range range)
{
    self->unsound++;
    return ms_ranges_add(&self->mi->blocks->unknown, range);
}

static ms_error *add_pages(search *self, ms_range segment)
{
    ms_mimalloc *mi = self->mi;
    uint64_t used = ms_word_at(mi->memory, segment.start + SEGMENT_USED_PAGES), found = 0;
    uint64_t at = segment.start + SLICE_SIZE;
    MS_TRY(MS_APPEND(&mi->pages, (ms_mi_page){{segment.start, at}, .is_internal = true}));
    if (!used)
        return MS_APPEND(&mi->pages, (ms_mi_page){{at, segment.end}});
    while (at < segment.end) {
        uint64_t index = (at - segment.start) / SLICE_SIZE;
        uint64_t record = segment.start + SEGMENT_RECORDS + index * RECORD_SIZE;
        uint64_t size = ms_number_at(mi->memory, record, 4) * SLICE_SIZE;
        /* The next field is the distance back to the record at which a run starts. */
        if (index >= SLICES || !size || size > segment.end - at ||
            ms_number_at(mi->memory, record + 4, 4))
            return add_unsound(self, (ms_range){at, segment.end});
        ms_mi_page page = {{at, at + size}};
        MS_TRY(read_page(mi->memory, record, &page) ? MS_APPEND(&mi->pages, page)
                                                    : add_unsound(self, page.range));
        found += page.record != 0;
        at += size;
    }
    self->unsound += found != used;
    return NULL;
}

static ms_error *find_segments(search *self)
{
    ms_mimalloc *mi = self->mi;
    uint64_t at = MS_MI_SEGMENT_SIZE;
    MS_EACH (held, &mi->memory->extents) {
        if (held->state == MS_EXTENT_ZERO || held->state == MS_EXTENT_UNREADABLE ||
            held->range.end > ADDRESS_LIMIT)
            continue;
        for (at = ms_max(at, held->range.start);;) {
            at = ms_align_down(at + MS_MI_SEGMENT_SIZE - 1, MS_MI_SEGMENT_SIZE);
            if (at >= held->range.end)
                break;
            MS_TRY(ms_work_poll(mi->work));
            uint64_t size = segment_size(self, at);
            /* In an arena, what follows the header of a freed one may be in use again. */
            if (!ms_word_at(mi->memory, at + SEGMENT_USED_PAGES))
                size = ms_min(size, MS_MI_SEGMENT_SIZE);
            if (size) {
                MS_TRY(ms_ranges_add(&mi->segments, (ms_range){at, at + size}));
                MS_TRY(add_pages(self, (ms_range){at, at + size}));
            }
            at += ms_max(size, 1);
        }
    }
    return NULL;
}

ms_error *ms_mi_find_pages(ms_mimalloc *mi)
{
    search self = {mi};
    MS_TRY(find_segments(&self));
    /* Versions differ in as little as the gap before a page's first block, which shows only in
     * some pages. So nothing may be amiss but what a thread is working on. */
    if (self.unsound > (mi->blocks->is_busy ? 2 * mi->blocks->snapshot->threads.count : 0) ||
        self.unsound > mi->pages.count / 4)
        mi->pages.count = mi->segments.count = mi->blocks->unknown.count = 0;
    return NULL;
}

static ms_error *add_page_blocks(ms_blocks *blocks, ms_mi_page *page)
{
    page->index = blocks->all.count;
    if (page->is_internal)
        return MS_APPEND(&blocks->all, (ms_block){page->range, MS_BLOCK_INTERNAL});
    if (!page->record)
        return MS_APPEND(&blocks->all, (ms_block){page->range, MS_BLOCK_FREE, MS_MI_UNUSED_RUN});
    uint64_t at = page->first;
    for (uint32_t i = 0; i < page->capacity; i++, at += page->size)
        MS_TRY(MS_APPEND(&blocks->all, (ms_block){{at, at + page->size}, MS_BLOCK_USED}));
    if (at == page->range.end)
        return NULL;
    return MS_APPEND(&blocks->all,
                     (ms_block){{at, page->range.end}, MS_BLOCK_FREE, MS_MI_PAGE_END});
}

ms_error *ms_mi_add_blocks(ms_mimalloc *mi)
{
    size_t count = 0, next = 0;
    MS_EACH (page, &mi->pages)
        count += page->capacity + 1;
    MS_TRY(MS_RESERVE(&mi->blocks->all, count));
    MS_SORT(&mi->pages, ms_range_compare);
    MS_EACH (segment, &mi->segments) {
        for (; next < mi->pages.count && mi->pages.items[next].range.start < segment->end; next++) {
            MS_TRY(ms_work_poll(mi->work));
            MS_TRY(add_page_blocks(mi->blocks, &mi->pages.items[next]));
        }
        MS_TRY(ms_blocks_add_segment(mi->blocks, *segment));
    }
    return NULL;
}
