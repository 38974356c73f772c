/* Finds the regions of slots and the large blocks, and checks them against the runtime's counts. */
#include "core/alloc/asan/internal.h"

#define USUAL_SPACE (UINT64_C(1) << 42)

enum {
    REGIONS = 64,
    LARGEST_SLOT = 128 << 10,
    /* A record of each region follows the space. */
    RECORD_SIZE = 128,
    RECORDS_SIZE = REGIONS * RECORD_SIZE,
    CARVED = 32, /* in a record: the bytes that have been made into slots */
    MAPPED = 48,
    MAPPING_STEP = 64 << 10,
    /* The words of the allocator of large blocks, whose array has a reserved range. */
    PAGE_WORD = 0,
    ARRAY_WORD,
    RESERVED_START_WORD,
    RESERVED_SIZE_WORD,
    CAPACITY_WORD = 6,
    COUNT_WORD,
    LARGE_LIMIT = 1 << 20,
};

/* Steps of 16 up to 256, and then four steps to each power of two. */
static uint64_t slot_size(uint64_t region)
{
    if (region <= 16)
        return 16 * region;
    uint64_t power = UINT64_C(256) << (region - 16) / 4;
    return power + power / 4 * (region % 4);
}

/* A region is made into slots as soon as it is mapped. False if the record is wrong. */
static bool read_region(const ms_asan *asan, ms_range space, uint64_t index, bool is_busy,
                        ms_asan_region *out)
{
    uint64_t room = ms_range_size(space) / REGIONS, start = space.start + index * room;
    uint64_t record = space.end + index * RECORD_SIZE, size = slot_size(index), carved, mapped;
    if (!ms_memory_read_pointer(asan->memory, record + CARVED, &carved) ||
        !ms_memory_read_pointer(asan->memory, record + MAPPED, &mapped))
        return false;
    *out = (ms_asan_region){{start, start + mapped}, {start, start + carved}, size};
    if (!mapped)
        return !carved;
    const ms_mapping *mapping = MS_FIND(&asan->snapshot->mappings, start);
    return size && size <= LARGEST_SLOT && mapped < room && mapped % MAPPING_STEP == 0 &&
           carved <= mapped && carved % size == 0 && (is_busy || mapped - carved < size) &&
           mapping && mapping->flags & MS_WRITABLE &&
           MS_FIND(&asan->snapshot->mappings, start + mapped - 1) &&
           MS_FIND(&asan->memory->extents, start + mapped - 1);
}

/* Adds the regions that are in use, if all of the records make sense. */
static ms_error *try_space(const ms_asan *asan, ms_range space, bool is_busy, bool *fits,
                           ms_asan_regions *out)
{
    *fits = space.start < space.end && space.end < UINT64_MAX - RECORDS_SIZE;
    for (uint64_t i = 0; *fits && i < REGIONS; i++) {
        ms_asan_region region;
        *fits = read_region(asan, space, i, is_busy, &region);
        if (*fits && ms_range_size(region.range))
            MS_TRY(MS_APPEND(out, region));
    }
    if (!*fits)
        out->count = 0;
    return NULL;
}

/* The allocator's variable starts with the range that it has reserved. Without that variable, the
 * records are at the start of some mapping. `space` stays empty if there is none. */
static ms_error *find_space(const ms_asan *asan, bool is_busy, ms_range *space,
                            ms_asan_regions *out)
{
    uint64_t start = ms_word_at(asan->memory, asan->allocator.start);
    uint64_t size = ms_word_at(asan->memory, asan->allocator.start + asan->word) - RECORDS_SIZE;
    bool fits = false;
    *space = (ms_range){start, start + size};
    if (start && size >= USUAL_SPACE / REGIONS && !(size & (size - 1)))
        MS_TRY(try_space(asan, *space, is_busy, &fits, out));
    MS_EACH (mapping, &asan->snapshot->mappings) {
        if (fits || !(mapping->flags & MS_WRITABLE) || !ms_mapping_is_anonymous(mapping))
            continue;
        *space = (ms_range){mapping->range.start - USUAL_SPACE, mapping->range.start};
        MS_TRY(try_space(asan, *space, is_busy, &fits, out));
        fits = out->count;
    }
    if (!fits)
        *space = (ms_range){0};
    return NULL;
}

static uint64_t word_of(const ms_asan *asan, uint64_t address, uint64_t index)
{
    return ms_word_at(asan->memory, address + index * asan->word);
}

static uint64_t find_large_allocator(const ms_asan *asan)
{
    for (ms_range rest = asan->allocator;
         (rest.start = ms_next_nonzero_word(asan->memory, rest)) < rest.end;
         rest.start += asan->word) {
        uint64_t at = rest.start, page = word_of(asan, at, PAGE_WORD);
        if (word_of(asan, at, RESERVED_SIZE_WORD) == LARGE_LIMIT * asan->word &&
            page >= MS_PAGE_SIZE && !(page & (page - 1)) &&
            word_of(asan, at, ARRAY_WORD) == word_of(asan, at, RESERVED_START_WORD) &&
            word_of(asan, at, COUNT_WORD) <= word_of(asan, at, CAPACITY_WORD) &&
            word_of(asan, at, CAPACITY_WORD) <= LARGE_LIMIT)
            return at;
    }
    return 0;
}

/* A page before the slot has its mapping's start and size, its own size, and its index. */
static bool read_large(const ms_asan *asan, uint64_t header, uint64_t index, uint64_t page,
                       ms_asan_region *out)
{
    uint64_t start = word_of(asan, header, 0), end = start + word_of(asan, header, 1);
    uint64_t slot = header + page;
    *out = (ms_asan_region){{start, end}, {slot, end}, end - slot, .is_large = true};
    return start && (start | end | header) % page == 0 && start <= header && header < slot &&
           slot < end && word_of(asan, header, 2) <= end - slot &&
           word_of(asan, header, 3) == index && MS_FIND(&asan->snapshot->mappings, end - 1);
}

static ms_error *add_large(const ms_asan *asan, ms_blocks *own, ms_work *work, bool *is_all,
                           ms_asan_regions *out)
{
    uint64_t allocator = find_large_allocator(asan);
    *is_all = allocator;
    if (!allocator)
        return NULL;
    uint64_t array = word_of(asan, allocator, ARRAY_WORD);
    if (array < UINT64_MAX - LARGE_LIMIT * asan->word)
        MS_TRY(ms_ranges_add(&own->state, (ms_range){array, array + LARGE_LIMIT * asan->word}));
    for (uint64_t i = 0, count = word_of(asan, allocator, COUNT_WORD); i < count; i++) {
        MS_TRY(ms_work_poll(work));
        ms_asan_region region;
        if (read_large(asan, word_of(asan, array, i), i, word_of(asan, allocator, PAGE_WORD),
                       &region))
            MS_TRY(MS_APPEND(out, region));
        else
            *is_all = false;
    }
    return NULL;
}

ms_error *ms_asan_find_regions(const ms_asan *asan, ms_blocks *own, ms_work *work,
                               ms_asan_regions *out)
{
    ms_range space = {0};
    if (asan->word == 8)
        MS_TRY(find_space(asan, own->is_busy, &space, out));
    if (!space.end)
        return NULL;
    /* Behind each region's slots is an array of the free ones. */
    MS_AUTO(ms_array_free) ms_ranges rest = {0}, slots = {0};
    MS_EACH (region, out)
        MS_TRY(ms_ranges_add(&slots, region->range));
    MS_TRY(ms_ranges_add(&rest, (ms_range){space.start, space.end + RECORDS_SIZE}));
    MS_TRY(ms_ranges_subtract(&rest, &slots));
    MS_TRY(ms_ranges_unite(&own->state, &rest));
    /* The records count as a region with no slots, so that even an unused malloc has a segment. */
    MS_TRY(MS_APPEND(out, (ms_asan_region){{space.end, space.end + RECORDS_SIZE}, .slot_size = 1}));

    bool is_all;
    MS_TRY(add_large(asan, own, work, &is_all, out));
    size_t count = out->count;
    MS_SORT(out, ms_range_compare);
    MS_DROP_OVERLAPS(out);
    own->complete = (unsigned)(is_all && out->count == count) << own->reader;
    return NULL;
}
