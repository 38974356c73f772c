/*
 * Which buffer of the good launch is which of the bad one. A buffer is its allocation. While both
 * programs have allocated the same sizes in the same order, that order tells. Otherwise two
 * allocations are partners from the first launch that has them as the same parameter.
 *
 * OpenMP allocates in the order of a map clause, which means nothing. There, and in runs that were
 * seen to allocate in different orders, it counts only where the contents bear it out.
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
    BY_NAME_AND_INPUT,
    BY_ORDER_AND_INPUT,
    BY_NAME,
    BY_PLACE,
    WAY_COUNT,
} way;

static bool has_partner(const ms_call_pair *pair, int side, const ms_object *buffer)
{
    const ms_reference_progress *progress = &pair->reference->progress;
    return buffer->allocation < progress->partners[side].count &&
           progress->partners[side].items[buffer->allocation];
}

/* 0 if it has none yet. */
static uint32_t partner_of(const ms_call_pair *pair, int side, const ms_object *buffer)
{
    const ms_reference_progress *progress = &pair->reference->progress;
    uint32_t allocation = buffer->allocation;
    if (has_partner(pair, side, buffer))
        return progress->partners[side].items[allocation];
    bool order_tells = pair->good->id.allocations == pair->bad->id.allocations &&
                       !progress->is_reordered && !pair->reference->view->pairs_by_name &&
                       !ms_starts_with(buffer->space, "openmp");
    return order_tells && !has_partner(pair, !side, buffer) ? allocation : 0;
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

static bool is_namesake(const ms_object *good, const ms_object *bad)
{
    return good->name && bad->name ? strcmp(good->name, bad->name) == 0 : good->name == bad->name;
}

/* Whether a new buffer holds what its namesake does, and not what the one with its number does. */
static bool shows_reordering(const ms_call_pair *pair, const ms_buffer_pair *buffer)
{
    const ms_objects *goods = &pair->good->after->objects;
    const ms_object *bad = buffer->bad;
    bool name_fits = false, number_misfits = false;
    if (!bad->allocation || bad->is_uninitialised || has_partner(pair, BAD, bad))
        return false;
    for (size_t i = 0; i < goods->count; i++) {
        const ms_object *good = &goods->items[i];
        if (!good->allocation || has_partner(pair, GOOD, good))
            continue;
        bool fits = ms_digests_agree(pair->good->digests[i].before, buffer->bad_digests.before);
        name_fits |= fits && is_namesake(good, bad);
        number_misfits |= !fits && good->allocation == bad->allocation;
    }
    return name_fits && number_misfits;
}

static bool goes_with(const ms_call_pair *pair, way how, size_t good_index,
                      const ms_buffer_pair *buffer)
{
    const ms_object *good = &pair->good->after->objects.items[good_index], *bad = buffer->bad;
    bool are_numbered = bad->allocation && good->allocation;
    bool is_allocation = are_numbered && partner_of(pair, BAD, bad) == good->allocation;
    bool is_name = is_namesake(good, bad);
    bool is_input =
        (good->is_uninitialised && bad->is_uninitialised) ||
        ms_digests_agree(pair->good->digests[good_index].before, buffer->bad_digests.before);
    const bool ways[] = {[BY_ALLOCATION_AND_NAME] = is_allocation && is_name,
                         [BY_ALLOCATION] = is_allocation,
                         [BY_NAME_AND_INPUT] = is_name && is_input,
                         [BY_ORDER_AND_INPUT] =
                             are_numbered && good->allocation == bad->allocation && is_input &&
                             !bad->is_uninitialised && !pair->reference->view->pairs_by_name &&
                             pair->good->id.allocations == pair->bad->id.allocations,
                         [BY_NAME] = is_name,
                         [BY_PLACE] = true};
    return ways[how];
}

static ms_error *join(const ms_call_pair *pair, ms_buffer_pair *buffer, size_t good_index)
{
    buffer->good = &pair->good->after->objects.items[good_index];
    buffer->good_digests = pair->good->digests[good_index];
    uint32_t good = buffer->good->allocation, bad = buffer->bad->allocation;
    if (!good || !bad)
        return NULL;
    buffer->is_new = !has_partner(pair, BAD, buffer->bad);
    uint32_t expected = partner_of(pair, BAD, buffer->bad);
    buffer->is_other = expected ? expected != good : partner_of(pair, GOOD, buffer->good) != 0;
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
            if (is_taken[i] || !goes_with(pair, how, i, buffer))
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
    MS_EACH (buffer, out)
        pair->reference->progress.is_reordered |= shows_reordering(pair, buffer);
    for (way how = 0; how < WAY_COUNT; how++)
        MS_TRY(join_all(pair, how, out, is_taken));
    for (size_t i = 0; i < goods->count; i++)
        if (!is_taken[i])
            MS_TRY(MS_APPEND(out, (ms_buffer_pair){.good = &goods->items[i]}));
    return NULL;
}
