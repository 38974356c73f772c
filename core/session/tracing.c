#include "core/session/internal.h"

static void free_trace(ms_trace *trace, ms_target *target)
{
    if (trace->source)
        trace->destroy(trace->source, target);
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

static ms_error *add_listeners(ms_trace *trace)
{
    ms_series *series = trace->series;
    bool has_file = series->view.output;
    MS_TRY(ms_listen_tally(series, &trace->tally));
    MS_TRY(ms_listen_log(series, &trace->traces->log, trace->is_quiet && !has_file));
    MS_TRY(ms_listen_stop(series, trace->stop_on));
    if (trace->is_silent)
        return NULL;
    MS_TRY(ms_listen_problems(series, !trace->is_quiet && !has_file));
    return has_file || !trace->is_quiet ? ms_listen_print(series, NULL) : NULL;
}

static ms_error *begin(ms_operation *op, ms_trace *trace)
{
    MS_TRY(ms_traces_of(op, &trace->traces));
    MS_TRY(MS_RESERVE(&trace->traces->all, trace->traces->all.count + 1));
    MS_TRY(check_output(trace));
    MS_TRY(add_listeners(trace));
    ms_trace *replaced = ms_traces_find(trace->traces, trace->function);
    if (replaced) {
        replaced->is_replaced = true;
        ms_trace_remove(op, replaced);
    }
    MS_TRY(trace->function ? ms_trace_function(op, trace) : ms_trace_kernels(op, trace));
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
    }
    ms_host host = {trace->front_end, NULL, hit->target, hit->out, hit->work};
    return ms_operation_begin(op, trace->session, &host);
}

bool ms_trace_matches(const ms_trace *trace, const char *name)
{
    return !trace->has_pattern || regexec(&trace->pattern, name, 0, NULL, 0) == 0;
}
