/* The debugger's half of `memsnap check`: a trace of the function, and a verdict on it. */
#include <inttypes.h>

#include "commands/batch/steps.h"

enum {
    CALLS_SHOWN = 3, /* in text, unless -A is given */
};

typedef struct {
    ms_trace *trace; /* null until the first step */
    int channel;
    uint64_t offending, shown;
    uint64_t unjudged; /* as in ms_block_totals, for all calls */
    ms_text doubt;     /* the first reason not to trust the result */
} watch;

static void free_watch(void *state)
{
    ms_text_free(&((watch *)state)->doubt);
}

/* These count as a change even where the bytes are in a hidden class. */
static bool has_heap_damage(const ms_diff *diff)
{
    MS_EACH (warning, &diff->warnings)
        if (warning->code == MS_WARNING_WRITE_AFTER_FREE ||
            warning->code == MS_WARNING_DOUBLE_FREE || warning->code == MS_WARNING_BAD_FREE ||
            warning->code == MS_WARNING_HEAP_HEADER_OVERWRITTEN)
            return true;
    return false;
}

/* Stricter than a diff: even pages past the end of a file are there for a call that extends it. */
static ms_error *require_coverage(const ms_diff *diff)
{
    MS_AUTO(ms_text_free) ms_text text = {0};
    const ms_gap *gap = ms_diff_first_doubt(diff);
    gap = gap ? gap : ms_gaps_find(&diff->gaps, MS_GAP_PAST_FILE_END);
    if (!gap)
        return NULL;
    ms_gap_format(&text, gap);
    const char *sentence = ms_text_string(&text);
    return gap->ranges.count ? ms_fail("%.*s; --allow it, or narrow the check with --region",
                                       (int)strcspn(sentence, ";"), sentence)
                             : ms_fail("%s", sentence);
}

static ms_error *judge(watch *w, const ms_interval *interval)
{
    const ms_view *view = &w->trace->series->view;
    ms_diff *diff = interval->diff;
    bool is_offending = interval->has_changed || has_heap_damage(diff);
    w->offending += is_offending;
    w->unjudged += diff->blocks.unjudged;
    if (is_offending && (w->shown < CALLS_SHOWN || !view->line_budget)) {
        MS_AUTO(ms_sink_free) ms_sink out = ms_batch_output(&w->channel);
        ms_report report = ms_view_report(view, diff, &out);
        report.call = &interval->id;
        report.continues = w->shown++;
        MS_TRY(view->format(&report));
        MS_TRY(ms_sink_flush(&out));
    }
    return require_coverage(diff);
}

static const char *on_end(void *state, ms_operation *op, const ms_interval *interval)
{
    watch *w = state;
    /* A call that ended with the process is left to the tally. */
    if (!op)
        return NULL;
    ms_error *error = interval->diff ? judge(w, interval) : NULL;
    const char *problem = ms_text_string(&interval->problem);
    if (error)
        problem = error->message;
    else if (interval->comparison.has_bad_ignore)
        problem = interval->error->message;
    if (*problem && !w->doubt.length)
        ms_text_format(&w->doubt, "call %" PRIu64 " of %s: %s", interval->id.index,
                       interval->id.name, problem);
    ms_error_free(error);
    return NULL;
}

static ms_error *start_trace(ms_operation *op, watch *w)
{
    MS_AUTO(ms_batch_request_free) ms_batch_request request = {0};
    ms_trace *trace;
    MS_TRY(ms_batch_make_trace(op, w->channel, NULL, &request, &trace));
    trace->is_silent = true;
    trace->notes_frees = true;
    trace->series->view.diff.hides_heap_growth = true;
    trace->series->view.ignore_option = "--allow";
    MS_TRY(ms_trace_start(op, trace));
    w->trace = trace;
    static const ms_listener listener = {.on_end = on_end};
    MS_TRY(ms_series_listen(trace->series, &listener, w));
    return ms_batch_arm(w->channel);
}

/* A verdict needs calls that were all seen to return, and a program that ran to its end. */
static ms_error *require_evidence(const ms_operation *op, const watch *w)
{
    const ms_trace *trace = w->trace;
    const ms_tally *tally = &trace->tally;
    MS_TRY(ms_text_check(&w->doubt));
    if (w->doubt.length)
        return ms_fail("%s", w->doubt.data);
    MS_TRY(ms_batch_require_end(op->host.target));
    if (tally->outcomes[MS_OUTCOME_SAME] + tally->outcomes[MS_OUTCOME_DIFFERENT] != tally->begun)
        return ms_fail("a call of %s: %s", trace->function, tally->first_problem);
    if (!tally->begun)
        return ms_fail("%s was never called%s%s", trace->function,
                       trace->skip ? " after the skipped calls" : "",
                       trace->is_pending ? "; check its name, and that it is not inlined" : "");
    return NULL;
}

static ms_error *send_verdict(ms_operation *op, const watch *w)
{
    /* This ends the calls that the process died in. */
    ms_traces *traces;
    MS_TRY(ms_traces_of(op, &traces));
    MS_TRY(require_evidence(op, w));
    MS_AUTO(ms_text_free) ms_text reason = {0};
    uint64_t calls = w->trace->tally.begun;
    ms_text_format(&reason, "%s changed ", w->trace->function);
    if (w->offending)
        ms_text_format(&reason, "more than is allowed in %s of", ms_count(w->offending).text);
    else
        ms_text_add(&reason, w->trace->series->view.ignored.count ? "only what is allowed in"
                                                                  : "nothing in");
    ms_text_format(&reason, " %s call%s", ms_count(calls).text, ms_plural(calls));
    if (w->trace->has_ended)
        ms_text_add(&reason, "; --limit left any later ones unchecked");
    if (w->unjudged && !w->offending)
        ms_text_format(&reason,
                       "; a write after free is not ruled out for %s changed byte%s in freed "
                       "blocks (in a debugger: memsnap trace %s --show freed)",
                       ms_count(w->unjudged).text, ms_plural(w->unjudged), w->trace->function);
    if (w->shown < w->offending)
        ms_text_format(&reason, "; the first %d are shown, and -A shows all", CALLS_SHOWN);
    return ms_batch_send(w->channel, w->offending ? MS_BATCH_DIFFERENT : MS_BATCH_PASSED,
                         ms_text_string(&reason), reason.length);
}

ms_error *ms_check_step(ms_operation *op, int channel)
{
    static const ms_feature feature = {sizeof(watch), free_watch};
    watch *w;
    MS_TRY(ms_workspace_feature(op->workspace, &feature, (void **)&w));
    w->channel = channel;
    return ms_batch_end_step(channel, w->trace ? send_verdict(op, w) : start_trace(op, w));
}
