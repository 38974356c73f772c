/*
 * Finds the block in each slot. Its header is at the start of the slot, or else a magic word and a
 * pointer to it are. Code that is not instrumented can overwrite those, but hardly the shadow, so
 * each is checked against the other.
 */
#include "core/alloc/asan/internal.h"

#define MAGIC UINT64_C(0xcc6e96b9cc6e96b9)

enum {
    /* A header's first byte. */
    STATE_AVAILABLE = 0,
    STATE_USED = 2,
    STATE_QUARANTINED = 3,
    BY_MALLOC = 1,
    CHECKED_SIZE = 8, /* of a header; the rest is who allocated the block */
    /* Values of the shadow. */
    REDZONE = 0xfa,
    FREED = 0xfd,
};

typedef struct {
    uint64_t address, size;
    unsigned state, origin; /* malloc, new or new[]; 0 if there never was a block */
} header;

static header decode(ms_platform platform, uint64_t address, const uint8_t *bytes)
{
    return (header){address,
                    ms_decode_unsigned(platform, bytes + 2, 2) << 32 |
                        ms_decode_unsigned(platform, bytes + 4, 4),
                    bytes[0], (unsigned)ms_decode_bits(platform, bytes + 1, 0, 2)};
}

uint64_t ms_asan_used_size(ms_platform platform, const uint8_t *bytes)
{
    header found = decode(platform, 0, bytes);
    return found.state == STATE_USED && found.origin ? found.size : 0;
}

/* When a block leaves the quarantine, the magic word is cleared, but the pointer stays. */
static header find_header(const ms_asan *asan, ms_range slot, const uint8_t *first)
{
    ms_platform platform = asan->memory->platform;
    uint64_t magic = ms_decode_unsigned(platform, first, 8);
    uint64_t address = ms_decode_unsigned(platform, first + 8, 8);
    uint8_t bytes[CHECKED_SIZE];
    if ((magic == MAGIC || !magic) && address > slot.start && address < slot.end - MS_ASAN_HEADER &&
        ms_memory_read(asan->memory, address, bytes, sizeof bytes))
        return decode(platform, address, bytes);
    return decode(platform, slot.start, first);
}

/* The first granule from `at` on that is a redzone, or that is none; or `end`. */
static uint64_t find_granule(const ms_asan *asan, uint64_t at, uint64_t end, bool is_redzone)
{
    while (at < end) {
        size_t size;
        const uint8_t *shadow =
            ms_memory_peek(asan->memory, asan->shadow_offset + at / MS_ASAN_GRANULE, &size);
        if (!shadow)
            return end;
        for (size_t i = 0; i < size && at < end; i++, at += MS_ASAN_GRANULE)
            if ((shadow[i] == REDZONE) == is_redzone)
                return at;
    }
    return end;
}

/*
 * The block in use that the shadow shows in the slot, or an empty range. For swapcontext the
 * runtime clears whole pages of shadow, so what ends with a page proves nothing.
 */
static ms_range measure(const ms_asan *asan, ms_range slot)
{
    if (ms_asan_shadow(asan, slot.start) != REDZONE)
        return (ms_range){0};
    uint64_t start = find_granule(asan, slot.start, slot.end, false);
    uint64_t end = find_granule(asan, start, slot.end, true);
    int last = ms_asan_shadow(asan, end - 1);
    if (start == end || last < 0 || last == FREED || ms_asan_shadow(asan, end) != REDZONE ||
        end % MS_PAGE_SIZE == 0)
        return (ms_range){0};
    return (ms_range){start, last && last < MS_ASAN_GRANULE ? end - MS_ASAN_GRANULE + (unsigned)last
                                                            : end};
}

/* Whether a used block ends in the granule where the shadow's does, if that shows one. */
static bool agrees_with_shadow(const ms_asan *asan, ms_range slot, ms_range block)
{
    uint64_t end = ms_align_down(block.end + MS_ASAN_GRANULE - 1, MS_ASAN_GRANULE);
    if (ms_asan_shadow(asan, block.end - 1) != REDZONE && ms_asan_shadow(asan, end) == REDZONE)
        return true;
    ms_range shown = measure(asan, slot);
    return !shown.end || (shown.end > end - MS_ASAN_GRANULE && shown.end <= end);
}

static ms_error *add_damaged(const ms_asan *asan, const ms_asan_region *region, ms_range slot,
                             uint64_t wrong, ms_blocks *own)
{
    ms_range shown = measure(asan, slot);
    uint64_t start = shown.end ? shown.start : wrong + MS_ASAN_HEADER;
    MS_TRY(MS_APPEND(&own->damage,
                     (ms_damage){{wrong, wrong + CHECKED_SIZE}, start, MS_DAMAGE_HEADER}));
    if (shown.end)
        return MS_APPEND(&own->all, (ms_block){shown, .has_own_mapping = region->is_large});
    return ms_ranges_add(&own->unknown, (ms_range){start, slot.end});
}

static ms_error *add_never_used(ms_range slot, ms_blocks *own)
{
    ms_block *last = own->all.count ? &own->all.items[own->all.count - 1] : NULL;
    if (!last || last->list != MS_ASAN_NEVER_USED || last->range.end != slot.start)
        return MS_APPEND(&own->all, (ms_block){slot, MS_BLOCK_FREE, MS_ASAN_NEVER_USED});
    last->range.end = slot.end;
    return NULL;
}

static ms_error *add_slot(const ms_asan *asan, const ms_asan_region *region, ms_range slot,
                          ms_blocks *own)
{
    uint8_t first[MS_ASAN_HEADER];
    if (!ms_memory_read(asan->memory, slot.start, first, sizeof first))
        return ms_ranges_add(&own->unknown, slot);
    header found = find_header(asan, slot, first);
    uint64_t start = found.address + MS_ASAN_HEADER;
    bool fits = found.origin && found.size && found.size <= slot.end - start;
    ms_block block = {{start, start + found.size},
                      MS_BLOCK_FREE,
                      .traits = found.origin == BY_MALLOC ? MS_ASAN_FROM_MALLOC : 0,
                      .has_own_mapping = region->is_large};
    if (found.state == STATE_USED && fits && agrees_with_shadow(asan, slot, block.range)) {
        block.state = MS_BLOCK_USED;
    } else if (found.state == STATE_QUARANTINED && fits) {
        block.list = MS_ASAN_QUARANTINED;
    } else if (found.state != STATE_AVAILABLE || measure(asan, slot).end) {
        return add_damaged(asan, region, slot, found.address, own);
    } else if (fits) {
        block.list = MS_ASAN_AVAILABLE;
    } else {
        /* The quarantine keeps its own list in slots, with no header. */
        return memcmp(first, ms_zeros, sizeof first) == 0 ? add_never_used(slot, own) : NULL;
    }
    return MS_APPEND(&own->all, block);
}

ms_error *ms_asan_walk(const ms_asan *asan, const ms_asan_region *region, ms_blocks *own,
                       ms_work *work)
{
    for (uint64_t at = region->slots.start; at < region->slots.end; at += region->slot_size) {
        if (at % MS_PAGE_SIZE < region->slot_size)
            MS_TRY(ms_work_poll(work));
        MS_TRY(add_slot(asan, region, (ms_range){at, at + region->slot_size}, own));
    }
    return ms_blocks_add_segment(own, region->range);
}
