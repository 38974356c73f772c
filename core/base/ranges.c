#include "core/base/ranges.h"

#include <string.h>

#include "core/base/scope.h"

size_t ms_range_seek(const void *records, size_t count, size_t stride, uint64_t address)
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const ms_range *range = (const void *)((const char *)records + middle * stride);
        if (range->end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const void *ms_range_find(const void *records, size_t count, size_t stride, uint64_t address)
{
    size_t index = ms_range_seek(records, count, stride, address);
    if (index == count)
        return NULL;
    const ms_range *range = (const void *)((const char *)records + index * stride);
    return range->start <= address ? range : NULL;
}

const void *ms_range_narrow(const void *records, size_t count, size_t stride, uint64_t address,
                            ms_range *holds)
{
    size_t index = ms_range_seek(records, count, stride, address);
    if (index < count) {
        const ms_range *next = (const void *)((const char *)records + index * stride);
        if (next->start <= address) {
            *holds = ms_range_clip(*holds, *next);
            return next;
        }
        holds->end = ms_min(holds->end, next->start);
    }
    if (index) {
        const ms_range *previous = (const void *)((const char *)records + (index - 1) * stride);
        holds->start = ms_max(holds->start, previous->end);
    }
    return NULL;
}

int ms_range_compare(const void *a, const void *b)
{
    const ms_range *x = a, *y = b;
    return x->start != y->start ? MS_ORDER(x->start, y->start) : MS_ORDER(y->end, x->end);
}

size_t ms_range_drop_overlaps(void *records, size_t count, size_t stride)
{
    size_t kept = 0;
    uint64_t end = 0;
    for (size_t i = 0; i < count; i++) {
        const ms_range *next = (const void *)((const char *)records + i * stride);
        if (next->start < end)
            continue;
        end = next->end;
        memmove((char *)records + kept++ * stride, next, stride);
    }
    return kept;
}

ms_error *ms_ranges_add(ms_ranges *set, ms_range range)
{
    if (range.start >= range.end)
        return NULL;
    if (!set->count || set->items[set->count - 1].end < range.start)
        return MS_APPEND(set, range);

    size_t first = range.start ? MS_SEEK(set, range.start - 1) : 0, last = first;
    for (; last < set->count && set->items[last].start <= range.end; last++) {
        range.start = ms_min(range.start, set->items[last].start);
        range.end = ms_max(range.end, set->items[last].end);
    }
    MS_TRY(MS_RESERVE(set, set->count + 1));
    memmove(set->items + first + 1, set->items + last, (set->count - last) * sizeof range);
    set->items[first] = range;
    set->count = set->count + 1 - (last - first);
    return NULL;
}

/* Returns whether `at` is in the set, and lowers `until` to where that changes. */
static bool step(const ms_ranges *set, size_t *index, uint64_t at, uint64_t *until)
{
    while (*index < set->count && set->items[*index].end <= at)
        ++*index;
    if (*index == set->count)
        return false;
    ms_range range = set->items[*index];
    *until = ms_min(*until, range.start <= at ? range.end : range.start);
    return range.start <= at;
}

/* `keep` is indexed by whether an address is in `set`, then by whether it is in `other`. */
static ms_error *combine(ms_ranges *set, const ms_ranges *other, const bool keep[2][2])
{
    MS_AUTO(ms_array_free) ms_ranges result = {0};
    size_t i = 0, j = 0;
    for (uint64_t at = 0; at < UINT64_MAX;) {
        uint64_t until = UINT64_MAX;
        bool in_set = step(set, &i, at, &until), in_other = step(other, &j, at, &until);
        if (keep[in_set][in_other])
            MS_TRY(ms_ranges_add(&result, (ms_range){at, until}));
        at = until;
    }
    ms_ranges replaced = *set;
    *set = result;
    result = replaced;
    return NULL;
}

ms_error *ms_ranges_unite(ms_ranges *set, const ms_ranges *other)
{
    return combine(set, other, (const bool[2][2]){{false, true}, {true, true}});
}

ms_error *ms_ranges_intersect(ms_ranges *set, const ms_ranges *other)
{
    return combine(set, other, (const bool[2][2]){{false, false}, {false, true}});
}

ms_error *ms_ranges_subtract(ms_ranges *set, const ms_ranges *other)
{
    return combine(set, other, (const bool[2][2]){{false, false}, {true, false}});
}

ms_error *ms_ranges_add_difference(ms_ranges *out, const ms_ranges *a, const ms_ranges *b)
{
    MS_AUTO(ms_array_free) ms_ranges part = {0};
    MS_TRY(ms_ranges_unite(&part, a));
    MS_TRY(ms_ranges_subtract(&part, b));
    return ms_ranges_unite(out, &part);
}

ms_error *ms_ranges_add_common(ms_ranges *out, const ms_ranges *a, const ms_ranges *b)
{
    MS_AUTO(ms_array_free) ms_ranges part = {0};
    MS_TRY(ms_ranges_unite(&part, a));
    MS_TRY(ms_ranges_intersect(&part, b));
    return ms_ranges_unite(out, &part);
}

uint64_t ms_ranges_size(const ms_ranges *set)
{
    uint64_t size = 0;
    MS_EACH (range, set)
        size += ms_range_size(*range);
    return size;
}

uint64_t ms_ranges_common_size(const ms_ranges *set, ms_range range)
{
    uint64_t size = 0;
    for (size_t i = MS_SEEK(set, range.start); i < set->count && set->items[i].start < range.end;
         i++)
        size += ms_range_size(ms_range_clip(set->items[i], range));
    return size;
}

bool ms_ranges_overlap(const ms_ranges *set, ms_range range)
{
    size_t index = MS_SEEK(set, range.start);
    return index < set->count && ms_range_overlaps(set->items[index], range);
}

ms_error *ms_ranges_add_unsorted(ms_ranges *set, ms_ranges *list)
{
    MS_AUTO(ms_array_free) ms_ranges sorted = {0};
    MS_SORT(list, ms_range_compare);
    MS_EACH (range, list)
        MS_TRY(ms_ranges_add(&sorted, *range));
    return sorted.count ? ms_ranges_unite(set, &sorted) : NULL;
}
