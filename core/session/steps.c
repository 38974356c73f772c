#include "core/session/steps.h"

#include "core/report/inventory.h"
#include "core/session/take.h"

static ms_error *begin_capture(const ms_series *series, ms_operation *op, ms_capture *capture)
{
    capture->skips_registers = !series->view.diff.is_for_growth;
    return ms_take_begin_step(op, capture);
}

static ms_error *begin_in(ms_series *series, ms_operation *op, ms_capture *capture)
{
    MS_TRY(ms_take_into(op, capture, &series->what, NULL));
    /* A mistake in --ignore should show before the program has moved. */
    MS_AUTO(ms_comparison_free) ms_comparison unused = {0};
    ms_scope scope = ms_capture_scope(capture);
    ms_named_snapshot now = {MS_LIVE_NAME, capture->snapshot};
    MS_TRY(ms_comparison_ignore(&unused, op, &series->view, &scope, now, now));
    ms_series_set_last(series, capture->snapshot);
    MS_EACH (hint, &capture->snapshot->hints)
        ms_write_remark(ms_operation_out(op), "note", *hint);
    return NULL;
}

ms_error *ms_steps_begin(ms_series *series, ms_operation *op)
{
    MS_AUTO(ms_capture_end) ms_capture capture = {0};
    MS_TRY(begin_capture(series, op, &capture));
    return begin_in(series, op, &capture);
}

static bool is_new_process(const ms_series *series, const ms_capture *capture)
{
    return !series->last || series->last->process_id != capture->snapshot->process_id;
}

ms_error *ms_steps_catch_up(ms_series *series, ms_operation *op)
{
    MS_AUTO(ms_capture_end) ms_capture capture = {0};
    MS_TRY(begin_capture(series, op, &capture));
    if (is_new_process(series, &capture))
        return begin_in(series, op, &capture);
    MS_TRY(ms_take_reread(op, &capture, series->last, NULL, false));
    ms_series_set_last(series, capture.snapshot);
    return NULL;
}

/* The present becomes the series' last snapshot, whether or not this succeeds. */
static ms_error *compare(ms_series *series, ms_operation *op, const ms_capture *capture,
                         ms_interval *step)
{
    ms_scope scope = ms_capture_scope(capture);
    ms_named_snapshot old = {MS_LIVE_NAME, series->last}, new = {MS_LIVE_NAME, capture->snapshot};
    /* A local that --ignore names is out of scope after its function has returned. */
    ms_error *error = ms_error_except(
        ms_comparison_ignore(&step->comparison, op, &series->view, &scope, old, new),
        MS_ERROR_NOT_FOUND);
    if (!error)
        return ms_series_advance(series, op, step, capture->snapshot);
    ms_series_set_last(series, capture->snapshot);
    return error;
}

/* "main.c:41 -> 42", or both in full. */
static void format_move(const char *from, const char *to, ms_text *out)
{
    const char *colon = strrchr(from, ':');
    size_t file = colon ? (size_t)(colon + 1 - from) : 0;
    ms_text_format(out, "%s -> %s", from, to + (strncmp(from, to, file) == 0 ? file : 0));
}

ms_error *ms_steps_finish(ms_series *series, ms_operation *op, uint64_t index)
{
    MS_AUTO(ms_capture_end) ms_capture capture = {0};
    MS_TRY(begin_capture(series, op, &capture));
    if (is_new_process(series, &capture))
        return begin_in(series, op, &capture);
    MS_TRY(ms_take_reread(op, &capture, series->last, NULL, false));

    MS_AUTO(ms_text_free) ms_text move = {0};
    format_move(series->last->location, capture.snapshot->location, &move);
    MS_AUTO(ms_interval_free)
    ms_interval step = {{"step", ms_text_string(&move), index}, op->host.target->process_id};
    step.error = compare(series, op, &capture, &step);
    if (!step.error)
        step.error = ms_text_check(&move);
    ms_series_finish(series, op, &step);
    return MS_TAKE(step.error);
}
