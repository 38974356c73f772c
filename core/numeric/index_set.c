#include "core/numeric/index_set.h"

#include <xxhash.h>

#include "core/base/hash.h"
#include "core/delta/mask.h"

enum {
    BLOCK_BYTES = MS_INDEX_BLOCK / 8,
    BLOCK_LIMIT = 16384, /* 9 MiB: any set of 64M indexes, and any regular one */
};

typedef struct ms_index_block {
    uint64_t bits[MS_INDEX_WORDS];
    UT_hash_handle hh;
} block;

static const uint64_t no_bits[MS_INDEX_WORDS];

void ms_index_set_free(ms_index_set *set)
{
    block *next = set->blocks;
    HASH_CLEAR(hh, set->blocks);
    for (block *b; (b = next); free(b))
        next = b->hh.next;
    ms_array_free(&set->spans);
}

/* Leaves `out` alone if there is no room for another block. */
static ms_error *intern(ms_index_set *set, const uint64_t *bits, const uint64_t **out)
{
    unsigned hash = (unsigned)XXH3_64bits(bits, BLOCK_BYTES);
    block *found;
    HASH_FIND_BYHASHVALUE(hh, set->blocks, bits, BLOCK_BYTES, hash, found);
    if (!found) {
        if (HASH_COUNT(set->blocks) == BLOCK_LIMIT)
            return NULL;
        if (!(found = malloc(sizeof *found)))
            return &ms_no_memory;
        memcpy(found->bits, bits, BLOCK_BYTES);
        HASH_ADD_BYHASHVALUE(hh, set->blocks, bits, BLOCK_BYTES, hash, found);
        if (ms_hash_check(&found->hh)) {
            free(found);
            return &ms_no_memory;
        }
    }
    *out = found->bits;
    return NULL;
}

static void widen_bounds(ms_index_set *set, uint64_t start, const uint64_t *bits)
{
    size_t last = MS_INDEX_WORDS - 1;
    while (!bits[last])
        last--;
    uint64_t first = start + ms_mask_find(bits, 0, MS_INDEX_BLOCK, true);
    uint64_t end = start + last * 64 + 64 - (uint64_t)__builtin_clzll(bits[last]);
    set->bounds.start = set->count ? ms_min(set->bounds.start, first) : first;
    set->bounds.end = ms_max(set->bounds.end, end);
}

ms_error *ms_index_set_add(ms_index_set *set, uint64_t start, const uint64_t bits[MS_INDEX_WORDS],
                           uint64_t count)
{
    if (!count)
        return NULL;
    widen_bounds(set, start, bits);
    set->count += count;
    if (set->overflowed)
        return NULL;

    size_t index = MS_SEEK(&set->spans, start);
    ms_index_span *before = index ? &set->spans.items[index - 1] : NULL;
    if (before && before->range.end == start && memcmp(before->bits, bits, BLOCK_BYTES) == 0) {
        before->range.end += MS_INDEX_BLOCK;
        return NULL;
    }
    ms_index_span span = {{start, start + MS_INDEX_BLOCK}};
    MS_TRY(intern(set, bits, &span.bits));
    if (!span.bits) {
        set->overflowed = true;
        ms_index_set_free(set);
        return NULL;
    }
    MS_TRY(MS_RESERVE(&set->spans, set->spans.count + 1));
    ms_index_span *place = set->spans.items + index;
    memmove(place + 1, place, (set->spans.count++ - index) * sizeof span);
    *place = span;
    return NULL;
}

/* The block that repeats from `at` on. Lowers `length` to where it stops repeating. */
static const uint64_t *block_at(const ms_index_set *set, uint64_t at, uint64_t *length)
{
    size_t index = MS_SEEK(&set->spans, at);
    if (index == set->spans.count)
        return no_bits;
    const ms_index_span *span = &set->spans.items[index];
    bool inside = span->range.start <= at;
    *length = ms_min(*length, (inside ? span->range.end : span->range.start) - at);
    return inside ? span->bits : no_bits;
}

/* Returns the 64 bits from index `at` on, wrapping around at the end of the block. */
static uint64_t word_at(const uint64_t *bits, uint64_t at)
{
    return bits[at / 64 % MS_INDEX_WORDS] >> (at % 64) | bits[(at / 64 + 1) % MS_INDEX_WORDS]
                                                             << 1 << (63 - at % 64);
}

/*
 * Returns for how many bits `x` from `a` on equals `y` from `b` on. Both blocks repeat, so if they
 * agree for the length of one block, they agree for all of `length`.
 */
static uint64_t matching_length(const uint64_t *x, uint64_t a, const uint64_t *y, uint64_t b,
                                uint64_t invert, uint64_t length)
{
    for (uint64_t i = 0; i < ms_min(length, MS_INDEX_BLOCK); i += 64) {
        uint64_t different = word_at(x, a + i) ^ word_at(y, b + i) ^ invert;
        if (different)
            return ms_min(length, i + (uint64_t)__builtin_ctzll(different));
    }
    return length;
}

uint64_t ms_index_set_find(const ms_index_set *set, ms_range range, bool member)
{
    while (range.start < range.end) {
        uint64_t length = ms_range_size(range);
        const uint64_t *bits = block_at(set, range.start, &length);
        uint64_t skip =
            matching_length(bits, range.start, no_bits, 0, member ? 0 : UINT64_MAX, length);
        if (skip < length)
            return range.start + skip;
        range.start += length;
    }
    return range.end;
}

uint64_t ms_index_set_match(const ms_index_set *set, uint64_t a, uint64_t b, uint64_t length)
{
    for (uint64_t done = 0; done < length;) {
        uint64_t part = length - done;
        const uint64_t *x = block_at(set, a + done, &part), *y = block_at(set, b + done, &part);
        uint64_t same = matching_length(x, a + done, y, b + done, 0, part);
        if (same < part)
            return done + same;
        done += part;
    }
    return length;
}
