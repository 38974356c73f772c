#include "core/diff/pair/pair.h"

#include <inttypes.h>

#include "core/diff/internal.h"
#include "core/diff/pair/internal.h"

ms_error *ms_pair_add(ms_pairing *pairing, ms_pair_rank rank, ms_range old, ms_range new,
                      bool is_compared)
{
    new.end = new.start + ms_min(ms_range_size(old), ms_range_size(new));
    return ms_range_size(new)
               ? MS_APPEND(&pairing->found[rank], (ms_pair){new, old.start, is_compared})
               : NULL;
}

static ms_error *add_lone(ms_pairing *pairing, ms_change_kind kind, ms_range range,
                          const ms_object *object, const ms_blocks *blocks, ms_detail detail)
{
    ms_diff *diff = pairing->diff;
    bool is_new = kind == MS_ADDED, is_host = pairing->space == diff->spaces.items;
    const ms_memory *memory =
        ms_snapshot_memory(is_new ? diff->new : diff->old, pairing->space->name);
    /* A WHAT is in the new run's terms, and says nothing of what only the old one has. */
    bool is_wanted = is_new ? ms_ranges_overlap(pairing->wanted, range) : !diff->options.only;
    if (!is_wanted || !memory || !MS_FIND(&memory->extents, range.start))
        return NULL;
    ms_group group = {
        range,           pairing->space, kind, MS_CLASS_DEVICE, .place = {range, MS_AREA_DEVICE},
        .detail = detail};
    if (is_host) {
        ms_address_map_find_area(is_new ? diff->new_map : diff->old_map, range.start, &group.place);
        if (blocks)
            ms_blocks_refine_place(blocks, range.start, &group.place);
        group.class = ms_class_of_area(group.place.area);
    }
    if (object)
        group.place.object = *object;
    if (is_new && ms_ranges_common_size(&pairing->space->ignored, range) == ms_range_size(range))
        group.class = MS_CLASS_IGNORED;
    return ms_diff_add_one_sided(diff, group);
}

ms_error *ms_pair_lone(ms_pairing *pairing, ms_change_kind kind, ms_range range,
                       const ms_object *object, ms_detail detail)
{
    return add_lone(pairing, kind, range, object, NULL, detail);
}

ms_error *ms_pair_lone_on_heap(ms_pairing *pairing, ms_change_kind kind, ms_range range,
                               const ms_blocks *blocks, ms_detail detail)
{
    return add_lone(pairing, kind, range, NULL, blocks, detail);
}

bool ms_types_agree(const ms_type *a, const ms_type *b)
{
    if (!a || !b || a == b)
        return a == b;
    if (a->kind != b->kind || a->size != b->size || a->member_count != b->member_count ||
        a->float_format != b->float_format || a->is_signed != b->is_signed)
        return false;
    for (uint32_t i = 0; i < a->member_count; i++) {
        const ms_member *x = &a->members[i], *y = &b->members[i];
        if (x->offset != y->offset || x->bit_offset != y->bit_offset ||
            x->bit_size != y->bit_size ||
            strcmp(x->name ? x->name : "", y->name ? y->name : "") != 0 ||
            !ms_types_agree(x->type, y->type))
            return false;
    }
    /* An enumerator that has moved would give the old value a wrong name. */
    for (uint32_t i = 0; i < a->enumerator_count && i < b->enumerator_count; i++)
        if (a->enumerators[i].value != b->enumerators[i].value ||
            strcmp(a->enumerators[i].name, b->enumerators[i].name) != 0)
            return false;
    return ms_types_agree(a->element, b->element);
}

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

/* The counterpart of the nth object of some name is the nth of that name: allocation order. */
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
        if (strcmp(ms_object_space(object), pairing->space->name) != 0)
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
        if (before && strcmp(ms_object_space(object), pairing->space->name) == 0)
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
static ms_error *lay_under(ms_pairs *flat, ms_pairs *layer)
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
        MS_TRY(lay_under(&pairing->by_old, &reversed));
        MS_TRY(lay_under(&pairing->by_new, &pairing->found[rank]));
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

const ms_ranges *ms_pairing_ranges(const ms_pairing *pairing)
{
    return &pairing->compared;
}

ms_error *ms_pairing_carry(const ms_pairing *pairing, const ms_ranges *ranges, ms_ranges *out)
{
    MS_EACH (range, ranges) {
        for (ms_range part = {range->start, range->start}; part.end < range->end;) {
            part = (ms_range){part.end, range->end};
            const ms_pair *pair = MS_FIND_NARROWING(&pairing->by_old, part.start, &part);
            if (pair && pair->is_compared)
                MS_TRY(ms_ranges_add(out, ms_range_shift(part, pair->partner - pair->range.start)));
        }
    }
    return NULL;
}

uint64_t ms_old_address(const ms_diff_space *space, uint64_t address)
{
    const ms_pair *pair = space->pairing ? MS_FIND(&space->pairing->by_new, address) : NULL;
    return pair ? pair->partner + (address - pair->range.start) : address;
}
