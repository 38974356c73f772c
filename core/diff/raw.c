/* Changes as plain bytes: every run for --raw, and whatever no field explains. */

#include "core/diff/internal.h"
#include "core/value/locate.h"

ms_error *ms_diff_visit_bytes(ms_diff *diff, ms_change change, const ms_visitor *visitor)
{
    const ms_object *object = &change.group->place.object;
    MS_AUTO(ms_path_free) ms_path path = {change.is_foreign ? NULL : object};
    if (ms_path_is_named(&path)) {
        ms_memory_space new = ms_memory_as_space(change.group->space->new);
        uint64_t rest = ms_path_to_field(&path, &new.space, change.range.start);
        if (rest || !object->type)
            ms_path_push(&path, (ms_step){MS_STEP_BYTES, NULL, rest});
    }
    if (path.failed)
        return &ms_no_memory;
    change.path = &path;
    if (!diff->options.raw)
        change.class = ms_diff_filter(diff, &change);
    if (!visitor->sees_filtered && !ms_diff_lists(diff, change.class))
        return NULL;
    return visitor->change(visitor->context, &change);
}

static ms_error *walk_space(ms_diff *diff, ms_diff_space *space, const ms_visitor *visitor)
{
    ms_group group = {0};
    for (uint64_t at = 0;;) {
        MS_TRY(ms_work_poll(diff->work));
        at = ms_delta_next(&space->delta, (ms_range){at, UINT64_MAX});
        if (at == UINT64_MAX)
            return NULL;
        ms_range stretch = {at, UINT64_MAX};
        if (!ms_diff_lists(diff, MS_CLASS_IGNORED) &&
            MS_FIND_NARROWING(&space->ignored, at, &stretch)) {
            at = stretch.end;
            continue;
        }
        if (!ms_range_has(group.range, at))
            MS_TRY(ms_diff_locate(diff, space, at, &group));
        ms_range run = ms_delta_next_run(&space->delta, stretch);
        ms_change change = {&group, group.class, run, .changed = ms_range_size(run)};
        MS_TRY(ms_diff_visit_bytes(diff, change, visitor));
        at = ms_max(run.end, at + 1);
    }
}

ms_error *ms_diff_walk_runs(ms_diff *diff, const ms_visitor *visitor)
{
    if (!visitor->change)
        return NULL;
    MS_EACH (space, &diff->spaces)
        MS_TRY(walk_space(diff, space, visitor));
    MS_EACH (group, &diff->groups)
        if (group->kind != MS_MODIFIED)
            MS_TRY(ms_group_walk(diff, group, visitor));
    return NULL;
}
