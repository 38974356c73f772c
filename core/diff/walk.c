/* Walks a whole diff: group by group, or run by run for --raw. */
#include "core/diff/internal.h"

static ms_error *walk_space(ms_diff *diff, ms_diff_space *space, const ms_visitor *visitor)
{
    ms_group group = {0};
    for (uint64_t at = 0;;) {
        MS_TRY(ms_work_poll(diff->work));
        at = ms_delta_next(&space->delta, (ms_range){at, UINT64_MAX});
        if (at == UINT64_MAX)
            return NULL;
        ms_range rest = {at, UINT64_MAX};
        if (!ms_diff_lists(diff, MS_CLASS_IGNORED) &&
            MS_FIND_NARROWING(&space->ignored, at, &rest)) {
            at = rest.end;
            continue;
        }
        if (!ms_range_has(group.range, at))
            MS_TRY(ms_diff_locate(diff, space, at, &group));
        ms_range run = ms_delta_next_run(&space->delta, rest);
        ms_change change = {&group, group.class, run, .changed = ms_range_size(run)};
        MS_TRY(ms_diff_visit_bytes(diff, change, visitor));
        at = ms_max(run.end, at + 1);
    }
}

static ms_error *walk_runs(ms_diff *diff, const ms_visitor *visitor)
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

static ms_error *walk_groups(ms_diff *diff, const ms_visitor *visitor)
{
    MS_EACH (group, &diff->groups)
        MS_TRY(ms_group_walk(diff, group, visitor));
    return NULL;
}

ms_error *ms_diff_walk(ms_diff *diff, const ms_visitor *visitor)
{
    ms_error *error = diff->options.raw ? walk_runs(diff, visitor) : walk_groups(diff, visitor);
    return ms_error_except(error, MS_ERROR_STOP);
}
