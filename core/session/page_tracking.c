#include "core/session/page_tracking.h"

static void destroy(void *state)
{
    ms_page_tracking_end(state);
}

ms_error *ms_page_tracking_of(ms_operation *op, ms_page_tracking **out)
{
    static const ms_feature feature = {sizeof(ms_page_tracking), destroy};
    return ms_workspace_feature(op->workspace, &feature, (void **)out);
}

void ms_page_tracking_end(ms_page_tracking *tracking)
{
    ms_tracker_drop(&tracking->tracker);
    tracking->tracker = NULL;
    tracking->has_reported_pause = false;
}

bool ms_page_tracking_review(ms_page_tracking *tracking, const ms_capture *capture)
{
    if (!tracking->tracker || (tracking->target_process_id == capture->setup.target->process_id &&
                               tracking->process_id == capture->snapshot->process_id &&
                               ms_tracker_follows(tracking->tracker, capture->snapshot->pid)))
        return false;
    ms_page_tracking_end(tracking);
    return true;
}

static ms_error *hint(ms_snapshot *snapshot, const char *text)
{
    return text ? MS_APPEND(&snapshot->hints, text) : &ms_no_memory;
}

static ms_error *find_scope(const ms_selection *selection, const ms_capture_options *options,
                            ms_ranges *out)
{
    if (options->within)
        return ms_ranges_unite(out, options->within);
    if (selection->parts & MS_PART_PROCESS)
        return ms_ranges_add(out, MS_ALL_ADDRESSES);
    return ms_ranges_unite(out, &selection->ranges);
}

static ms_error *find_unchanged(ms_page_tracking *tracking, ms_capture *capture,
                                const ms_ranges *scope, const ms_snapshot *base, ms_ranges *out)
{
    ms_snapshot *snapshot = capture->snapshot;
    const char *pause_reason;
    MS_TRY(ms_tracker_scan(tracking->tracker, snapshot, scope, base ? base->stamp : 0,
                           capture->setup.work, out, &pause_reason));
    if (!pause_reason || tracking->has_reported_pause)
        return NULL;
    tracking->has_reported_pause = true;
    return hint(snapshot,
                ms_arena_format(&snapshot->arena, "tracking is paused while %s", pause_reason));
}

ms_error *ms_capture_tracked(ms_operation *op, ms_capture *capture, const ms_selection *selection,
                             const ms_capture_options *options)
{
    ms_page_tracking *tracking;
    MS_TRY(ms_page_tracking_of(op, &tracking));
    if (ms_page_tracking_review(tracking, capture))
        MS_TRY(hint(capture->snapshot, "tracking ended with the program that it was for; "
                                       "'memsnap track on' starts it for this one"));
    if (!tracking->tracker || !capture->is_local)
        return ms_capture_host(capture, selection, options);

    MS_AUTO(ms_array_free) ms_ranges scope = {0}, unchanged = {0};
    MS_TRY(find_scope(selection, options, &scope));
    MS_TRY(find_unchanged(tracking, capture, &scope, options->base, &unchanged));
    ms_capture_options tracked = *options;
    tracked.unchanged = &unchanged;
    return ms_capture_host(capture, selection, &tracked);
}
