/* Runs the stages of a diff. */
#include "core/diff/internal.h"
#include "core/diff/order.h"

/* A diff says for itself which of its WHATs' pointers it did not follow. */
static bool is_pointer_note(const ms_selection *selection, const char *note)
{
    MS_EACH (other, &selection->pointer_notes)
        if (*other == note)
            return true;
    return false;
}

static ms_error *pass_on_notes(ms_diff *diff)
{
    const ms_selection *selections[] = {diff->options.only, diff->options.ignored};
    for (size_t i = 0; i < MS_COUNT(selections); i++)
        if (selections[i])
            MS_EACH (note, &selections[i]->notes)
                if (!is_pointer_note(selections[i], *note))
                    MS_TRY(ms_diff_warn(diff, MS_WARNING_NOTE, "%s", *note));
    MS_EACH (note, &diff->old->notes)
        MS_TRY(ms_diff_warn(diff, MS_WARNING_CAPTURE, "%s", *note));
    MS_EACH (note, &diff->new->notes)
        MS_TRY(ms_diff_warn(diff, MS_WARNING_CAPTURE, "%s", *note));
    return NULL;
}

static ms_error *scan(ms_diff *diff, ms_diff_space *space)
{
    if (!space->compared.count)
        return NULL;
    ms_delta *delta = &space->delta;
    MS_TRY(ms_delta_scan(delta, space->old, space->new, &space->compared, diff->work));
    MS_TRY(ms_ranges_subtract(&space->compared, &delta->unreadable));
    MS_TRY(ms_ranges_subtract(&space->readable, &delta->unreadable));
    MS_TRY(ms_ranges_unite(&space->unreadable, &delta->unreadable));
    diff->totals.changed += delta->changed;
    diff->totals.runs += delta->runs;
    MS_TRY(ms_pairing_find_noise(diff, space));
    MS_TRY(ms_diff_gather_selected(diff, space));
    MS_TRY(ms_pairing_settle_whole_values(diff, space));
    MS_TRY(ms_diff_ignore_holdings(diff, space));
    MS_TRY(ms_diff_judge_frees(diff, space));
    return ms_diff_attribute(diff, space);
}

typedef struct {
    uint64_t wanted, other; /* counts of elements */
} shape_search;

static ms_error *find_shape(void *context, const ms_changed_array *array, bool *enter)
{
    shape_search *search = context;
    uint64_t count = ms_shape_count(&array->numbers.shape);
    *enter = false;
    search->other = count == search->wanted ? 0 : ms_max(search->other, count);
    return search->other ? NULL : &ms_stop;
}

static ms_error *check_shape(ms_diff *diff)
{
    shape_search search = {ms_shape_count(&diff->options.shape)};
    if (diff->options.shape.rank)
        MS_TRY(ms_diff_walk(diff, &(ms_visitor){NULL, find_shape, &search}));
    if (!search.other)
        return NULL;
    return ms_diff_warn(
        diff, MS_WARNING_SHAPE_UNUSED,
        "--shape has %s elements and fits no array that changed; the largest has %s",
        ms_count(search.wanted).text, ms_count(search.other).text);
}

/* The search for overruns takes the groups in order, and what it finds changes that order. */
static ms_error *put_damage_first(ms_diff *diff)
{
    MS_EACH (warning, &diff->warnings)
        if (ms_range_size(warning->damaged))
            return ms_diff_sort_groups(diff);
    return NULL;
}

static ms_error *compare(ms_diff *diff)
{
    MS_TRY(pass_on_notes(diff));
    if (diff->options.old_map)
        diff->old_map = ms_address_map_retain(diff->options.old_map);
    else
        MS_TRY(ms_address_map_create(diff->old, &diff->old_map));
    MS_TRY(ms_address_map_create(diff->new, &diff->new_map));
    MS_TRY(ms_diff_create_heap(diff));
    MS_TRY(ms_diff_cover(diff));
    MS_EACH (space, &diff->spaces) {
        MS_TRY(scan(diff, space));
        diff->totals.compared += ms_ranges_size(&space->compared);
        diff->totals.unreadable += ms_ranges_size(&space->unreadable);
        diff->totals.not_captured += ms_ranges_size(&space->not_captured);
        if (space->delta.unsteady)
            MS_TRY(ms_diff_warn(diff, MS_WARNING_UNSTEADY,
                                "shared memory changed while it was being read"));
    }
    MS_TRY(ms_diff_find_gaps(diff));
    MS_TRY(ms_diff_count_filtered(diff));
    MS_TRY(ms_diff_add_jit_variables(diff));
    MS_TRY(ms_diff_find_blocks(diff));
    ms_diff_hide_heap_growth(diff);
    MS_TRY(ms_diff_sort_groups(diff));
    MS_TRY(check_shape(diff));
    MS_TRY(ms_diff_note_debug_problems(diff));
    MS_TRY(ms_diff_note_descriptions(diff));
    MS_TRY(ms_diff_note_runtime(diff));
    MS_TRY(ms_diff_warn_of_heap(diff));
    MS_TRY(ms_diff_warn_of_overruns(diff));
    MS_TRY(put_damage_first(diff));
    return ms_diff_check(diff);
}

static ms_processes relate(const ms_snapshot *old, const ms_snapshot *new)
{
    if (old->process_id == new->process_id)
        return MS_ONE_PROCESS;
    return old->modules.count && new->modules.count ? MS_PROCESSES_PAIRED : MS_PROCESSES_BY_ADDRESS;
}

ms_error *ms_diff_create(ms_named_snapshot old, ms_named_snapshot new,
                         const ms_diff_options *options, ms_work *work, ms_diff **out)
{
    ms_platform a = old.snapshot->host.platform, b = new.snapshot->host.platform;
    if (a.big_endian != b.big_endian || a.pointer_size != b.pointer_size)
        return ms_fail("'%s' and '%s' differ in byte order or pointer size, and cannot be compared",
                       old.name, new.name);
    MS_AUTO(ms_diff_drop) ms_diff *diff = calloc(1, sizeof *diff);
    if (!diff)
        return &ms_no_memory;
    diff->old = ms_snapshot_retain(old.snapshot);
    diff->new = ms_snapshot_retain(new.snapshot);
    diff->old_name = ms_arena_string(&diff->arena, old.name);
    diff->new_name = ms_arena_string(&diff->arena, new.name);
    if (!diff->old_name || !diff->new_name)
        return &ms_no_memory;
    diff->options = *options;
    diff->processes = relate(diff->old, diff->new);
    diff->work = work;
    MS_TRY(compare(diff));
    *out = MS_TAKE(diff);
    return NULL;
}

void ms_diff_free(ms_diff *diff)
{
    MS_EACH (space, &diff->spaces) {
        void *arrays[] = {&space->readable,    &space->compared,     &space->ignored,
                          &space->unreadable,  &space->not_captured, &space->selected[0],
                          &space->selected[1], &space->gained,       &space->in_rows};
        for (size_t i = 0; i < MS_COUNT(arrays); i++)
            ms_array_free(arrays[i]);
        ms_delta_free(&space->delta);
        ms_pairing_free(space->pairing);
    }
    ms_diff_free_heap(diff);
    ms_array_free(&diff->spaces);
    ms_array_free(&diff->groups);
    ms_array_free(&diff->warnings);
    ms_gaps_free(&diff->gaps);
    ms_address_map_drop(&diff->old_map);
    ms_address_map_drop(&diff->new_map);
    ms_arena_free(&diff->arena);
    ms_snapshot_release(diff->old);
    ms_snapshot_release(diff->new);
    free(diff);
}
