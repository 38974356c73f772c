#include "core/session/follower.h"

#include "core/report/inventory.h"

void ms_follower_free(ms_follower *follower)
{
    ms_snapshot_drop(&follower->last);
    ms_file_drop(&follower->file);
    ms_view_free(&follower->view);
    ms_what_free(&follower->what);
    ms_arena_free(&follower->arena);
    free(follower);
}

static void remember(ms_follower *follower, const ms_snapshot *present)
{
    ms_snapshot_drop(&follower->last);
    follower->last = ms_snapshot_retain(present);
}

static ms_error *begin_in(ms_follower *follower, ms_operation *op, ms_capture *capture)
{
    MS_TRY(ms_take_into(op, capture, &follower->what, NULL));
    /* A mistake in --ignore should show before the program has moved. */
    MS_AUTO(ms_comparison_free) ms_comparison unused = {0};
    ms_scope scope = ms_capture_scope(capture);
    ms_named_snapshot now = {MS_LIVE_NAME, capture->snapshot};
    MS_TRY(ms_comparison_ignore(&unused, op, &follower->view, &scope, now, now));
    remember(follower, capture->snapshot);
    MS_EACH (hint, &capture->snapshot->hints)
        ms_write_remark(ms_operation_out(op), "note", *hint);
    return NULL;
}

ms_error *ms_follower_begin(ms_follower *follower, ms_operation *op)
{
    MS_AUTO(ms_capture_end) ms_capture capture = {0};
    MS_TRY(ms_take_begin_step(op, &capture));
    return begin_in(follower, op, &capture);
}

/* `before` gets what the present replaces, and stays null in a new run. */
static ms_error *advance(ms_follower *follower, ms_operation *op, ms_capture *capture,
                         const ms_snapshot **before)
{
    MS_TRY(ms_take_begin_step(op, capture));
    if (!follower->last || follower->last->process_id != capture->snapshot->process_id)
        return begin_in(follower, op, capture);
    MS_TRY(ms_take_reread(op, capture, follower->last, NULL, false));
    *before = ms_snapshot_retain(follower->last);
    remember(follower, capture->snapshot);
    return NULL;
}

ms_error *ms_follower_catch_up(ms_follower *follower, ms_operation *op)
{
    MS_AUTO(ms_capture_end) ms_capture capture = {0};
    MS_AUTO(ms_snapshot_drop) const ms_snapshot *before = NULL;
    return advance(follower, op, &capture, &before);
}

/* "main.c:41 -> 42", or both in full. */
static void spell_way(const char *from, const char *to, ms_text *out)
{
    const char *colon = strrchr(from, ':');
    size_t file = colon ? (size_t)(colon + 1 - from) : 0;
    ms_text_format(out, "%s -> %s", from, to + (strncmp(from, to, file) == 0 ? file : 0));
}

static ms_error *print(ms_follower *follower, ms_operation *op, ms_diff *diff, uint64_t index)
{
    MS_AUTO(ms_text_free) ms_text way = {0};
    spell_way(diff->old->location, diff->new->location, &way);
    MS_TRY(ms_text_check(&way));
    ms_sink *out = follower->file ? &follower->file->sink : ms_operation_out(op);
    ms_report report = ms_view_report(&follower->view, diff, out);
    report.call = &(ms_traced_call){"step", ms_text_string(&way), index};
    report.way_to_all = "'memdiff " MS_PREVIOUS_NAME " -A' lists all";
    report.continues = follower->has_written;
    follower->has_written = true;
    MS_TRY(follower->view.format(&report));
    return ms_sink_flush(out);
}

ms_error *ms_follower_report(ms_follower *follower, ms_operation *op, uint64_t index,
                             const ms_snapshot **before)
{
    MS_AUTO(ms_capture_end) ms_capture capture = {0};
    *before = NULL;
    MS_TRY(advance(follower, op, &capture, before));
    if (!*before)
        return NULL;

    MS_AUTO(ms_comparison_free) ms_comparison comparison = {0};
    ms_scope scope = ms_capture_scope(&capture);
    ms_named_snapshot old = {MS_LIVE_NAME, *before}, new = {MS_LIVE_NAME, capture.snapshot};
    /* A local that --ignore names is out of scope after its function has returned. */
    MS_TRY(ms_error_except(ms_comparison_ignore(&comparison, op, &follower->view, &scope, old, new),
                           MS_ERROR_NOT_FOUND));
    MS_TRY(ms_comparison_diff(&comparison, &follower->view, old, new, op->host.work));
    return print(follower, op, comparison.diff, index);
}
