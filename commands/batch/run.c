/* The debugger's half of `memsnap run`: the user's trace, and a verdict on it. */
#include "commands/batch/steps.h"
#include "commands/command.h"
#include "core/base/file.h"
#include "core/report/blame.h"

extern const ms_command ms_command_export;

typedef struct {
    bool has_started;
    ms_trace *trace;
    int channel;
    ms_sink console;
    ms_text prev_path; /* --save-prev */
} traced_run;

static void free_run(void *state)
{
    traced_run *run = state;
    ms_sink_free(&run->console);
    ms_text_free(&run->prev_path);
}

static ms_error *start_trace(ms_operation *op, traced_run *run, const ms_option *own)
{
    MS_AUTO(ms_batch_request_free) ms_batch_request request = {0};
    ms_trace *trace;
    run->has_started = true;
    MS_TRY(ms_batch_make_trace(op, run->channel, own, &request, &trace));
    if (ms_args_has(&request.args, "save-prev"))
        ms_text_add(&run->prev_path, ms_args_value(&request.args, "save-prev"));
    run->console = ms_batch_output(&run->channel);
    trace->console = &run->console;
    MS_TRY(ms_trace_start(op, trace));
    run->trace = trace;
    MS_TRY(ms_text_check(&run->prev_path));
    return ms_batch_arm(run->channel);
}

/* It is only a help, so one that cannot be had is left out. */
static void print_backtrace(ms_target *target, ms_sink *out)
{
    MS_AUTO(ms_blame_free) ms_blame paths = {0};
    const ms_call_path *path = NULL;
    ms_error *error =
        target->stepper ? ms_blame_find_path(&paths, target, target->thread, &path) : NULL;
    /* An interpreter's frames would say nothing. */
    if (!error && path && !ms_is_system_path(path->places.items[path->own].module))
        ms_call_path_print(path, out);
    ms_error_free(error);
}

static ms_error *save_prev(const ms_operation *op, traced_run *run)
{
    const char *path = ms_text_string(&run->prev_path), *extension = strrchr(path, '.');
    const char *words[] = {MS_INPUTS_NAME, "--output", path, "--npz"};
    size_t count = MS_COUNT(words) - (!extension || strcmp(extension, ".npz") != 0);
    ms_host host = op->host;
    host.out = &run->console;
    return ms_command_run(&ms_command_export, op->session, &host, count, words);
}

/* The program is about to be ended, and with it all that a user would look at. */
static ms_error *describe_stop(ms_operation *op, traced_run *run)
{
    print_backtrace(op->host.target, &run->console);
    if (run->prev_path.length)
        return ms_error_wrap(save_prev(op, run), "--save-prev");
    if (ms_snapshots_find(&op->workspace->snapshots, MS_INPUTS_NAME))
        ms_sink_add(&run->console,
                    "To keep " MS_INPUTS_NAME ", add --save-prev FILE.msnap or FILE.npz.\n");
    return NULL;
}

static ms_error *send_verdict(ms_operation *op, traced_run *run)
{
    /* This ends the calls that the process died in. */
    ms_traces *traces;
    MS_TRY(ms_traces_of(op, &traces));
    MS_AUTO(ms_text_free) ms_text reason = {0};
    ms_error *finding = ms_trace_conclude(run->trace, &reason);
    /* This gives a recording its end. */
    ms_trace_remove(op, MS_TAKE(run->trace));
    if (finding && finding->code != MS_ERROR_DIFFERENT)
        return finding;
    bool is_different = finding;
    if (finding) {
        ms_text_truncate(&reason, 0);
        ms_text_add(&reason, finding->message);
        ms_error_free(finding);
    }
    ms_target *target = op->host.target;
    bool is_stopped = is_different && target && target->state == MS_PROCESS_STOPPED;
    MS_TRY(is_stopped ? ms_error_wrap(describe_stop(op, run), "%s. Then", ms_text_string(&reason))
                      : ms_batch_require_end(target));
    MS_TRY(ms_sink_flush(&run->console));
    MS_TRY(ms_text_check(&reason));
    ms_batch_message verdict = is_different ? MS_BATCH_DIFFERENT : MS_BATCH_PASSED;
    MS_TRY(ms_batch_send(run->channel, is_stopped ? MS_BATCH_STOPPED : verdict,
                         ms_text_string(&reason), reason.length));
    /* A debugger that quits lets the program run on, so wait for the other half to end both. */
    return is_stopped ? ms_batch_receive(run->channel, &(int){0}, &reason) : NULL;
}

ms_error *ms_run_step(ms_operation *op, int channel, const ms_option *own)
{
    static const ms_feature feature = {sizeof(traced_run), free_run};
    traced_run *run;
    MS_TRY(ms_workspace_feature(op->workspace, &feature, (void **)&run));
    run->channel = channel;
    if (run->has_started && !run->trace)
        return NULL;
    ms_error *error = run->trace ? send_verdict(op, run) : start_trace(op, run, own);
    ms_error_free(ms_sink_flush(&run->console));
    return ms_batch_end_step(channel, error);
}
