/* What becomes of a traced call once its diff is made. */
#include <inttypes.h>
#include <stdio.h>

#include "core/diff/verdict.h"
#include "core/session/tracing.h"

enum {
    LOGGED_LINES = 200,
};

typedef struct findings {
    uint64_t nans, infinities;
    ms_text report; /* for the log */
    ms_text problem;
} findings;

static void free_findings(findings *found)
{
    ms_text_free(&found->report);
    ms_text_free(&found->problem);
}

static ms_error *render_for_log(const ms_trace *trace, const ms_trace_result *result, ms_text *out)
{
    MS_AUTO(ms_sink_free) ms_sink sink = ms_sink_to_text(out);
    ms_report report = {.diff = result->diff,
                        .out = &sink,
                        .limit = MS_NO_LIMIT,
                        .line_budget = LOGGED_LINES,
                        .depth = trace->view.depth,
                        .call = &result->traced};
    MS_TRY(ms_report_text(&report));
    return ms_sink_flush(&sink);
}

static ms_error *print(ms_trace *trace, ms_sink *out, const ms_trace_result *result)
{
    ms_report report = ms_view_report(&trace->view, result->diff, out);
    report.call = &result->traced;
    report.continues = trace->has_written;
    trace->has_written = true;
    ms_error *error = trace->view.format(&report);
    ms_error *failure = ms_sink_flush(out);
    ms_error_free(error ? failure : NULL);
    return error ? error : failure;
}

/* Without this, a trace that waits for a NaN would run past it in silence. */
static void warn_if_untyped(ms_trace *trace, ms_operation *op, const ms_diff *diff)
{
    MS_EACH (group, &diff->groups) {
        const ms_object *object = &group->place.object;
        if (trace->has_warned || group->class != MS_CLASS_DEVICE || object->type || !object->name)
            continue;
        trace->has_warned = true;
        ms_sink *out = ms_operation_out(op);
        ms_sink_add(out, "warning: the type of ");
        ms_sink_add_name(out, object->name);
        ms_sink_add(out,
                    " is unknown, so a NaN there goes unseen; trace with -t float, f64 or f16\n");
    }
}

static ms_error *examine(ms_trace *trace, ms_operation *op, const ms_trace_result *result,
                         findings *found)
{
    if (result->abandoned)
        MS_TRY(ms_diff_warn(result->diff, MS_WARNING_CALL_ABANDONED,
                            "it did not return: %s; these are its changes up to then",
                            result->abandoned));
    if (result->diff->groups.count && !trace->view.diff.raw)
        MS_TRY(ms_diff_count_new_nans(result->diff, &found->nans, &found->infinities));
    if (trace->stops_on_nan)
        warn_if_untyped(trace, op, result->diff);
    MS_TRY(render_for_log(trace, result, &found->report));
    if (trace->observer || (trace->is_quiet && !trace->file))
        return NULL;
    return print(trace, trace->file ? &trace->file->sink : ms_operation_out(op), result);
}

/* True if the call made a change that is not hidden. */
static bool count(ms_trace *trace, const ms_trace_result *result, ms_text *problem)
{
    ms_trace_tally *tally = &trace->tally;
    ms_error *verdict = result->diff ? ms_diff_require_same(result->diff) : NULL;
    bool differs = verdict && verdict->code == MS_ERROR_DIFFERENT;
    const ms_snapshot *new = result->diff ? result->diff->new : NULL;
    if (result->error)
        ms_text_format(problem, "not compared: %s", result->error->message);
    else if (result->abandoned)
        ms_text_format(problem, "it did not return: %s", result->abandoned);
    else if (verdict && !differs)
        ms_text_add(problem,
                    (new != NULL) && new->notes.count ? new->notes.items[0] : verdict->message);
    ms_error_free(verdict);

    ++*(result->abandoned ? &tally->abandoned
        : problem->length ? &tally->failed
        : differs         ? &tally->differing
                          : &tally->same);
    if (problem->length && !*tally->first_problem)
        (void)snprintf(tally->first_problem, sizeof tally->first_problem, "%s",
                       ms_text_string(problem));
    return differs;
}

static void log_call(ms_trace *trace, const ms_trace_result *result, const findings *found)
{
    MS_AUTO(ms_text_free) ms_text summary = {0};
    bool has_report = result->diff && !result->error;
    if (has_report)
        ms_log_summarize(result->diff, found->nans, found->infinities, &summary);
    else
        ms_text_format(&summary, "%.*s", 2 * MS_LOG_NAME_LIMIT, ms_text_string(&found->problem));
    ms_error_free(ms_log_add(&trace->traces->log,
                             &(ms_log_entry){.process_id = trace->process_id,
                                             .index = result->traced.index,
                                             .name = result->traced.name,
                                             .summary = ms_text_string(&summary),
                                             .report = has_report ? found->report.data : NULL}));
}

static void say(ms_sink *out, const char *lead, const ms_traced_call *traced, const char *text)
{
    ms_sink_format(out, "%s%s #%" PRIu64 " ", lead, traced->kind, traced->index);
    ms_sink_add_name(out, traced->name);
    ms_sink_add(out, ": ");
    ms_sink_add_name(out, text);
    ms_sink_add(out, "\n");
}

/* A problem belongs on the console even when reports go elsewhere, but not once for every call. */
static void say_problem(ms_trace *trace, ms_sink *out, const ms_trace_result *result,
                        const char *problem)
{
    bool is_on_console = result->diff && !result->error && !trace->file && !trace->is_quiet;
    if (!*problem || is_on_console || strcmp(problem, ms_text_string(&trace->last_problem)) == 0)
        return;
    say(out, "", &result->traced, problem);
    ms_text_truncate(&trace->last_problem, 0);
    ms_text_add(&trace->last_problem, problem);
}

static const char *reason_to_stop(const ms_trace *trace, const ms_trace_result *result,
                                  const findings *found, bool differs)
{
    if (result->error == &ms_interrupted)
        return "interrupted";
    if (result->is_fault && (trace->stops_on_nan || trace->stops_on_change))
        return "the device faulted";
    if (trace->stops_on_nan && found->nans)
        return "it made a new NaN";
    return trace->stops_on_change && differs ? "it made a change" : NULL;
}

bool ms_trace_finish_call(ms_trace *trace, ms_operation *op, ms_trace_result result)
{
    MS_AUTO(free_findings) findings found = {0};
    if (result.diff && !result.error)
        result.error = examine(trace, op, &result, &found);
    bool differs = count(trace, &result, &found.problem);
    log_call(trace, &result, &found);
    const char *problem = ms_text_string(&found.problem);
    const char *reason = reason_to_stop(trace, &result, &found, differs);
    if (op && trace->observer)
        ms_error_free(trace->observer(trace->observer_context, op, &result.traced,
                                      result.error ? NULL : result.diff,
                                      *problem ? problem : NULL));
    else if (op)
        say_problem(trace, ms_operation_out(op), &result, problem);
    if (op && reason && trace->is_quiet && !trace->file)
        ms_sink_add(ms_operation_out(op), ms_text_string(&found.report));
    if (op && reason)
        say(ms_operation_out(op), "Stopped after ", &result.traced, reason);
    ms_error_free(result.error);
    return reason;
}
