#include "commands/command.h"
#include "commands/move.h"

static ms_error *run(ms_operation *op, const ms_args *args)
{
    return ms_move_run(op, args, MS_MOVE_FINISH);
}

const ms_command ms_command_finish = {
    .name = "finish",
    .repeats = true,
    .front_ends = MS_IN_DEBUGGER,
    .usage = "[WHAT...] [OPTIONS]",
    .summary = "Run until this function returns, and show what changed",
    .details = MS_MOVE_HELP("finish"),
    .options = {ms_view_options, ms_what_options},
    .run = run,
};
