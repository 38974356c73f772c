/*
 * Address ranges, end excluded, and sets of them. A set is always sorted, with no two ranges that
 * overlap or touch. Start one from `{0}` and free it with ms_array_free.
 */
#pragma once

#include "core/base/array.h"
#include "core/base/number.h"

typedef struct ms_range {
    uint64_t start, end;
} ms_range;

typedef MS_ARRAY(ms_range) ms_ranges;

#define MS_ALL_ADDRESSES ((ms_range){0, UINT64_MAX})

static inline uint64_t ms_range_size(ms_range range)
{
    return range.end - range.start;
}

static inline bool ms_range_has(ms_range range, uint64_t address)
{
    return address >= range.start && address < range.end;
}

static inline bool ms_range_overlaps(ms_range a, ms_range b)
{
    return ms_max(a.start, b.start) < ms_min(a.end, b.end);
}

static inline ms_range ms_range_shift(ms_range range, uint64_t by)
{
    return (ms_range){range.start + by, range.end + by};
}

/* The common part; of size 0 if there is none. */
static inline ms_range ms_range_clip(ms_range a, ms_range b)
{
    uint64_t start = ms_max(a.start, b.start);
    return (ms_range){start, ms_max(start, ms_min(a.end, b.end))};
}

/* Fast when ranges arrive in order. */
ms_error *ms_ranges_add(ms_ranges *set, ms_range range);

/* Adds ranges that are in any order and may overlap, in n log n time. Sorts `list`. */
ms_error *ms_ranges_add_unsorted(ms_ranges *set, ms_ranges *list);

/* Each changes `set` in place, in linear time. */
ms_error *ms_ranges_unite(ms_ranges *set, const ms_ranges *other);
ms_error *ms_ranges_intersect(ms_ranges *set, const ms_ranges *other);
ms_error *ms_ranges_subtract(ms_ranges *set, const ms_ranges *other);

/* Adds `a` less `b` to `out`; and likewise their common part. */
ms_error *ms_ranges_add_difference(ms_ranges *out, const ms_ranges *a, const ms_ranges *b);
ms_error *ms_ranges_add_common(ms_ranges *out, const ms_ranges *a, const ms_ranges *b);

uint64_t ms_ranges_size(const ms_ranges *set);
/* How much of `range` is in the set. */
uint64_t ms_ranges_common_size(const ms_ranges *set, ms_range range);
bool ms_ranges_overlap(const ms_ranges *set, ms_range range);

/*
 * In any MS_ARRAY of sorted, disjoint records that begin with an ms_range: the index of the first
 * that ends after `address`, or the count; and the record that holds `address`, or null.
 */
#define MS_SEEK(array, address)                                                                    \
    ms_range_seek((array)->items, (array)->count, sizeof *(array)->items, (address))
#define MS_FIND(array, address)                                                                    \
    ((__typeof__(*(array)->items) *)ms_range_find((array)->items, (array)->count,                  \
                                                  sizeof *(array)->items, (address)))

size_t ms_range_seek(const void *records, size_t count, size_t stride, uint64_t address);
const void *ms_range_find(const void *records, size_t count, size_t stride, uint64_t address);

/* As MS_FIND, and narrows `*holds` to the range around `address` that has the same answer. */
#define MS_FIND_NARROWING(array, address, holds)                                                   \
    ((__typeof__(*(array)->items) *)ms_range_narrow((array)->items, (array)->count,                \
                                                    sizeof *(array)->items, (address), (holds)))
const void *ms_range_narrow(const void *records, size_t count, size_t stride, uint64_t address,
                            ms_range *holds);

/* For MS_SORT on such records: by start, and the longer one first. */
int ms_range_compare(const void *a, const void *b);

/* In a sorted MS_ARRAY of such records, drops each that overlaps one that was kept before it. */
#define MS_DROP_OVERLAPS(array)                                                                    \
    ((array)->count =                                                                              \
         ms_range_drop_overlaps((array)->items, (array)->count, sizeof *(array)->items))
size_t ms_range_drop_overlaps(void *records, size_t count, size_t stride);
