#include "commands/command.h"
#include "commands/shared_options.h"
#include "core/select/what.h"
#include "core/session/tracing.h"

extern const ms_command ms_command_trace;

static void write_subject(ms_sink *out, const ms_trace *trace)
{
    MS_AUTO(ms_text_free) ms_text what = {0};
    ms_what_format(&trace->series->what, &what);
    ms_sink_add_name(out, trace->function ? trace->function : "kernel launches");
    ms_sink_add(out, " over ");
    ms_sink_add_name(out, what.length       ? ms_text_string(&what)
                          : trace->function ? "the whole process"
                                            : "their buffers");
}

static void write_tally(ms_sink *out, const ms_tally *tally)
{
    const struct {
        uint64_t count;
        const char *label;
    } parts[] = {{tally->outcomes[MS_OUTCOME_DIFFERENT], "with changes"},
                 {tally->outcomes[MS_OUTCOME_ABANDONED], "abandoned"},
                 {tally->outcomes[MS_OUTCOME_FAILED], "not compared"},
                 {ms_tally_under_way(tally), "under way"}};
    ms_sink_format(out, ": %s call%s", ms_count(tally->begun).text, ms_plural(tally->begun));
    for (size_t i = 0; i < MS_COUNT(parts); i++)
        if (parts[i].count)
            ms_sink_format(out, ", %s %s", ms_count(parts[i].count).text, parts[i].label);
    ms_sink_add(out, "\n");
}

static void list(ms_sink *out, const ms_traces *traces)
{
    if (!traces->all.count)
        ms_sink_add(out, "Nothing is traced; 'memsnap trace FUNCTION' or '--kernels' starts.\n");
    MS_EACH (trace, &traces->all) {
        ms_sink_add(out, (*trace)->has_ended ? "Traced " : "Tracing ");
        write_subject(out, *trace);
        write_tally(out, &(*trace)->tally);
    }
}

static void end(ms_operation *op, ms_trace *trace)
{
    ms_sink *out = ms_operation_out(op);
    ms_sink_add(out, "Traced ");
    write_subject(out, trace);
    write_tally(out, &trace->tally);
    ms_trace_remove(op, trace);
}

static ms_error *turn_off(ms_operation *op, const ms_args *args, ms_traces *traces)
{
    size_t of_kernels = ms_args_has(args, "kernels");
    if (args->words.count + of_kernels > 1 || args->options.count > 1 + of_kernels)
        return ms_usage_error(&ms_command_trace, "--off takes only a function, or --kernels");
    if (!args->words.count && !of_kernels) {
        if (!traces->all.count)
            ms_sink_add(ms_operation_out(op), "Nothing is traced.\n");
        while (traces->all.count)
            end(op, traces->all.items[0]);
        return NULL;
    }
    const char *function = of_kernels ? NULL : args->words.items[0];
    ms_trace *trace = ms_traces_find(traces, function);
    if (!trace)
        return ms_fail("%s is not being traced; 'memsnap trace' lists what is",
                       function ? function : "--kernels");
    end(op, trace);
    return NULL;
}

static ms_error *run(ms_operation *op, const ms_args *args)
{
    ms_traces *traces;
    MS_TRY(ms_traces_of(op, &traces));
    if (ms_args_has(args, "off"))
        return turn_off(op, args, traces);
    if (!args->words.count && !args->options.count) {
        list(ms_operation_out(op), traces);
        return NULL;
    }
    ms_trace *trace;
    MS_TRY(ms_trace_require_traceable(op->host.target));
    MS_TRY(ms_trace_from_args(args, &trace));
    MS_TRY(ms_trace_start(op, trace));
    ms_sink *out = ms_operation_out(op);
    ms_sink_add(out, "Tracing ");
    write_subject(out, trace);
    ms_sink_add(out, ".\n");
    if (trace->is_pending)
        ms_sink_add(out, "warning: no loaded module has that function; it is traced if a library "
                         "brings it\n");
    return NULL;
}

const ms_command ms_command_trace = {
    .name = "trace",
    .front_ends = MS_IN_DEBUGGER,
    .usage = "FUNCTION|--kernels [WHAT...] [OPTIONS]",
    .summary = "Show what each call of a function, or each GPU kernel launch, changes",
    .details =
        "Set it before the run or at any stop. With no WHAT, a function is compared over the\n"
        "whole process, and a launch over its buffers and the device's globals. WHAT is\n"
        "resolved as each call begins. Alone, 'memsnap trace' lists the traces.\n\n" MS_WHAT_HELP
        "\n"
        "Examples:\n"
        "  memsnap trace --kernels --stop-on nan\n"
        "  memsnap trace --kernels -q --record good.msnap\n"
        "  memsnap trace --kernels --against good.msnap --rtol 1e-6\n"
        "  memsnap trace --kernels --match gemm -t f16 --json -o launches.jsonl\n"
        "  memsnap trace scale v@n --skip 100 --limit 3\n"
        "  memsnap trace --off\n",
    .options = {ms_trace_options, ms_view_options, ms_what_options},
    .run = run,
};
