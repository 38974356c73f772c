#include "commands/batch/launch.h"
#include "commands/command.h"

static ms_error *run(ms_operation *op, const ms_args *args)
{
    (void)op;
    return ms_launch_in_place(MS_LLDB, &(ms_words){args->words.items, args->words.count});
}

const ms_command ms_command_lldb = {
    .name = "lldb",
    .front_ends = MS_IN_PROGRAM,
    .usage = "[ARGUMENTS]",
    .summary = "Start LLDB with memsnap loaded",
    .details = "The arguments are LLDB's own. It runs $MEMSNAP_LLDB, or else lldb, or else the\n"
               "newest lldb-N in PATH.\n\n"
               "Examples:\n"
               "  memsnap lldb -- ./server --port 8080\n"
               "  memsnap lldb -p 1234\n",
    .run = run,
};
