/* Groups in an array whose elements have gaps between them. The gaps are not the array's. */
#include "core/diff/internal.h"
#include "core/types/axes.h"

static bool is_compared(const ms_diff_space *space, ms_range run)
{
    const ms_range *compared = MS_FIND(&space->compared, run.start);
    return compared && run.end <= compared->end && !ms_ranges_overlap(&space->ignored, run);
}

static bool is_unchanged(ms_diff_space *space, ms_range range)
{
    return ms_delta_next(&space->delta, range) == range.end;
}

void ms_group_span_runs(ms_group *group, const ms_type *type, uint64_t start, uint64_t address)
{
    ms_diff_space *space = group->space;
    ms_range own = ms_type_run_from(type, address - start), all = own, run;
    if (!type->has_gaps || ms_range_size(group->range) != ms_range_size(own) ||
        !is_compared(space, ms_range_shift(own, start)))
        return;
    while (ms_range_size(run = ms_type_run_from(type, all.end)) &&
           is_compared(space, ms_range_shift(run, start)) &&
           is_unchanged(space, (ms_range){start + all.end, start + run.start}))
        all.end = run.end;
    while (ms_range_size(run = ms_type_run_before(type, all.start)) &&
           is_compared(space, ms_range_shift(run, start)) &&
           is_unchanged(space, (ms_range){start + run.start, start + all.start}))
        all.start = run.start;
    group->range = ms_range_shift(all, start);
}
