#include "commands/shared_options.h"

#include "core/select/what.h"

enum {
    STEP_LINES = 12,
};

const ms_option ms_what_options[] = {
    {"section", 0, "NAME", "a section of every module, such as .bss"},
    {"module", 0, "NAME", "a module's writable sections, or those given by --section"},
    {"region", 0, "REGION", "globals, heap, stack, tls or device"},
    {"device", 0, "WHAT", "device memory: a cl_mem, d_y@n, or an OpenMP-mapped variable"},
    {"type", 't', "TYPE", "read untyped memory as an array of TYPE: float, f16, struct particle"},
    {0},
};

ms_error *ms_what_from_args(const ms_args *args, size_t first_word, ms_what *out)
{
    for (size_t i = first_word; i < args->words.count; i++)
        MS_TRY(MS_APPEND(&out->expressions, args->words.items[i]));
    MS_EACH (given, &args->options) {
        size_t region;
        if (ms_option_is(given, "section")) {
            MS_TRY(MS_APPEND(&out->sections, given->value));
        } else if (ms_option_is(given, "module")) {
            MS_TRY(MS_APPEND(&out->modules, given->value));
        } else if (ms_option_is(given, "device")) {
            MS_TRY(MS_APPEND(&out->devices, given->value));
        } else if (ms_option_is(given, "region")) {
            MS_TRY(ms_option_choose("region", given->value, ms_region_names, &region));
            out->parts |= ms_region_parts[region];
        }
    }
    out->type = ms_args_value(args, "type");
    return NULL;
}

const ms_option ms_open_options[] = {
    {"exe", 0, "PROGRAM", "for a core: its program, if that is no longer where it ran"},
    {"sysroot", 0, "FOLDER", "for a core: look for its libraries under this folder first"},
    {"dump", 0, NULL, "take files as raw dumps, whatever they start with"},
    {"base", 0, "START", "for a dump: the address of its first byte (0)"},
    {"big-endian", 0, NULL, "for a dump: its numbers start with their largest byte"},
    {0},
};

ms_error *ms_open_settings_from_args(const ms_args *args, ms_open_settings *out)
{
    *out = (ms_open_settings){.executable = ms_args_value(args, "exe"),
                              .sysroot = ms_args_value(args, "sysroot"),
                              .is_dump = ms_args_has(args, "dump"),
                              .has_base = ms_args_has(args, "base"),
                              .is_big_endian = ms_args_has(args, "big-endian"),
                              .type = ms_args_value(args, "type")};
    return ms_args_count(args, "base", &out->base);
}

ms_error *ms_steps_from_args(const ms_args *args, size_t first_word, ms_series **out)
{
    if (ms_args_has(args, "html"))
        return ms_fail("--html makes a page of one diff; use it with memdiff after the step");
    MS_AUTO(ms_series_drop) ms_series *steps = NULL;
    MS_TRY(ms_series_create(&steps));
    MS_TRY(ms_what_from_args(args, first_word, &steps->what));
    MS_TRY(ms_what_copy_strings(&steps->what, &steps->arena));
    MS_TRY(ms_view_from_args(args, &steps->view));
    if (steps->view.line_budget)
        steps->view.line_budget = STEP_LINES;
    *out = MS_TAKE(steps);
    return NULL;
}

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

static ms_error *read_traced_memory(const ms_args *args, ms_trace *trace)
{
    ms_what *what = &trace->series->what;
    MS_TRY(ms_what_from_args(args, trace->function ? 1 : 0, what));
    if (what->type && trace->function && !what->expressions.count && !ms_what_has_devices(what))
        return ms_fail("-t needs a range or a device buffer to apply to");
    return ms_what_copy_strings(what, &trace->series->arena);
}

static ms_error *read_stop_events(const ms_args *args, ms_trace *trace)
{
    static const char *const events[] = {"change", "nan", NULL};
    MS_EACH (given, &args->options) {
        size_t event;
        if (!ms_option_is(given, "stop-on"))
            continue;
        MS_TRY(ms_option_choose("event", given->value, events, &event));
        trace->stop_on |= event ? MS_STOP_ON_NAN : MS_STOP_ON_CHANGE;
    }
    if (trace->stop_on & MS_STOP_ON_NAN && trace->series->view.diff.raw)
        return ms_fail("--raw compares bytes and not floats, so it cannot stop on nan");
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
    trace->is_quiet = ms_args_has(args, "quiet");
    *out = MS_TAKE(trace);
    return NULL;
}
