/* The options of every command that starts a trace. */
#include "commands/shared_options.h"
#include "core/select/named_types.h"
#include "core/select/what.h"

const ms_option ms_trace_options[] = {
    {"kernels", 0, NULL, "trace every OpenMP, OpenCL and CUDA kernel launch"},
    {"match", 0, "REGEX", "only kernels or overloads whose name matches"},
    {"skip", 0, "N", "leave the first N matching calls alone"},
    {"limit", 0, "N", "end the trace after N calls"},
    {"stop-on", 0, "EVENT",
     "stop after a call that made a change, a new nan or inf, or corruption"},
    {"record", 0, "FILE", "keep every call in FILE; %r is the MPI rank, and %p the pid"},
    {"against", 0, "FILE", "stop after a call whose results differ from that recording's"},
    MS_BY_NAME_OPTION,
    {"quiet", 'q', NULL, "print only problems and stops; 'memsnap log' has the rest"},
    {"off", 0, NULL, "end this trace, or all"},
    {0},
};

static ms_error *read_traced_memory(const ms_args *args, ms_trace *trace)
{
    ms_what *what = &trace->series->what;
    MS_TRY(ms_what_from_args(args, trace->function ? 1 : 0, what));
    if (what->type && trace->function && !what->expressions.count && !ms_what_has_devices(what))
        return ms_fail("-t needs a range or a device buffer to apply to");
    if (trace->function)
        MS_TRY(ms_what_check_named_types(what));
    return ms_what_copy_strings(what, &trace->series->arena);
}

static ms_error *read_stop_events(const ms_args *args, ms_trace *trace)
{
    static const char *const events[] = {"change", "nan", "inf", "corruption", NULL};
    MS_EACH (given, &args->options) {
        size_t event;
        if (!ms_option_is(given, "stop-on"))
            continue;
        MS_TRY(ms_option_choose("event", given->value, events, &event));
        trace->stop_on |= 1U << event;
    }
    if (trace->stop_on & (MS_STOP_ON_NAN | MS_STOP_ON_INF) && trace->series->view.diff.raw)
        return ms_fail("--raw compares bytes and not floats, so it cannot stop on nan or inf");
    const ms_what *what = &trace->series->what;
    unsigned needed = MS_PART_HEAP | MS_PART_GLOBALS;
    bool has_heap = (trace->function && ms_what_is_empty(what)) || (what->parts & needed) == needed;
    if (trace->stop_on & MS_STOP_ON_CORRUPTION && !has_heap)
        return ms_fail("--stop-on corruption checks the host's whole heap; %s --region heap "
                       "--region globals",
                       trace->function ? "leave the WHAT out, or add" : "add");
    return NULL;
}

static ms_error *read_call_range(const ms_args *args, ms_trace *trace)
{
    uint64_t limit = UINT64_MAX;
    MS_TRY(ms_args_count(args, "skip", &trace->skip));
    MS_TRY(ms_args_count(args, "limit", &limit));
    trace->last = trace->skip + ms_min(limit, UINT64_MAX - trace->skip);
    return limit ? NULL : ms_fail("--limit must be 1 or more");
}

static ms_error *read_path(const ms_args *args, const char *option, ms_trace *trace,
                           const char **out)
{
    const char *path = ms_args_value(args, option);
    if (path && !*path)
        return ms_fail("--%s needs the name of a file", option);
    return !path || (*out = ms_arena_string(&trace->series->arena, path)) ? NULL : &ms_no_memory;
}

static ms_error *read_recordings(const ms_args *args, ms_trace *trace)
{
    const char *output = trace->series->view.output;
    MS_TRY(read_path(args, "record", trace, &trace->record));
    MS_TRY(read_path(args, "against", trace, &trace->against));
    if (trace->record && trace->against && strcmp(trace->record, trace->against) == 0)
        return ms_fail(
            "--record would overwrite the recording that --against reads; give another file");
    if (trace->record && output && strcmp(trace->record, output) == 0)
        return ms_fail("--record and -o need a file each");
    if (trace->series->view.pairs_by_name && !trace->against)
        return ms_fail("--by-name goes with --against");
    if (trace->against && ms_args_has(args, "html"))
        return ms_fail("--against prints only what differs; for a page, --record this run too, and "
                       "give both recordings to 'memsnap diff --html'");
    return NULL;
}

ms_error *ms_trace_from_args(const ms_args *args, ms_trace **out)
{
    bool of_kernels = ms_args_has(args, "kernels");
    if (!of_kernels && (!args->words.count || !*args->words.items[0]))
        return ms_fail("name a function to trace, or give --kernels");
    MS_AUTO(ms_trace_drop) ms_trace *trace = NULL;
    MS_TRY(ms_trace_create(of_kernels ? NULL : args->words.items[0], &trace));
    MS_TRY(read_traced_memory(args, trace));
    MS_TRY(ms_view_from_args(args, &trace->series->view));
    if (ms_args_has(args, "match"))
        MS_TRY(ms_trace_set_pattern(trace, ms_args_value(args, "match")));
    MS_TRY(read_stop_events(args, trace));
    MS_TRY(read_call_range(args, trace));
    MS_TRY(read_recordings(args, trace));
    trace->is_quiet = ms_args_has(args, "quiet");
    *out = MS_TAKE(trace);
    return NULL;
}
