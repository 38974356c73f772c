#include "core/device/channel.h"
#include "core/device/display_name.h"
#include "core/report/inventory.h"
#include "core/select/what.h"
#include "core/session/internal.h"

static void free_trace(ms_trace *trace, ms_target *target)
{
    if (trace->source)
        trace->destroy(trace->source, target);
    if (target && trace->at_exit)
        target->control->remove_breakpoint(target, trace->at_exit);
    if (trace->has_pattern)
        regfree(&trace->pattern);
    ms_series_drop(&trace->series);
    free(trace);
}

static void destroy_traces(void *state)
{
    ms_traces *traces = state;
    MS_EACH (trace, &traces->all)
        free_trace(*trace, NULL);
    ms_array_free(&traces->all);
    ms_log_free(&traces->log);
    if (traces->hooks)
        ms_hooks_free(traces->hooks);
}

ms_error *ms_traces_of(ms_operation *op, ms_traces **out)
{
    static const ms_feature feature = {sizeof(ms_traces), destroy_traces};
    MS_TRY(ms_workspace_feature(op->workspace, &feature, (void **)out));
    MS_EACH (trace, &(*out)->all)
        if ((*trace)->review && op->host.target)
            (*trace)->review((*trace)->source, op->host.target);
    return NULL;
}

ms_trace *ms_traces_find(const ms_traces *traces, const char *function)
{
    MS_EACH (trace, &traces->all) {
        const char *own = (*trace)->function;
        if (own && function ? strcmp(own, function) == 0 : own == function)
            return *trace;
    }
    return NULL;
}

void ms_trace_remove(ms_operation *op, ms_trace *trace)
{
    ms_traces *traces = trace->traces;
    const ms_target *target = op->host.target;
    if (target && target->state == MS_PROCESS_STOPPED && target->process_id == trace->process_id &&
        !trace->has_exited)
        ms_series_close(trace->series, op, false);
    size_t kept = 0;
    MS_EACH (other, &traces->all)
        if (*other != trace)
            traces->all.items[kept++] = *other;
    traces->all.count = kept;
    free_trace(trace, op->host.target);
}

ms_error *ms_trace_create(const char *function, ms_trace **out)
{
    MS_AUTO(ms_trace_drop) ms_trace *trace = calloc(1, sizeof *trace);
    if (!trace)
        return &ms_no_memory;
    MS_TRY(ms_series_create(&trace->series));
    if (function && !(trace->function = ms_arena_string(&trace->series->arena, function)))
        return &ms_no_memory;
    trace->last = UINT64_MAX;
    *out = MS_TAKE(trace);
    return NULL;
}

void ms_trace_free(ms_trace *trace)
{
    free_trace(trace, NULL);
}

ms_error *ms_trace_set_pattern(ms_trace *trace, const char *pattern)
{
    if (!(trace->pattern_text = ms_arena_string(&trace->series->arena, pattern)))
        return &ms_no_memory;
    int problem = regcomp(&trace->pattern, pattern, REG_EXTENDED | REG_NOSUB);
    trace->has_pattern = !problem;
    if (!problem)
        return NULL;
    char reason[128];
    regerror(problem, &trace->pattern, reason, sizeof reason);
    return ms_fail("--match needs an extended regular expression, not '%s': %s", pattern, reason);
}

static ms_error *check_output(const ms_trace *trace)
{
    const char *path = trace->series->view.output;
    MS_EACH (other, &trace->traces->all) {
        const char *taken = (*other)->series->view.output;
        if (path && taken && strcmp(path, taken) == 0 &&
            *other != ms_traces_find(trace->traces, trace->function))
            return ms_fail("another trace is writing to %s; give each a file of its own", path);
    }
    return NULL;
}

static ms_error *add_listeners(ms_operation *op, ms_trace *trace)
{
    ms_series *series = trace->series;
    bool has_file = series->view.output;
    MS_TRY(ms_listen_tally(series, &trace->tally));
    MS_TRY(ms_listen_log(series, &trace->traces->log,
                         trace->against || (trace->is_quiet && !has_file)));
    if (trace->against)
        MS_TRY(ms_listen_against(trace, op));
    if (trace->record)
        MS_TRY(ms_listen_record(trace));
    MS_TRY(ms_listen_stop(series, trace->stop_on, &trace->tally));
    if (trace->stop_on & MS_STOP_ON_CORRUPTION)
        MS_TRY(ms_listen_corruption(series, !has_file, &trace->tally));
    if (!trace->function && trace->stop_on & MS_STOP_ON_NAN)
        MS_TRY(ms_listen_copied_nans(series, &trace->tally));
    if (trace->is_silent)
        return NULL;
    bool prints_all = !trace->against && (has_file || !trace->is_quiet);
    MS_TRY(ms_listen_problems(series, prints_all && !has_file));
    return prints_all ? ms_listen_print(series, NULL) : NULL;
}

static ms_error *begin(ms_operation *op, ms_trace *trace)
{
    MS_TRY(ms_traces_of(op, &trace->traces));
    MS_TRY(MS_RESERVE(&trace->traces->all, trace->traces->all.count + 1));
    MS_TRY(check_output(trace));
    MS_TRY(add_listeners(op, trace));
    ms_trace *replaced = ms_traces_find(trace->traces, trace->function);
    if (replaced && trace->against && replaced->tally.begun && trace->pid &&
        replaced->process_id == trace->process_id)
        ms_write_remark(ms_operation_out(op), "warning",
                        "numbering starts anew, so the next one is compared with the recording's "
                        "first; run the program again to compare it from its start");
    if (replaced) {
        replaced->is_replaced = true;
        ms_trace_remove(op, replaced);
    }
    ms_channels_close_gates();
    MS_TRY(trace->function ? ms_trace_function(op, trace) : ms_trace_kernels(op, trace));
    MS_TRY(ms_trace_watch_exit(trace, op->host.target));
    return MS_APPEND(&trace->traces->all, trace);
}

ms_error *ms_trace_require_traceable(const ms_target *target)
{
    if (!target)
        return ms_fail("there is no program to trace; load or attach to one first");
    return target->control ? NULL : ms_fail("a core file makes no calls; trace a live process");
}

ms_error *ms_trace_start(ms_operation *op, ms_trace *trace)
{
    trace->session = op->session;
    trace->front_end = op->host.front_end;
    trace->process_id = op->host.target->process_id;
    trace->pid = op->host.target->state == MS_PROCESS_STOPPED ? op->host.target->pid : 0;
    ms_error *error = begin(op, trace);
    if (error)
        free_trace(trace, op->host.target);
    return error;
}

ms_error *ms_trace_enter(ms_trace *trace, const ms_hit *hit, ms_operation *op)
{
    if (trace->process_id != hit->target->process_id) {
        trace->process_id = hit->target->process_id;
        trace->matched = 0;
        trace->tally = (ms_tally){0};
        trace->has_exited = false;
        *trace->open_launch = 0;
    }
    trace->pid = hit->target->pid;
    ms_host host = {trace->front_end, NULL, hit->target, trace->console ? trace->console : hit->out,
                    hit->work};
    return ms_operation_begin(op, trace->session, &host);
}

bool ms_trace_matches(const ms_trace *trace, const char *name)
{
    return !trace->has_pattern || regexec(&trace->pattern, name, 0, NULL, 0) == 0;
}

bool ms_trace_matches_kernel(const ms_trace *trace, const char *linkage_name)
{
    MS_AUTO(ms_text_free) ms_text shown = {0}, full = {0};
    if (ms_trace_matches(trace, linkage_name))
        return true;
    ms_kernel_display_name(linkage_name, &shown);
    ms_kernel_full_name(linkage_name, &full);
    return ms_trace_matches(trace, ms_text_string(&shown)) ||
           ms_trace_matches(trace, ms_text_string(&full));
}

void ms_trace_flush(ms_trace *trace)
{
    if (trace->console)
        ms_error_free(ms_sink_flush(trace->console));
}

void ms_trace_keep_inputs(ms_operation *op, const ms_snapshot *before, ms_error *error)
{
    ms_sink *out = ms_operation_out(op);
    if (!error && before)
        error = ms_workspace_keep_as_oldest(op->workspace, MS_INPUTS_NAME, before);
    if (!error && before) {
        ms_sink_add(out, "  Its inputs are in " MS_INPUTS_NAME ".\n");
        return;
    }
    /* Those of an earlier stop must not pass for this one's. */
    ms_snapshots *all = &op->workspace->snapshots;
    const ms_named_snapshot *stale = ms_snapshots_find(all, MS_INPUTS_NAME);
    if (stale)
        ms_snapshots_remove(all, (size_t)(stale - all->items));
    if (error) {
        ms_sink_add(out, "  Its inputs could not be kept: ");
        ms_sink_add_name(out, error->message);
        ms_sink_add(out, "\n");
    }
    ms_error_free(error);
}

ms_error *ms_trace_describe(const ms_trace *trace, ms_recorded_trace *out)
{
    MS_AUTO(ms_text_free) ms_text what = {0};
    if (!ms_what_is_empty(&trace->series->what))
        ms_what_format(&trace->series->what, &what);
    *out = (ms_recorded_trace){trace->function,
                               ms_arena_string(&trace->series->arena, ms_text_string(&what)),
                               trace->pattern_text, trace->skip, trace->last};
    return out->what ? ms_text_check(&what) : &ms_no_memory;
}
