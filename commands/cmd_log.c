#include "commands/command.h"
#include "core/session/tracing.h"

extern const ms_command ms_command_log;

static const ms_option own_options[] = {
    {"count", 'c', "N", "list only the last N calls"},
    {"clear", 0, NULL, "empty the log"},
    {0},
};

static ms_error *run(ms_operation *op, const ms_args *args)
{
    ms_traces *traces;
    uint64_t number = UINT64_MAX;
    MS_TRY(ms_traces_of(op, &traces));
    if (args->words.count > 2 || (args->words.count && args->options.count))
        return ms_usage_error(&ms_command_log, "it takes a call's number, or else options");
    ms_sink *out = ms_operation_out(op);
    if (args->words.count) {
        const char *word = args->words.items[0];
        MS_TRY(ms_parse_count(word + (*word == '#'), &number));
        return ms_log_write_call(&traces->log, number,
                                 args->words.count > 1 ? args->words.items[1] : NULL, out);
    }
    MS_TRY(ms_args_count(args, "count", &number));
    if (ms_args_has(args, "clear"))
        ms_log_free(&traces->log);
    else if (traces->log.count)
        ms_log_write_lines(&traces->log, number, out);
    else
        ms_sink_add(out, traces->all.count ? "No traced call has ended yet.\n"
                                           : "The log is empty; 'memsnap trace' fills it.\n");
    const ms_trace *kernels = ms_traces_find(traces, NULL);
    if (kernels && *kernels->open_launch && !ms_args_has(args, "clear")) {
        ms_sink_add_name(out, kernels->open_launch);
        ms_sink_add(out, " has begun, and not finished.\n");
    }
    return NULL;
}

const ms_command ms_command_log = {
    .name = "log",
    .front_ends = MS_IN_DEBUGGER,
    .usage = "[N [NAME]] [OPTIONS]",
    .summary = "List the traced calls, or show call N in full",
    .details = "Calls are listed as they end. Each trace counts its own, so NAME tells two calls\n"
               "with one number apart. The log keeps the last 10,000.\n\n"
               "Examples:\n"
               "  memsnap log -c 20\n"
               "  memsnap log 17\n",
    .options = {own_options},
    .run = run,
};
