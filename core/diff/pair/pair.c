/* Runs each way of pairing, flattens the pairs, and builds the view of the old side. */
#include "core/diff/pair/pair.h"

#include <inttypes.h>

#include "core/diff/pair/internal.h"

static bool is_same_object(const ms_object *a, const ms_object *b)
{
    return strcmp(ms_object_space(a), ms_object_space(b)) == 0 && a->form == b->form &&
           a->first_index == b->first_index &&
           strcmp(a->name ? a->name : "", b->name ? b->name : "") == 0;
}

static bool elements_agree(const ms_object *a, const ms_object *b)
{
    if (a->form == MS_NAME_OF_ELEMENTS && a->type && b->type)
        return ms_types_agree(a->type->element, b->type->element);
    return ms_types_agree(a->type, b->type);
}

/* Pairs the nth object of a name with the nth of that name on the other side. For device buffers
 * that is the order of allocation. */
static const ms_object *counterpart(const ms_objects *own, const ms_object *object,
                                    const ms_objects *others)
{
    size_t earlier = 0;
    for (const ms_object *before = own->items; before < object; before++)
        earlier += is_same_object(before, object);
    MS_EACH (other, others)
        if (is_same_object(other, object) && !earlier--)
            return elements_agree(object, other) ? other : NULL;
    return NULL;
}

static ms_error *report_lone_objects(ms_pairing *pairing, ms_change_kind kind,
                                     const ms_objects *own, const ms_objects *others)
{
    MS_EACH (object, own) {
        if (!ms_diff_space_has(pairing->space, object))
            continue;
        const ms_object *other = counterpart(own, object, others);
        if (!other && object->space)
            MS_TRY(ms_pair_lone(pairing, kind, object->range, object, MS_DETAIL_UNPAIRED));
        if (other && ms_range_size(other->range) < ms_range_size(object->range))
            MS_TRY(ms_pair_lone(
                pairing, kind,
                (ms_range){object->range.start + ms_range_size(other->range), object->range.end},
                object, MS_DETAIL_LONGER));
    }
    return NULL;
}

static ms_error *pair_objects(ms_pairing *pairing)
{
    const ms_objects *old = &pairing->diff->old->objects, *new = &pairing->diff->new->objects;
    MS_EACH (object, new) {
        const ms_object *before = counterpart(new, object, old);
        if (before && ms_diff_space_has(pairing->space, object))
            MS_TRY(ms_pair_add(pairing, MS_PAIR_SELECTED, before->range, object->range, true));
    }
    MS_TRY(report_lone_objects(pairing, MS_REMOVED, old, new));
    return report_lone_objects(pairing, MS_ADDED, new, old);
}

static bool try_extend(ms_pair *last, const ms_pair *next)
{
    if (last->range.end != next->range.start || last->is_compared != next->is_compared ||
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
            ms_pair part = {
                {at, pair->range.end}, pair->partner + (at - pair->range.start), pair->is_compared};
            bool is_covered = MS_FIND_NARROWING(flat, at, &part.range);
            done = part.range.end;
            if (!is_covered && !(added.count && try_extend(&added.items[added.count - 1], &part)))
                MS_TRY(MS_APPEND(&added, part));
        }
    }
    MS_EACH (pair, &added)
        MS_TRY(MS_APPEND(flat, *pair));
    MS_SORT(flat, ms_range_compare);
    return NULL;
}

static ms_error *flatten(ms_pairing *pairing)
{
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

static ms_error *pair_host(ms_pairing *pairing)
{
    ms_diff *diff = pairing->diff;
    MS_TRY(ms_diff_warn(diff, MS_WARNING_DIFFERENT_PROCESSES,
                        "these are different processes (pid %" PRIu64 " and %" PRIu64
                        "), so memory is paired by object, not by address",
                        diff->old->pid, diff->new->pid));
    MS_TRY(ms_pair_modules(pairing));
    MS_TRY(ms_pair_threads(pairing));
    return ms_pair_heap(pairing);
}

ms_error *ms_pairing_create(ms_diff *diff, ms_diff_space *space, const ms_ranges *wanted)
{
    ms_pairing *pairing = space->pairing = calloc(1, sizeof *pairing);
    if (!pairing)
        return &ms_no_memory;
    *pairing = (ms_pairing){diff, space, wanted};
    MS_TRY(pair_objects(pairing));
    if (space == diff->spaces.items)
        MS_TRY(pair_host(pairing));
    MS_TRY(flatten(pairing));
    return space->old ? build_view(pairing) : NULL;
}

void ms_pairing_free(ms_pairing *pairing)
{
    if (!pairing)
        return;
    for (int rank = 0; rank < MS_PAIR_RANKS; rank++)
        ms_array_free(&pairing->found[rank]);
    ms_memory_free(&pairing->view);
    ms_array_free(&pairing->by_new);
    ms_array_free(&pairing->by_old);
    ms_array_free(&pairing->compared);
    ms_array_free(&pairing->relocated);
    ms_array_free(&pairing->per_process);
    free(pairing);
}
