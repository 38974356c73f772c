/* The record of a pairing: adding pairs and what has no partner, and looking addresses up. */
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
    /* A WHAT is in the new side's terms, and says nothing of what only the old one has. A region
     * does. */
    bool is_wanted =
        is_new ? ms_ranges_overlap(pairing->wanted, range)
               : !diff->options.only || (is_host ? ms_ranges_overlap(&pairing->wanted_in_old, range)
                                                 : diff->options.only->parts & MS_PART_DEVICE);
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

bool ms_objects_share_name(const ms_object *a, const ms_object *b)
{
    return strcmp(ms_object_space(a), ms_object_space(b)) == 0 && a->form == b->form &&
           a->first_index == b->first_index &&
           strcmp(a->name ? a->name : "", b->name ? b->name : "") == 0;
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

bool ms_pairing_find(const ms_pairing *pairing, uint64_t address, uint64_t *old)
{
    const ms_pair *pair = MS_FIND(&pairing->by_new, address);
    if (pair && pair->is_compared)
        *old = pair->partner + (address - pair->range.start);
    return pair && pair->is_compared;
}

bool ms_pairing_has_one_build(const ms_pairing *pairing)
{
    return !pairing->has_other_build;
}

void ms_group_check_old(ms_group *group, uint64_t address, uint64_t start, ms_range old)
{
    uint64_t end = start + ms_range_size(old);
    if (end > start)
        group->range = ms_range_clip(group->range, address < end ? (ms_range){0, end}
                                                                 : (ms_range){end, UINT64_MAX});
    group->is_fresh =
        address >= end || ms_old_address(group->space, address) != old.start + (address - start);
}
