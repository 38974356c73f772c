/* Works out what can be compared, and accounts for the rest: it came, went, is unreadable or was
 * not saved. */
#include "core/diff/internal.h"
#include "core/select/region.h"
#include "core/select/runtime.h"
#include "core/snapshot/replaced.h"
#include "core/value/owned_ranges.h"

typedef struct {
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

/* What a selection names outright in this space. */
static ms_error *add_named(const ms_selection *selection, const ms_diff_space *space,
                           ms_ranges *out)
{
    if (is_host(space))
        return ms_ranges_unite(out, &selection->ranges);
    MS_EACH (object, &selection->objects)
        if (ms_diff_space_has(space, object))
            MS_TRY(ms_ranges_add(out, object->range));
    return NULL;
}

static ms_error *add_selected(ms_diff *diff, const ms_selection *selection,
                              const ms_diff_space *space, ms_ranges *out)
{
    if (!selection || (!is_host(space) && selection->parts & MS_PART_DEVICE))
        return ms_ranges_add(out, MS_ALL_ADDRESSES);
    if (is_host(space)) {
        MS_TRY(ms_region_ranges(diff->old, selection->parts, out));
        MS_TRY(ms_region_ranges(diff->new, selection->parts, out));
    }
    MS_TRY(add_named(selection, space, out));
    return is_host(space) ? ms_diff_find_runtime_ranges(diff, &selection->objects,
                                                        selection == diff->options.only, out)
                          : NULL;
}

/* A snapshot of a runtime's WHATs holds the whole process, but only in order to read those. */
static ms_error *narrow_to_saved(ms_diff *diff, ms_ranges *wanted)
{
    const ms_snapshot *saved = ms_objects_have_runtime(&diff->new->objects) ? diff->new : diff->old;
    MS_AUTO(ms_array_free) ms_ranges asked = {0};
    if (!ms_objects_have_runtime(&saved->objects))
        return NULL;
    if (saved == diff->new || !ms_diff_is_paired(diff))
        MS_TRY(ms_ranges_unite(&asked, &saved->asked));
    MS_TRY(ms_diff_find_runtime_ranges(diff, &saved->objects, true, &asked));
    MS_TRY(ms_region_ranges(diff->new, saved->parts, &asked));
    if (!ms_diff_is_paired(diff))
        MS_TRY(ms_region_ranges(diff->old, saved->parts, &asked));
    return ms_ranges_intersect(wanted, &asked);
}

static ms_error *load_side(side *s, const ms_memory *memory, const ms_ranges *wanted)
{
    if (!memory)
        return NULL;
    MS_TRY(ms_memory_ranges(memory, MS_ANY_STATE, &s->held));
    MS_TRY(ms_memory_ranges(memory, MS_READABLE_STATES, &s->readable));
    return ms_ranges_intersect(&s->held, wanted);
}

static bool has_object(const ms_snapshot *snapshot, const ms_object *wanted)
{
    MS_EACH (object, &snapshot->objects)
        if (!object->space && object->type && ms_range_compare(object, wanted) == 0)
            return true;
    return false;
}

/* What the containers of the WHATs that both snapshots have hold in one of them. */
static ms_error *add_holdings(const ms_diff *diff, const ms_snapshot *own, ms_ranges *out)
{
    ms_memory_space memory = ms_memory_as_space(&own->host);
    bool is_whole;
    MS_EACH (object, &own->objects) {
        if (object->space || !has_object(own == diff->old ? diff->new : diff->old, object))
            continue;
        MS_TRY(ms_add_owned_ranges(own, &memory.space, object, diff->work, out, &is_whole));
    }
    return NULL;
}

/*
 * Where containers have grown or moved, their rows compare what they hold on one side only. Those
 * bytes are not missing, and what they have left behind is no longer theirs.
 */
static ms_error *leave_to_rows(ms_diff *diff, side *old, side *new)
{
    ms_ranges *in_rows = &diff->spaces.items->in_rows;
    MS_AUTO(ms_array_free) ms_ranges lone = {0}, before = {0}, after = {0};
    if (diff->old->parts & MS_PART_HEAP || !diff->old->objects.count ||
        ms_objects_have_runtime(&diff->old->objects))
        return NULL;
    MS_TRY(ms_ranges_add_difference(&lone, &new->held, &old->held));
    MS_TRY(ms_ranges_add_difference(&lone, &old->held, &new->held));
    if (!lone.count)
        return NULL;
    MS_TRY(add_holdings(diff, diff->old, &before));
    MS_TRY(add_holdings(diff, diff->new, &after));
    MS_TRY(ms_ranges_add_common(in_rows, &lone, &before));
    MS_TRY(ms_ranges_add_common(in_rows, &lone, &after));
    if (!diff->old->parts && !diff->options.only) {
        MS_EACH (object, &diff->new->objects)
            if (!object->space)
                MS_TRY(ms_ranges_add(&after, object->range));
        MS_TRY(ms_ranges_add_difference(in_rows, &before, &after));
    }
    MS_TRY(ms_ranges_subtract(&old->held, in_rows));
    return ms_ranges_subtract(&new->held, in_rows);
}

static ms_error *account_for_lone(ms_diff *diff, ms_diff_space *space, const side *own,
                                  const side *other)
{
    MS_AUTO(ms_array_free) ms_ranges lone = {0};
    MS_TRY(ms_ranges_add_difference(&lone, &own->held, &other->held));
    if (lone.count && is_host(space) && !ms_diff_is_paired(diff))
        MS_TRY(ms_diff_explain_host(diff, own->kind, &lone));
    return ms_ranges_unite(&space->not_captured, &lone);
}

/* Counts what a WHAT names, but neither snapshot has. */
static ms_error *account_for_absent(ms_diff *diff, ms_diff_space *space, const side *old,
                                    const side *new)
{
    MS_AUTO(ms_array_free) ms_ranges absent = {0};
    if (diff->options.only)
        MS_TRY(add_named(diff->options.only, space, &absent));
    if (diff->options.only && is_host(space))
        MS_TRY(ms_ranges_remove_runtime_objects(&absent, &diff->options.only->objects));
    MS_TRY(ms_ranges_subtract(&absent, &old->held));
    MS_TRY(ms_ranges_subtract(&absent, &new->held));
    return ms_ranges_unite(&space->not_captured, &absent);
}

/* Counts what the snapshot's process had in the regions asked for, but neither snapshot has. */
static ms_error *account_for_unsaved(ms_diff *diff, const ms_snapshot *snapshot,
                                     const ms_ranges *wanted)
{
    MS_AUTO(ms_array_free) ms_ranges absent = {0}, held = {0};
    MS_TRY(ms_ranges_add_common(&absent, &snapshot->skipped, wanted));
    if (diff->options.only)
        MS_TRY(ms_region_ranges(snapshot, diff->options.only->parts, &absent));
    if (!absent.count)
        return NULL;
    MS_TRY(ms_memory_ranges(&diff->new->host, MS_ANY_STATE, &held));
    MS_TRY(ms_ranges_subtract(&absent, &held));
    held.count = 0;
    if (!ms_diff_is_paired(diff))
        MS_TRY(ms_memory_ranges(&diff->old->host, MS_ANY_STATE, &held));
    return ms_ranges_add_difference(&diff->spaces.items->not_captured, &absent, &held);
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
    MS_TRY(ms_ranges_subtract(&space->not_captured, &common));
    MS_TRY(ms_ranges_add_common(&either, &space->unreadable, &old->readable));
    MS_TRY(ms_ranges_add_common(&either, &space->unreadable, &new->readable));
    return is_host(space) ? drop_stack_guards(diff->new, &either, &space->unreadable) : NULL;
}

/* Another module or file at the same address is one thing removed and another added. */
static ms_error *account_for_replaced(ms_diff *diff, side *old, side *new)
{
    MS_AUTO(ms_array_free) ms_ranges replaced = {0};
    MS_TRY(ms_find_replaced(diff->old, diff->new, &replaced));
    if (!replaced.count)
        return NULL;
    MS_TRY(ms_diff_explain_replaced(diff, MS_REMOVED, &replaced, &old->held));
    MS_TRY(ms_diff_explain_replaced(diff, MS_ADDED, &replaced, &new->held));
    return ms_ranges_subtract(&old->readable, &replaced);
}

/* Across processes, only what has a partner is in question: the pairing has listed the rest. */
static ms_error *pair_processes(ms_diff *diff, ms_diff_space *space, ms_ranges *wanted)
{
    MS_TRY(ms_pairing_create(diff, space, wanted));
    MS_TRY(ms_ranges_intersect(&space->not_captured, wanted));
    if (diff->options.ignored_in_old && is_host(space))
        MS_TRY(ms_pairing_carry(space->pairing, diff->options.ignored_in_old, &space->ignored));
    return ms_ranges_intersect(wanted, ms_pairing_ranges(space->pairing));
}

static ms_error *cover_space(ms_diff *diff, ms_diff_space *space)
{
    MS_AUTO(free_side) side old = {MS_REMOVED};
    MS_AUTO(free_side) side new = {MS_ADDED};
    MS_AUTO(ms_array_free) ms_ranges wanted = {0};
    MS_TRY(add_selected(diff, diff->options.only, space, &wanted));
    if (!diff->options.only && is_host(space))
        MS_TRY(narrow_to_saved(diff, &wanted));
    if (diff->options.ignored)
        MS_TRY(add_selected(diff, diff->options.ignored, space, &space->ignored));
    if (is_host(space))
        MS_TRY(account_for_unsaved(diff, diff->new, &wanted));
    if (is_host(space) && !ms_diff_is_paired(diff))
        MS_TRY(account_for_unsaved(diff, diff->old, &wanted));
    if (ms_diff_is_paired(diff))
        MS_TRY(pair_processes(diff, space, &wanted));
    MS_TRY(load_side(&old, space->old, &wanted));
    MS_TRY(load_side(&new, space->new, &wanted));
    MS_TRY(account_for_absent(diff, space, &old, &new));
    if (is_host(space) && diff->processes == MS_ONE_PROCESS) {
        MS_TRY(account_for_replaced(diff, &old, &new));
        MS_TRY(leave_to_rows(diff, &old, &new));
    }
    if (!is_host(space) && !ms_diff_is_paired(diff)) {
        MS_TRY(ms_diff_explain_buffers(diff, space, MS_REMOVED, &old.held));
        MS_TRY(ms_diff_explain_buffers(diff, space, MS_ADDED, &new.held));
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
    /* Where a gap says why, that is the better answer. */
    if (has_any || diff->groups.count || !diff->options.only || diff->old->gaps.all.count ||
        diff->new->gaps.all.count || diff->options.only->gaps.all.count)
        return NULL;
    return ms_fail("none of that memory is in both '%s' and '%s'; 'memsnap show %s' lists what it "
                   "holds",
                   diff->old_name, diff->new_name, diff->old_name);
}
