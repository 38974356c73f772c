/* From the pairs as they were found, which may overlap, to one partner for each byte. */
#include "core/diff/pair/internal.h"

static bool try_extend(ms_pair *last, const ms_pair *next)
{
    if (last->range.end != next->range.start || last->is_compared != next->is_compared ||
        last->is_by_place != next->is_by_place ||
        next->partner - next->range.start != last->partner - last->range.start)
        return false;
    last->range.end = next->range.end;
    return true;
}

/* Adds the parts of `layer` that `flat` does not cover yet. */
static ms_error *add_uncovered(ms_pairs *flat, ms_pairs *layer)
{
    MS_AUTO(ms_array_free) ms_pairs added = {0};
    MS_SORT(layer, ms_range_compare);
    uint64_t done = 0;
    MS_EACH (pair, layer) {
        for (uint64_t at = ms_max(done, pair->range.start); at < pair->range.end; at = done) {
            ms_pair part = {{at, pair->range.end},
                            pair->partner + (at - pair->range.start),
                            pair->is_compared,
                            pair->is_by_place};
            bool is_covered = MS_FIND_NARROWING(flat, at, &part.range);
            done = part.range.end;
            if (!is_covered && !(added.count && try_extend(&added.items[added.count - 1], &part)))
                MS_TRY(MS_APPEND(&added, part));
        }
    }
    /* Both are in order, so they are merged from their ends. */
    size_t kept = flat->count;
    MS_TRY(MS_RESERVE(flat, kept + added.count));
    flat->count += added.count;
    for (size_t left = added.count; left;) {
        ms_pair *to = &flat->items[kept + left - 1];
        *to = kept && flat->items[kept - 1].range.start > added.items[left - 1].range.start
                  ? flat->items[--kept]
                  : added.items[--left];
    }
    return NULL;
}

ms_error *ms_pair_flatten(ms_pairing *pairing)
{
    pairing->by_new.count = pairing->by_old.count = 0;
    for (int rank = 0; rank < MS_PAIR_RANKS; rank++) {
        MS_AUTO(ms_array_free) ms_pairs reversed = {0};
        MS_EACH (pair, &pairing->found[rank])
            MS_TRY(MS_APPEND(&reversed,
                             (ms_pair){{pair->partner, pair->partner + ms_range_size(pair->range)},
                                       pair->range.start,
                                       pair->is_compared}));
        MS_TRY(add_uncovered(&pairing->by_old, &reversed));
        MS_TRY(add_uncovered(&pairing->by_new, &pairing->found[rank]));
    }
    return NULL;
}
