#include "commands/command.h"
#include "commands/move.h"

static ms_error *run(ms_operation *op, const ms_args *args)
{
    return ms_move_run(op, args, MS_MOVE_STEP);
}

const ms_command ms_command_step = {
    .name = "step",
    .repeats = true,
    .front_ends = MS_IN_DEBUGGER,
    .usage = "[WHAT...] [OPTIONS]",
    .summary = "Step one line, into calls, and show what it changed",
    .details = MS_MOVE_HELP("step"),
    .options = {ms_view_options, ms_what_options},
    .run = run,
};
