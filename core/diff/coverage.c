/* What can be compared, and an account of the rest: it came, went, is unreadable or was not saved.
 */
#include "core/diff/bare_stacks.h"
#include "core/diff/internal.h"

typedef struct {
    const ms_snapshot *snapshot;
    const ms_address_map *address_map;
    ms_change_kind kind; /* of what only this side has */
    ms_ranges held, readable;
} side;

static void free_side(side *s)
{
    ms_array_free(&s->held);
    ms_array_free(&s->readable);
}

static bool is_host(const ms_diff_space *space)
{
    return strcmp(space->name, MS_HOST_SPACE) == 0;
}

static bool is_in(const ms_object *object, const ms_diff_space *space)
{
    return strcmp(ms_object_space(object), space->name) == 0;
}

/* What a selection names outright in this space. */
static ms_error *add_named(const ms_selection *selection, const ms_diff_space *space,
                           ms_ranges *out)
{
    if (is_host(space))
        return ms_ranges_unite(out, &selection->ranges);
    MS_EACH (object, &selection->objects)
        if (is_in(object, space))
            MS_TRY(ms_ranges_add(out, object->range));
    return NULL;
}

static ms_error *add_selected(const ms_diff *diff, const ms_selection *selection,
                              const ms_diff_space *space, ms_ranges *out)
{
    if (!selection || (!is_host(space) && selection->parts & MS_PART_DEVICE))
        return ms_ranges_add(out, MS_ALL_ADDRESSES);
    if (is_host(space)) {
        MS_TRY(ms_snapshot_part_ranges(diff->old, selection->parts, out));
        MS_TRY(ms_snapshot_part_ranges(diff->new, selection->parts, out));
    }
    return add_named(selection, space, out);
}

static ms_error *load_side(side *s, const ms_memory *memory, const ms_ranges *wanted)
{
    if (!memory)
        return NULL;
    MS_TRY(ms_memory_ranges(memory, MS_ANY_STATE, &s->held));
    MS_TRY(ms_memory_ranges(memory, MS_READABLE_STATES, &s->readable));
    return ms_ranges_intersect(&s->held, wanted);
}

static ms_detail mapping_detail(const side *own, const side *other, ms_range range,
                                const ms_mapping *mapping)
{
    bool is_added = own->kind == MS_ADDED;
    if (MS_FIND(&other->snapshot->mappings, range.start))
        return is_added ? MS_DETAIL_MADE_WRITABLE : MS_DETAIL_MADE_READ_ONLY;
    /* Neighbouring anonymous mappings merge, so only a named one is known to be the same one. */
    const ms_mapping *below = MS_FIND(&other->snapshot->mappings, range.start - 1);
    const ms_mapping *above = MS_FIND(&other->snapshot->mappings, range.end);
    if (*mapping->name && ms_range_size(range) < ms_range_size(mapping->range) &&
        ((below && strcmp(below->name, mapping->name) == 0) ||
         (above && strcmp(above->name, mapping->name) == 0)))
        return is_added ? MS_DETAIL_GREW : MS_DETAIL_SHRANK;
    return is_added ? MS_DETAIL_MAPPED : MS_DETAIL_UNMAPPED;
}

static ms_error *add_mapping_groups(ms_diff *diff, ms_diff_space *space, const side *own,
                                    const side *other, ms_range range)
{
    for (uint64_t at = range.start; at < range.end;) {
        ms_group group = {.range = {at, range.end}, .space = space, .kind = own->kind};
        const ms_mapping *mapping = MS_FIND_NARROWING(&own->snapshot->mappings, at, &group.range);
        bool is_debuggers = MS_FIND_NARROWING(&own->snapshot->debugger_pages, at, &group.range);
        bool is_ignored = MS_FIND_NARROWING(&space->ignored, at, &group.range);
        at = group.range.end;
        /* A thread's stack is told by its top, which is also the last of it to be dead. */
        ms_address_map_find_area(own->address_map, group.range.end - 1, &group.place);
        if (!group.place.thread)
            ms_address_map_find_area(own->address_map, group.range.start, &group.place);
        group.class = is_ignored     ? MS_CLASS_IGNORED
                      : is_debuggers ? MS_CLASS_DEBUGGER
                      : group.place.area == MS_AREA_HEAP || group.place.area == MS_AREA_DEAD_STACK
                          ? ms_class_of_area(group.place.area)
                          : MS_CLASS_OTHER;
        group.place.frame = NULL;
        group.place.section = NULL;
        group.detail = mapping                 ? mapping_detail(own, other, group.range, mapping)
                       : own->kind == MS_ADDED ? MS_DETAIL_CAME_INTO_USE
                                               : MS_DETAIL_WENT_OUT_OF_USE;
        MS_TRY(ms_diff_add_one_sided(diff, group));
    }
    return NULL;
}

static ms_error *drop_unnamed(const ms_snapshot *snapshot, ms_ranges *ranges)
{
    MS_AUTO(ms_array_free) ms_ranges unnamed = {0};
    MS_EACH (mapping, &snapshot->mappings)
        if (!*mapping->name)
            MS_TRY(ms_ranges_add(&unnamed, mapping->range));
    return ms_ranges_subtract(ranges, &unnamed);
}

/* Takes out of `lone` what the other snapshot would have held, had it been there. */
static ms_error *explain_mappings(ms_diff *diff, ms_diff_space *space, const side *own,
                                  const side *other, ms_ranges *lone)
{
    MS_AUTO(ms_array_free) ms_ranges gone = {0}, present = {0};
    MS_TRY(ms_snapshot_part_ranges(own->snapshot, other->snapshot->parts, &gone));
    if (!gone.count)
        return NULL;
    MS_TRY(ms_snapshot_part_ranges(other->snapshot, MS_PART_PROCESS, &present));
    MS_TRY(ms_ranges_subtract(&gone, &present));
    /* With no map, a stack that one side lacks was not found, which is not to say that it is gone.
     */
    if (!other->snapshot->mappings.count) {
        MS_AUTO(ms_array_free) ms_ranges stacks = {0};
        MS_TRY(ms_snapshot_part_ranges(own->snapshot, MS_PART_STACK, &stacks));
        MS_TRY(ms_ranges_subtract(&gone, &stacks));
    }
    MS_TRY(ms_ranges_intersect(&gone, lone));
    if (other->snapshot->omits_anonymous)
        MS_TRY(drop_unnamed(own->snapshot, &gone));
    MS_EACH (range, &gone)
        MS_TRY(add_mapping_groups(diff, space, own, other, *range));
    return ms_ranges_subtract(lone, &gone);
}

static bool is_same_buffer(const ms_object *a, const ms_object *b)
{
    return strcmp(ms_object_space(a), ms_object_space(b)) == 0 && a->identity == b->identity &&
           ms_range_overlaps(a->range, b->range);
}

/* Takes out of `own->held` the buffers that the other side no longer has, or not yet. */
static ms_error *explain_buffers(ms_diff *diff, ms_diff_space *space, side *own, const side *other)
{
    MS_AUTO(ms_array_free) ms_ranges gone = {0};
    MS_EACH (object, &own->snapshot->objects) {
        if (!is_in(object, space) || !ms_ranges_overlap(&own->held, object->range))
            continue;
        bool is_kept = false, is_reused = false;
        MS_EACH (counterpart, &other->snapshot->objects) {
            is_kept |= is_same_buffer(object, counterpart);
            is_reused |=
                is_in(counterpart, space) && ms_range_overlaps(object->range, counterpart->range);
        }
        if (is_kept || !(is_reused || other->snapshot->parts & MS_PART_DEVICE))
            continue;
        MS_TRY(ms_ranges_add(&gone, object->range));
        MS_TRY(ms_diff_add_one_sided(
            diff,
            (ms_group){.range = object->range,
                       .space = space,
                       .kind = own->kind,
                       .class = MS_CLASS_DEVICE,
                       .place = {object->range, MS_AREA_DEVICE, *object},
                       .detail = own->kind == MS_ADDED ? MS_DETAIL_ALLOCATED : MS_DETAIL_FREED}));
    }
    return ms_ranges_subtract(&own->held, &gone);
}

static ms_error *account_for_lone(ms_diff *diff, ms_diff_space *space, const side *own,
                                  const side *other)
{
    MS_AUTO(ms_array_free) ms_ranges lone = {0};
    MS_TRY(ms_ranges_add_difference(&lone, &own->held, &other->held));
    if (lone.count && is_host(space) && !ms_diff_is_paired(diff)) {
        MS_TRY(ms_diff_explain_bare_stacks(diff, space, own->kind, &lone));
        MS_TRY(explain_mappings(diff, space, own, other, &lone));
    }
    MS_TRY(ms_ranges_unite(&space->not_captured, &lone));
    MS_TRY(ms_ranges_subtract(&lone, &space->ignored));
    diff->totals.one_sided += ms_ranges_size(&lone);
    return NULL;
}

/* Asked for, but in neither snapshot. */
static ms_error *account_for_absent(ms_diff *diff, ms_diff_space *space, const side *old,
                                    const side *new, const ms_ranges *wanted)
{
    MS_AUTO(ms_array_free) ms_ranges absent = {0};
    if (diff->options.only)
        MS_TRY(add_named(diff->options.only, space, &absent));
    if (is_host(space))
        MS_TRY(ms_ranges_add_common(
            &absent, &(ms_diff_is_paired(diff) ? diff->new : diff->old)->skipped, wanted));
    MS_TRY(ms_ranges_subtract(&absent, &old->held));
    MS_TRY(ms_ranges_subtract(&absent, &new->held));
    return ms_ranges_unite(&space->not_captured, &absent);
}

/* From glibc 2.42 on, a stack's guard is a part of its mapping. It never holds anything. */
static ms_error *drop_stack_guards(const ms_snapshot *snapshot, const ms_ranges *ever_readable,
                                   ms_ranges *unreadable)
{
    MS_AUTO(ms_array_free) ms_ranges guards = {0};
    MS_EACH (thread, &snapshot->threads) {
        const ms_range *found = MS_FIND(unreadable, thread->stack.start);
        if (found && found->start == thread->stack.start && found->end <= thread->sp &&
            ms_range_has(thread->stack, thread->sp) && !ms_ranges_overlap(ever_readable, *found))
            MS_TRY(ms_ranges_add(&guards, *found));
    }
    return ms_ranges_subtract(unreadable, &guards);
}

static ms_error *account_for_common(ms_diff *diff, ms_diff_space *space, const side *old,
                                    const side *new)
{
    MS_AUTO(ms_array_free) ms_ranges common = {0}, either = {0};
    MS_TRY(ms_ranges_add_common(&common, &old->held, &new->held));
    MS_TRY(ms_ranges_add_common(&space->readable, &old->readable, &new->readable));
    MS_TRY(ms_ranges_add_common(&space->compared, &common, &space->readable));
    MS_TRY(ms_ranges_add_difference(&space->unreadable, &common, &space->readable));
    MS_TRY(ms_ranges_add_common(&either, &space->unreadable, &old->readable));
    MS_TRY(ms_ranges_add_common(&either, &space->unreadable, &new->readable));
    if (is_host(space))
        MS_TRY(drop_stack_guards(diff->new, &either, &space->unreadable));
    MS_TRY(ms_ranges_subtract(&either, &space->ignored));
    diff->totals.one_sided += ms_ranges_size(&either);
    return NULL;
}

/* Across runs, only what has a partner is in question: the pairing has listed the rest. */
static ms_error *pair_runs(ms_diff *diff, ms_diff_space *space, ms_ranges *wanted)
{
    MS_TRY(ms_pairing_create(diff, space, wanted));
    if (diff->options.ignored_in_old && is_host(space))
        MS_TRY(ms_pairing_carry(space->pairing, diff->options.ignored_in_old, &space->ignored));
    return ms_ranges_intersect(wanted, ms_pairing_ranges(space->pairing));
}

static ms_error *cover_space(ms_diff *diff, ms_diff_space *space)
{
    MS_AUTO(free_side) side old = {diff->old, diff->old_map, MS_REMOVED};
    MS_AUTO(free_side) side new = {diff->new, diff->new_map, MS_ADDED};
    MS_AUTO(ms_array_free) ms_ranges wanted = {0};
    MS_TRY(add_selected(diff, diff->options.only, space, &wanted));
    if (diff->options.ignored)
        MS_TRY(add_selected(diff, diff->options.ignored, space, &space->ignored));
    if (ms_diff_is_paired(diff))
        MS_TRY(pair_runs(diff, space, &wanted));
    MS_TRY(load_side(&old, space->old, &wanted));
    MS_TRY(load_side(&new, space->new, &wanted));
    MS_TRY(account_for_absent(diff, space, &old, &new, &wanted));
    if (!is_host(space) && !ms_diff_is_paired(diff)) {
        MS_TRY(explain_buffers(diff, space, &old, &new));
        MS_TRY(explain_buffers(diff, space, &new, &old));
    }
    MS_TRY(account_for_lone(diff, space, &old, &new));
    MS_TRY(account_for_lone(diff, space, &new, &old));
    return account_for_common(diff, space, &old, &new);
}

static ms_error *add_space(ms_diff *diff, const char *name)
{
    MS_EACH (space, &diff->spaces)
        if (strcmp(space->name, name) == 0)
            return NULL;
    return MS_APPEND(&diff->spaces, (ms_diff_space){diff, name, ms_snapshot_memory(diff->old, name),
                                                    ms_snapshot_memory(diff->new, name)});
}

ms_error *ms_diff_cover(ms_diff *diff)
{
    MS_TRY(add_space(diff, MS_HOST_SPACE));
    MS_EACH (device, &diff->old->devices)
        MS_TRY(add_space(diff, device->name));
    MS_EACH (device, &diff->new->devices)
        MS_TRY(add_space(diff, device->name));
    bool has_any = false;
    MS_EACH (space, &diff->spaces) {
        MS_TRY(cover_space(diff, space));
        has_any |= space->compared.count || space->unreadable.count;
    }
    if (has_any || diff->groups.count || !diff->options.only)
        return NULL;
    return ms_fail("none of that memory is in both '%s' and '%s'; 'memsnap show %s' lists what it "
                   "holds",
                   diff->old_name, diff->new_name, diff->old_name);
}
