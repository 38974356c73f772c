#include "commands/tracing.h"

#include "commands/take.h"

const ms_option ms_trace_options[] = {
    {"kernels", 0, NULL, "trace every OpenMP, OpenCL and CUDA kernel launch"},
    {"match", 0, "REGEX", "only kernels or overloads whose name matches"},
    {"skip", 0, "N", "leave the first N matching calls alone"},
    {"limit", 0, "N", "end the trace after N calls"},
    {"stop-on", 0, "EVENT", "stop after a call that made a change, or a new nan"},
    {"quiet", 'q', NULL, "print only problems and stops; 'memsnap log' has the rest"},
    {"off", 0, NULL, "end this trace, or all"},
    {0},
};

static void free_trace(ms_trace *trace, ms_target *target)
{
    if (trace->source)
        trace->destroy(trace->source, target);
    if (trace->has_pattern)
        regfree(&trace->pattern);
    ms_file_drop(&trace->file);
    ms_what_free(&trace->what);
    ms_view_free(&trace->view);
    ms_text_free(&trace->last_problem);
    ms_arena_free(&trace->arena);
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

static ms_error *keep(ms_trace *trace, const char **word)
{
    return !*word || (*word = ms_arena_string(&trace->arena, *word)) ? NULL : &ms_no_memory;
}

static ms_error *read_what(const ms_args *args, ms_trace *trace)
{
    ms_what *what = &trace->what;
    MS_TRY(ms_what_from_args(args, trace->function ? 1 : 0, what));
    ms_words *lists[] = {&what->expressions, &what->sections, &what->modules, &what->devices};
    for (size_t i = 0; i < MS_COUNT(lists); i++)
        MS_EACH (word, lists[i])
            MS_TRY(keep(trace, word));
    if (what->type && trace->function && !what->expressions.count && !ms_what_has_devices(what))
        return ms_fail("-t needs a range or a device buffer to apply to");
    return keep(trace, &what->type);
}

static ms_error *read_pattern(const char *pattern, ms_trace *trace)
{
    int problem = pattern ? regcomp(&trace->pattern, pattern, REG_EXTENDED | REG_NOSUB) : 0;
    trace->has_pattern = pattern && !problem;
    if (!problem)
        return NULL;
    char reason[128];
    regerror(problem, &trace->pattern, reason, sizeof reason);
    return ms_fail("--match needs an extended regular expression, not '%s': %s", pattern, reason);
}

static ms_error *read_options(const ms_args *args, ms_trace *trace)
{
    static const char *const events[] = {"change", "nan", NULL};
    MS_TRY(keep(trace, &trace->function));
    MS_TRY(read_what(args, trace));
    MS_TRY(ms_view_from_args(args, &trace->view));
    MS_TRY(read_pattern(ms_args_value(args, "match"), trace));
    MS_EACH (given, &args->options) {
        size_t event;
        if (!ms_option_is(given, "stop-on"))
            continue;
        MS_TRY(ms_option_choose("event", given->value, events, &event));
        *(event ? &trace->stops_on_nan : &trace->stops_on_change) = true;
    }
    if (trace->stops_on_nan && trace->view.diff.raw)
        return ms_fail("--raw compares bytes and not floats, so it cannot stop on nan");
    uint64_t limit = UINT64_MAX;
    MS_TRY(ms_args_count(args, "skip", &trace->skip));
    MS_TRY(ms_args_count(args, "limit", &limit));
    if (!limit)
        return ms_fail("--limit must be 1 or more");
    trace->last = trace->skip + ms_min(limit, UINT64_MAX - trace->skip);
    trace->is_quiet = ms_args_has(args, "quiet");
    return NULL;
}

static ms_error *open_output(ms_trace *trace)
{
    const char *path = trace->view.output;
    if (!path)
        return NULL;
    MS_EACH (other, &trace->traces->all)
        if ((*other)->file && strcmp((*other)->view.output, path) == 0 &&
            *other != ms_traces_find(trace->traces, trace->function))
            return ms_fail("another trace is writing to %s; give each a file of its own", path);
    return ms_file_create(path, MS_FILE_IN_PLACE, &trace->file);
}

static ms_error *begin(ms_operation *op, const ms_args *args, ms_trace *trace)
{
    MS_TRY(read_options(args, trace));
    MS_TRY(MS_RESERVE(&trace->traces->all, trace->traces->all.count + 1));
    MS_TRY(open_output(trace));
    ms_trace *replaced = ms_traces_find(trace->traces, trace->function);
    if (replaced) {
        replaced->is_replaced = true;
        ms_trace_remove(op, replaced);
    }
    MS_TRY(trace->function ? ms_trace_function(op, trace) : ms_trace_kernels(op, trace));
    return MS_APPEND(&trace->traces->all, trace);
}

ms_error *ms_trace_start(ms_operation *op, const ms_args *args, ms_trace **out)
{
    ms_target *target = op->host.target;
    if (!target)
        return ms_fail("there is no program to trace; load or attach to one first");
    if (!target->control)
        return ms_fail("a core file makes no calls; trace a live process");
    bool of_kernels = ms_args_has(args, "kernels");
    if (!of_kernels && (!args->words.count || !*args->words.items[0]))
        return ms_fail("name a function to trace, or give --kernels");
    ms_traces *traces;
    MS_TRY(ms_traces_of(op, &traces));
    ms_trace *trace = malloc(sizeof *trace);
    if (!trace)
        return &ms_no_memory;
    *trace = (ms_trace){.function = of_kernels ? NULL : args->words.items[0],
                        .session = op->session,
                        .front_end = op->host.front_end,
                        .traces = traces,
                        .process_id = target->process_id};
    ms_error *error = begin(op, args, trace);
    if (error)
        free_trace(trace, target);
    else
        *out = trace;
    return error;
}

ms_error *ms_trace_enter(ms_trace *trace, const ms_hit *hit, ms_operation *op)
{
    if (trace->process_id != hit->target->process_id) {
        trace->process_id = hit->target->process_id;
        trace->matched = 0;
        trace->tally = (ms_trace_tally){0};
        ms_text_truncate(&trace->last_problem, 0);
    }
    ms_host host = {trace->front_end, NULL, hit->target, hit->out, hit->work};
    return ms_operation_begin(op, trace->session, &host);
}

bool ms_trace_matches(const ms_trace *trace, const char *name)
{
    return !trace->has_pattern || regexec(&trace->pattern, name, 0, NULL, 0) == 0;
}
