#include "commands/batch/launch.h"
#include "commands/command.h"

static ms_error *run(ms_operation *op, const ms_args *args)
{
    (void)op;
    return ms_launch_in_place(MS_GDB, &(ms_words){args->words.items, args->words.count});
}

const ms_command ms_command_gdb = {
    .name = "gdb",
    .front_ends = MS_IN_PROGRAM,
    .usage = "[ARGUMENTS]",
    .summary = "Start GDB with memsnap loaded",
    .details = "The arguments are GDB's own. It runs $MEMSNAP_GDB, or else gdb.\n\n"
               "Examples:\n"
               "  memsnap gdb --args ./server --port 8080\n"
               "  MEMSNAP_GDB=gdb-multiarch memsnap gdb firmware.elf\n",
    .run = run,
};
