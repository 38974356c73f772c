/* Reads the extents from the tree, checks each against its record, and cuts them into blocks. */
#include "core/alloc/jemalloc/internal.h"

enum {
    RECORD_ADDRESS = 8,
    RECORD_SIZE = 16,
    RECORD_BITMAP = 64, /* a set bit is a free block */
    BITMAP_WORDS = 8,
    SLAB_BIT = 1 << 12,
    SMALLEST_LARGE = 16 << 10,
    BASE_ALIGNMENT = 2 << 20,
    SAMPLE = 32, /* extents in use, by which a build is judged */
};

#define ADDRESS_LIMIT (UINT64_C(1) << 48)

typedef enum {
    STATE_ACTIVE,
    STATE_DIRTY,
    STATE_MUZZY,
    STATE_RETAINED,
} extent_state;

static unsigned state_of(const ms_je_extent *extent)
{
    return extent->build.version == MS_JE_5_2 ? extent->bits >> 16 & 3 : extent->bits >> 17 & 7;
}

/* The size class, and above it the number of free blocks. */
static uint64_t upper_bits(const ms_je_extent *extent)
{
    return extent->bits >> (extent->build.version == MS_JE_5_2 ? 18 : 20);
}

static uint64_t block_size(const ms_je_extent *extent)
{
    return ms_je_class_size(extent->build.quantum, upper_bits(extent) & 0xff);
}

static bool is_slab(const ms_je_extent *extent)
{
    return state_of(extent) == STATE_ACTIVE && extent->bits & SLAB_BIT;
}

size_t ms_je_count_blocks(const ms_je_extent *extent)
{
    return is_slab(extent) ? ms_range_size(extent->range) / block_size(extent) : 1;
}

static uint64_t leaf_entry(const ms_memory *memory, uint64_t root, uint64_t address)
{
    uint64_t leaf = ms_word_at(memory, root + 8 * (address >> MS_JE_LEAF_SHIFT));
    return leaf ? ms_word_at(memory, leaf + address / MS_JE_PAGE * 8 % MS_JE_NODE_SIZE) : 0;
}

static uint64_t record_of(uint64_t entry)
{
    return ms_align_down(entry % ADDRESS_LIMIT, 64);
}

/* Whether an extent starts on this page, and the tree has its last page too. */
static bool read_extent(const ms_memory *memory, const ms_je_copy *copy, uint64_t page,
                        uint64_t entry, ms_je_extent *out)
{
    uint64_t record = record_of(entry), first = ms_word_at(memory, record + RECORD_ADDRESS);
    uint64_t size = ms_align_down(ms_word_at(memory, record + RECORD_SIZE), MS_JE_PAGE);
    *out = (ms_je_extent){
        {page, page + size}, record,     ms_word_at(memory, record), first, (uint16_t)(entry >> 48),
        entry & 1,           copy->build};
    return ms_align_down(first, MS_JE_PAGE) == page && size && size < ADDRESS_LIMIT - page &&
           (size == MS_JE_PAGE ||
            record_of(leaf_entry(memory, copy->root, page + size - MS_JE_PAGE)) == record);
}

/* A slab has the fewest pages that its blocks fill exactly, and counts the free ones. */
static bool is_sound_slab(const ms_memory *memory, const ms_je_extent *extent)
{
    uint64_t size = block_size(extent), power = ms_min(size & -size, MS_JE_PAGE), free_count = 0;
    if (size >= SMALLEST_LARGE || extent->first != extent->range.start ||
        ms_range_size(extent->range) != size / power * MS_JE_PAGE)
        return false;
    size_t count = ms_je_count_blocks(extent);
    for (size_t i = 0; i < count; i += 64)
        free_count += (uint64_t)__builtin_popcountll(
            ms_word_at(memory, extent->record + RECORD_BITMAP + i / 8));
    return free_count <= count && free_count == (upper_bits(extent) >> 8 & 0x3ff);
}

static bool is_sound(const ms_memory *memory, const ms_je_extent *extent)
{
    if (state_of(extent) != STATE_ACTIVE)
        return state_of(extent) <= STATE_RETAINED;
    uint64_t size = block_size(extent);
    if (!size || extent->leaf_class != (upper_bits(extent) & 0xff) ||
        extent->is_leaf_slab != is_slab(extent))
        return false;
    if (is_slab(extent))
        return is_sound_slab(memory, extent);
    /* The profiler gives a small block that it samples the room of a large one. */
    uint64_t spare = ms_range_size(extent->range) - ms_max(size, SMALLEST_LARGE);
    return spare == MS_JE_PAGE || (!spare && extent->first == extent->range.start);
}

typedef enum {
    LEAF_ENDS,
    EXTENT_SOUND,
    EXTENT_UNSOUND,
} finding;

/* The next extent that starts in `pages`, which lie under one leaf and move past it. */
static finding next_extent(const ms_memory *memory, const ms_je_copy *copy, ms_range *pages,
                           ms_je_extent *out)
{
    uint64_t leaf = ms_word_at(memory, copy->root + 8 * (pages->start >> MS_JE_LEAF_SHIFT));
    while (pages->start < pages->end) {
        uint64_t at = leaf + pages->start / MS_JE_PAGE * 8 % MS_JE_NODE_SIZE;
        uint64_t entry = ms_word_at(memory, at), page = pages->start;
        if (!entry) {
            ms_range rest = {at + 8, leaf + MS_JE_NODE_SIZE};
            pages->start += (ms_next_nonzero_word(memory, rest) - at) / 8 * MS_JE_PAGE;
            continue;
        }
        pages->start += MS_JE_PAGE;
        if (!record_of(entry))
            continue;
        if (!read_extent(memory, copy, page, entry, out)) {
            /* The end of an extent that starts under another leaf is no fault. */
            if (out->first < page && page - out->first < ms_range_size(out->range))
                continue;
            return EXTENT_UNSOUND;
        }
        pages->start = out->range.end;
        return is_sound(memory, out) ? EXTENT_SOUND : EXTENT_UNSOUND;
    }
    return LEAF_ENDS;
}

static ms_range pages_under(uint64_t leaf_number)
{
    return (ms_range){leaf_number << MS_JE_LEAF_SHIFT, (leaf_number + 1) << MS_JE_LEAF_SHIFT};
}

/* A thread that is stopped at work may leave an extent or two half made. */
static bool are_enough(size_t sound, size_t unsound)
{
    return sound && unsound <= sound / 4;
}

bool ms_je_leaf_fits(const ms_memory *memory, const ms_je_copy *copy, uint64_t address)
{
    ms_range pages = pages_under(address >> MS_JE_LEAF_SHIFT);
    size_t sound = 0, unsound = 0;
    ms_je_extent extent;
    for (finding found;
         sound + unsound < SAMPLE && (found = next_extent(memory, copy, &pages, &extent));) {
        unsound += found == EXTENT_UNSOUND;
        /* The two smallest classes are the same in every build. */
        sound +=
            found == EXTENT_SOUND && state_of(&extent) == STATE_ACTIVE && extent.leaf_class > 1;
    }
    return are_enough(sound, unsound);
}

static bool is_all_there(const ms_memory *memory, ms_range range)
{
    for (size_t i = MS_SEEK(&memory->extents, range.start); i < memory->extents.count; i++) {
        const ms_extent *extent = &memory->extents.items[i];
        if (extent->range.start > range.start || extent->state == MS_EXTENT_UNREADABLE)
            break;
        range.start = extent->range.end;
        if (range.start >= range.end)
            return true;
    }
    return false;
}

ms_error *ms_je_find_extents(const ms_memory *memory, const ms_je_copy *copy, ms_work *work,
                             ms_je_extents *out, bool *is_all)
{
    size_t before = out->count, unsound = 0;
    ms_range root = {copy->root, copy->root + MS_JE_NODE_SIZE};
    MS_AUTO(ms_array_free) ms_ranges leaves = {0};
    *is_all = is_all_there(memory, root);
    for (; (root.start = ms_next_nonzero_word(memory, root)) < root.end; root.start += 8) {
        MS_TRY(ms_work_poll(work));
        uint64_t start = ms_word_at(memory, root.start);
        ms_range leaf = {start, start + MS_JE_NODE_SIZE};
        if (start >= ADDRESS_LIMIT || ms_ranges_overlap(&leaves, leaf) ||
            !is_all_there(memory, leaf)) {
            *is_all = false;
            continue;
        }
        MS_TRY(ms_ranges_add(&leaves, leaf));
        ms_range pages = pages_under((root.start - copy->root) / 8);
        ms_je_extent extent;
        for (finding found; (found = next_extent(memory, copy, &pages, &extent));) {
            MS_TRY(ms_work_poll(work));
            if (found == EXTENT_SOUND)
                MS_TRY(MS_APPEND(out, extent));
            unsound += found == EXTENT_UNSOUND;
        }
    }
    if (!are_enough(out->count - before, unsound))
        out->count = before;
    *is_all &= !unsound;
    return NULL;
}

ms_error *ms_je_add_blocks(ms_blocks *own, const ms_je_extent *extent)
{
    ms_block block = {extent->range, .traits = extent->build.quantum};
    if (state_of(extent) != STATE_ACTIVE) {
        block.state = MS_BLOCK_FREE;
        block.list = state_of(extent) == STATE_DIRTY ? MS_JE_DIRTY : MS_JE_PURGED;
        return MS_APPEND(&own->all, block);
    }
    uint64_t size = block_size(extent), bitmap[BITMAP_WORDS] = {0};
    size_t count = ms_je_count_blocks(extent);
    for (size_t i = 0; is_slab(extent) && i < count; i += 64)
        bitmap[i / 64] = ms_word_at(&own->snapshot->host, extent->record + RECORD_BITMAP + i / 8);
    MS_TRY(MS_RESERVE(&own->all, own->all.count + count));
    ms_block *next = own->all.items + own->all.count;
    block.range.end = extent->first;
    for (size_t i = 0; i < count; i++) {
        bool is_free = bitmap[i / 64] >> i % 64 & 1;
        block.range = (ms_range){block.range.end, block.range.end + size};
        block.state = is_free ? MS_BLOCK_FREE : MS_BLOCK_USED;
        block.list = is_free ? MS_JE_IN_SLAB : MS_JE_NO_LIST;
        next[i] = block;
    }
    own->all.count += count;
    return NULL;
}

/* A piece of base memory starts with its size, a link, and a record of its unused end. */
static uint64_t base_size(const ms_memory *memory, uint64_t start)
{
    uint64_t size = ms_word_at(memory, start), record = start + 16;
    uint64_t unused = ms_word_at(memory, record + RECORD_ADDRESS);
    bool is_header = size % BASE_ALIGNMENT == 0 && size < ADDRESS_LIMIT && unused > record &&
                     unused - start <= size &&
                     unused + ms_word_at(memory, record + RECORD_SIZE) == start + size &&
                     ms_word_at(memory, start + 8) % BASE_ALIGNMENT == 0;
    return is_header ? size : 0;
}

ms_error *ms_je_find_base(const ms_snapshot *snapshot, const ms_je_extents *extents, ms_work *work,
                          ms_ranges *out)
{
    const ms_memory *memory = &snapshot->host;
    uint64_t at = 0;
    MS_EACH (held, &memory->extents) {
        if (held->state == MS_EXTENT_ZERO || held->state == MS_EXTENT_UNREADABLE ||
            held->range.end > ADDRESS_LIMIT)
            continue;
        at = ms_max(at, ms_align_down(held->range.start + BASE_ALIGNMENT - 1, BASE_ALIGNMENT));
        for (uint64_t size; at < held->range.end; at += ms_max(size, BASE_ALIGNMENT)) {
            MS_TRY(ms_work_poll(work));
            size_t next = MS_SEEK(extents, at);
            uint64_t limit = next < extents->count ? extents->items[next].range.start : UINT64_MAX;
            size = at < limit ? base_size(memory, at) : 0;
            if (size && at + size <= limit && is_all_there(memory, (ms_range){at, at + size}))
                MS_TRY(ms_ranges_add(out, (ms_range){at, at + size}));
            else
                size = 0;
        }
    }
    return NULL;
}
