/* Runs each way of pairing, flattens the pairs, and builds the view of the old side. */
#include "core/diff/pair/pair.h"

#include <inttypes.h>

#include "core/diff/internal.h"
#include "core/diff/pair/internal.h"
#include "core/select/region.h"

static ms_error *read_view(ms_space *space, uint64_t address, void *bytes, size_t size, size_t *got)
{
    const ms_pair_view *view = (ms_pair_view *)space;
    for (*got = 0; *got < size;) {
        uint64_t at = address + *got;
        const ms_pair *pair = MS_FIND(view->by_new, at);
        if (!pair)
            break;
        uint64_t from = pair->partner + (at - pair->range.start),
                 length = ms_min(size - *got, pair->range.end - at);
        MS_TRY(ms_memory_copy(view->old, (ms_range){from, from + length}, (uint8_t *)bytes + *got));
        *got += length;
    }
    return NULL;
}

static ms_error *build_view(ms_pairing *pairing)
{
    static const ms_space_ops ops = {.read = read_view};
    const ms_memory *old = pairing->space->old;
    pairing->source =
        (ms_pair_view){{&ops, old->platform, ms_memory_is_concurrent(old)}, &pairing->by_new, old};
    pairing->view = (ms_memory){old->name, old->platform, old->store, &pairing->source.space};
    MS_EACH (pair, &pairing->by_new) {
        if (!pair->is_compared)
            continue;
        MS_TRY(ms_ranges_add(&pairing->compared, pair->range));
        ms_range source = {pair->partner, pair->partner + ms_range_size(pair->range)};
        for (size_t i = MS_SEEK(&old->extents, source.start);
             i < old->extents.count && old->extents.items[i].range.start < source.end; i++) {
            ms_extent extent = {ms_range_shift(ms_range_clip(old->extents.items[i].range, source),
                                               pair->range.start - pair->partner),
                                old->extents.items[i].state};
            if (extent.state == MS_EXTENT_STORED)
                extent.state = MS_EXTENT_DEFERRED;
            MS_TRY(ms_memory_append(&pairing->view, extent));
        }
    }
    pairing->space->old = &pairing->view;
    return NULL;
}

/* Pairs each WHAT with what the same words meant in the other process. */
static ms_error *pair_selected(ms_pairing *pairing)
{
    ms_diff_space *space = pairing->space;
    MS_TRY(ms_diff_gather_selected(pairing->diff, space));
    for (size_t i = 0; i < MS_COUNT(space->selected); i++)
        MS_EACH (object, &space->selected[i])
            MS_TRY(ms_pair_add(pairing, MS_PAIR_SELECTED, ms_diff_selected_in_old(space, object),
                               object->range, true));
    return NULL;
}

static ms_error *pair_host(ms_pairing *pairing)
{
    ms_diff *diff = pairing->diff;
    MS_TRY(ms_diff_warn(diff, MS_WARNING_DIFFERENT_PROCESSES,
                        "these are different processes (pid %" PRIu64 " and %" PRIu64
                        "), so memory is paired by object, not by address",
                        diff->old->pid, diff->new->pid));
    MS_TRY(ms_pair_modules(pairing));
    MS_TRY(ms_pair_threads(pairing));
    MS_TRY(ms_pair_flatten(pairing));
    MS_TRY(pair_selected(pairing));
    return ms_pair_heap(pairing);
}

ms_error *ms_pairing_create(ms_diff *diff, ms_diff_space *space, const ms_ranges *wanted)
{
    ms_pairing *pairing = space->pairing = calloc(1, sizeof *pairing);
    if (!pairing)
        return &ms_no_memory;
    *pairing = (ms_pairing){diff, space, wanted};
    if (diff->options.only)
        MS_TRY(ms_region_ranges(diff->old, diff->options.only->parts, &pairing->wanted_in_old));
    MS_TRY(ms_pair_objects(pairing));
    if (space == diff->spaces.items)
        MS_TRY(pair_host(pairing));
    MS_TRY(ms_pair_flatten(pairing));
    if (space == diff->spaces.items)
        MS_TRY(ms_pair_check_targets(pairing));
    return space->old ? build_view(pairing) : NULL;
}

void ms_pairing_free(ms_pairing *pairing)
{
    if (!pairing)
        return;
    for (int rank = 0; rank < MS_PAIR_RANKS; rank++)
        ms_array_free(&pairing->found[rank]);
    ms_memory_free(&pairing->view);
    ms_array_free(&pairing->wanted_in_old);
    ms_array_free(&pairing->by_new);
    ms_array_free(&pairing->by_old);
    ms_array_free(&pairing->compared);
    ms_array_free(&pairing->contested);
    ms_array_free(&pairing->relocated);
    ms_array_free(&pairing->per_process);
    free(pairing->frames);
    free(pairing);
}
