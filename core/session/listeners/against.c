#include "core/base/file.h"
#include "core/base/inputs.h"
#include "core/session/open.h"
#include "core/session/reference/reference.h"
#include "core/session/tracing.h"

enum {
    CONSOLE_LINES = 12, /* of a report that goes to a file in full */
};

const char ms_differs_reason[] = "it differs from the recording";

typedef struct {
    ms_trace *trace;
    ms_recording *recording; /* null until there is a process to expand its path for */
    ms_reference reference;
    uint64_t process_id;
    bool has_failed, has_warned; /* in that process */
    ms_file *file;               /* the view's output, or null */
    bool has_written;
} follower;

static bool matches(const void *trace, const ms_traced_call *call)
{
    return ms_trace_matches_kernel(trace, call->linkage_name ? call->linkage_name : call->name);
}

static ms_error *open_recording(follower *self, ms_operation *op)
{
    MS_AUTO(ms_text_free) ms_text path = {0};
    MS_AUTO(ms_opened_free) ms_opened opened = {0};
    MS_AUTO(ms_recording_drop) ms_recording *earlier = MS_TAKE(self->recording);
    MS_TRY(ms_expand_run_path(self->trace->against, self->trace->pid, &path));
    MS_TRY(ms_open_file(op, &(ms_open_settings){0}, path.data, &opened));
    MS_TRY(ms_open_recording(op, &opened, &self->recording));
    MS_TRY(ms_inputs_remember_path(self->recording->path, MS_HOLDS_RECORDING));
    self->reference.good = self->recording;
    self->reference.good_name = self->recording->path;
    return ms_reference_check(&self->reference);
}

static ms_error *follow_process(follower *self, ms_operation *op)
{
    if (self->process_id == self->trace->process_id)
        return NULL;
    self->process_id = self->trace->process_id;
    self->has_failed = self->has_warned = false;
    ms_reference_rewind(&self->reference);
    return strchr(self->trace->against, '%') ? open_recording(self, op) : NULL;
}

static ms_error *print(follower *self, ms_operation *op, const ms_call_finding *finding)
{
    const ms_view *view = &self->trace->series->view;
    ms_report report = ms_finding_report(finding, view, ms_operation_out(op));
    report.continues = self->has_written;
    self->has_written = true;
    if (!self->file)
        return view->format(&report);
    report.out = &self->file->sink;
    MS_TRY(view->format(&report));
    MS_TRY(ms_sink_flush(report.out));
    if (!finding->divergence.kind)
        return NULL;
    report.out = ms_operation_out(op);
    report.limit = MS_NO_LIMIT;
    report.line_budget = CONSOLE_LINES;
    return ms_report_text(&report);
}

/* Takes `error`. Returns a reason to stop. */
static const char *fail(follower *self, ms_operation *op, ms_error *error)
{
    MS_AUTO(ms_text_free) ms_text text = {0};
    if (!error)
        return NULL;
    self->has_failed = true;
    ms_text_format(&text, "the run is no longer compared: %s", error->message);
    ms_tally_add(&self->trace->tally.doubts, "%s", ms_text_string(&text));
    ms_write_line(ms_operation_out(op), "error: ", &text);
    ms_error_free(error);
    return "it could not be compared with the recording";
}

static const char *on_end(void *state, ms_operation *op, const ms_interval *interval)
{
    follower *self = state;
    MS_AUTO(ms_call_finding_free) ms_call_finding finding = {0};
    if (!op)
        return NULL;
    ms_error *error = follow_process(self, op);
    if (!error && !self->has_failed)
        error = ms_reference_compare(&self->reference, op, &interval->record,
                                     &interval->comparison.ignored, &finding);
    if (!error && finding.divergence.kind)
        error = print(self, op, &finding);
    if (error)
        return fail(self, op, error);
    if (finding.divergence.kind)
        return ms_tally_event(&self->trace->tally, interval, ms_differs_reason);
    /* The trace tells of its own problems. */
    if (*self->reference.progress.doubt && !self->has_warned && !self->trace->tally.incomplete)
        ms_interval_write_line(ms_operation_out(op), "warning: ", interval,
                               self->reference.progress.doubt);
    self->has_warned = *self->reference.progress.doubt;
    return NULL;
}

static ms_error *conclude(follower *self, ms_operation *op)
{
    ms_tally *tally = &self->trace->tally;
    MS_AUTO(ms_call_finding_free) ms_call_finding finding = {0};
    MS_AUTO(ms_text_free) ms_text result = {0};
    MS_TRY(follow_process(self, op));
    if (self->has_failed || !tally->begun)
        return NULL;
    ms_run_ending ending = {self->trace->has_ended ? MS_RUN_LEFT : MS_RUN_EXITED};
    MS_TRY(ms_reference_end(&self->reference, op, ending, &finding));
    if (finding.divergence.kind) {
        ms_tally_add(&tally->events, "the program's end, which came before that of %s",
                     self->reference.good_name);
        return print(self, op, &finding);
    }
    if (*self->reference.progress.doubt && !tally->incomplete)
        ms_tally_add(&tally->doubts, "%s", self->reference.progress.doubt);
    if (self->reference.progress.same != tally->begun && tally->events.count)
        return NULL;
    ms_reference_format_result(&result, &self->reference);
    ms_tally_add(&tally->results, "%s", ms_text_string(&result));
    if (!self->file && self->trace->series->view.is_text)
        return NULL;
    ms_call_finding_free(&finding);
    MS_TRY(ms_reference_sum_up(&self->reference, op, &finding));
    return print(self, op, &finding);
}

static void on_close(void *state, ms_operation *op, bool is_exit)
{
    if (is_exit)
        fail(state, op, conclude(state, op));
}

static void destroy(void *state)
{
    follower *self = state;
    ms_reference_rewind(&self->reference);
    ms_recording_drop(&self->recording);
    ms_file_drop(&self->file);
}

ms_error *ms_listen_against(ms_trace *trace, ms_operation *op)
{
    static const ms_listener listener = {
        .needs_record = true, .on_end = on_end, .on_close = on_close, .destroy = destroy};
    const ms_view *view = &trace->series->view;
    follower *self;
    MS_TRY(ms_series_listen_new(trace->series, &listener, sizeof *self, (void **)&self));
    *self = (follower){
        trace, .process_id = UINT64_MAX,
        .reference = {.bad_name = "this run", .view = view, .filter = matches, .context = trace}};
    MS_TRY(ms_trace_describe(trace, &self->reference.bad));
    if (trace->pid || !strchr(trace->against, '%'))
        MS_TRY(ms_error_wrap(open_recording(self, op), "--against"));
    return view->output ? ms_file_create(view->output, MS_FILE_IN_PLACE, &self->file) : NULL;
}
