/*
 * Which buffer of the good launch is which of the bad one. A buffer is its allocation. While both
 * programs have allocated the same sizes in the same order, that order tells. Otherwise two
 * allocations are partners from the first launch that has them as the same parameter.
 */
#include "core/session/reference/internal.h"

enum {
    GOOD,
    BAD,
    ALLOCATION_LIMIT = 1 << 26,
};

typedef enum {
    BY_ALLOCATION_AND_NAME,
    BY_ALLOCATION,
    BY_NAME,
    BY_PLACE,
    WAY_COUNT,
} way;

/* 0 if it has none yet. */
static uint32_t partner_of(const ms_call_pair *pair, int side, uint32_t allocation)
{
    const ms_reference_progress *progress = &pair->reference->progress;
    if (allocation < progress->partners[side].count && progress->partners[side].items[allocation])
        return progress->partners[side].items[allocation];
    bool is_taken =
        allocation < progress->partners[!side].count && progress->partners[!side].items[allocation];
    return pair->good->id.allocations == pair->bad->id.allocations && !is_taken ? allocation : 0;
}

static ms_error *set_partner(const ms_call_pair *pair, int side, uint32_t own, uint32_t other)
{
    ms_reference_progress *progress = &pair->reference->progress;
    if (own >= ALLOCATION_LIMIT)
        return NULL;
    while (progress->partners[side].count <= own)
        MS_TRY(MS_APPEND(&progress->partners[side], 0));
    progress->partners[side].items[own] = other;
    return NULL;
}

static bool goes_with(const ms_call_pair *pair, way how, const ms_object *good,
                      const ms_object *bad)
{
    bool is_allocation = bad->allocation && good->allocation &&
                         partner_of(pair, BAD, bad->allocation) == good->allocation;
    bool is_name =
        good->name && bad->name ? strcmp(good->name, bad->name) == 0 : good->name == bad->name;
    return how == BY_PLACE ||
           ((how == BY_NAME || is_allocation) && (how == BY_ALLOCATION || is_name));
}

static ms_error *join(const ms_call_pair *pair, ms_buffer_pair *buffer, size_t good_index)
{
    buffer->good = &pair->good->after->objects.items[good_index];
    buffer->good_digests = pair->good->digests[good_index];
    uint32_t good = buffer->good->allocation, bad = buffer->bad->allocation;
    if (!good || !bad)
        return NULL;
    uint32_t expected = partner_of(pair, BAD, bad);
    buffer->is_other = expected ? expected != good : partner_of(pair, GOOD, good) != 0;
    if (buffer->is_other)
        return NULL;
    MS_TRY(set_partner(pair, BAD, bad, good));
    return set_partner(pair, GOOD, good, bad);
}

/* Both runs mostly list their buffers in one order, so the search starts at the first that is free.
 */
static ms_error *join_all(const ms_call_pair *pair, way how, ms_buffer_pairs *buffers,
                          bool *is_taken)
{
    const ms_objects *goods = &pair->good->after->objects;
    size_t first = 0;
    MS_EACH (buffer, buffers) {
        while (first < goods->count && is_taken[first])
            first++;
        for (size_t i = first; i < goods->count && !buffer->good; i++) {
            if (is_taken[i] || !goes_with(pair, how, &goods->items[i], buffer->bad))
                continue;
            is_taken[i] = true;
            MS_TRY(join(pair, buffer, i));
        }
    }
    return NULL;
}

ms_error *ms_pair_buffers(const ms_call_pair *pair, ms_buffer_pairs *out)
{
    const ms_objects *goods = &pair->good->after->objects, *bads = &pair->bad->after->objects;
    MS_AUTO_FREE bool *is_taken = calloc(goods->count + 1, sizeof *is_taken);
    if (!is_taken)
        return &ms_no_memory;
    for (size_t i = 0; i < goods->count; i++)
        is_taken[i] = !goods->items[i].space;
    for (size_t i = 0; i < bads->count; i++)
        if (bads->items[i].space)
            MS_TRY(MS_APPEND(out, (ms_buffer_pair){.bad = &bads->items[i],
                                                   .bad_digests = pair->bad->digests[i]}));
    for (way how = 0; how < WAY_COUNT; how++)
        MS_TRY(join_all(pair, how, out, is_taken));
    for (size_t i = 0; i < goods->count; i++)
        if (!is_taken[i])
            MS_TRY(MS_APPEND(out, (ms_buffer_pair){.good = &goods->items[i]}));
    return NULL;
}
