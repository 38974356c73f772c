#include "commands/command.h"
#include "commands/shared_options.h"
#include "core/session/stepping.h"

extern const ms_command ms_command_auto;

static const ms_option own_options[] = {
    {"stopped", 0, NULL, "report the present stop; this is what memsnap's stop hook runs"},
    {0},
};

static ms_error *turn_on(ms_operation *op, const ms_args *args)
{
    ms_series *steps;
    MS_TRY(ms_stepping_require_followable(op->host.target));
    MS_TRY(ms_steps_from_args(args, 1, &steps));
    return ms_stepping_auto_on(op, steps);
}

static ms_error *run(ms_operation *op, const ms_args *args)
{
    static const char *const states[] = {"on", "off", NULL};
    if (ms_args_has(args, "stopped"))
        return ms_stepping_stopped(op);
    size_t is_off = true;
    if (args->words.count)
        MS_TRY(ms_option_choose("state", args->words.items[0], states, &is_off));
    if (is_off && (args->words.count > 1 || args->options.count))
        return ms_usage_error(&ms_command_auto, "a WHAT and options go with 'on'");
    if (args->words.count)
        MS_TRY(is_off ? ms_stepping_auto_off(op) : turn_on(op, args));
    return ms_stepping_auto_print(op);
}

const ms_command ms_command_auto = {
    .name = "auto",
    .front_ends = MS_IN_DEBUGGER,
    .usage = "[on [WHAT...] [OPTIONS] | off]",
    .summary = "Show what changed at every stop",
    .details = "Whatever moves the program, a command or an IDE's button, each stop then shows a\n"
               "short diff against the one before. With no WHAT it covers the whole process.\n"
               "A WHAT is resolved now, and again at the first stop of each later run.\n\n"
               "Examples:\n"
               "  memsnap auto on\n"
               "  memsnap auto on config *db --ignore config.stats\n"
               "  memsnap auto on --json -o steps.jsonl\n"
               "  memsnap auto off\n",
    .options = {ms_view_options, ms_what_options, own_options},
    .run = run,
};
