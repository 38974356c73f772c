#include "commands/command.h"

static const char program_head[] =
    "memsnap is git diff for a running program's memory.\n\n"
    "Usage: memsnap COMMAND [ARGUMENTS]\n"
    "       memsnap [--exe PROGRAM] [FILE...]   a shell over snapshot files and cores\n"
    "       memsnap --help | --version\n\n"
    "Commands:\n";

static const char program_tail[] =
    "\n'memsnap help COMMAND' explains one. Exit status: 0 same, 1 different, 2 trouble.\n\n"
    "To begin, run 'memsnap lldb ./program'. At a breakpoint, type 'memsnap save pre';\n"
    "at a later one, 'memdiff pre'.\n";

static const char shell_tail[] = "  quit      Leave the shell\n\n'help COMMAND' explains one.\n";

static void overview(ms_front_end front_end, ms_text *out)
{
    ms_text_add(out, front_end == MS_IN_PROGRAM ? program_head : "Commands:\n");
    ms_commands_overview(front_end, out);
    if (front_end == MS_IN_PROGRAM)
        ms_text_add(out, program_tail);
    else if (front_end == MS_IN_SHELL)
        ms_text_add(out, shell_tail);
    else
        ms_text_add(out, "\n'memsnap help COMMAND' explains one.\n");
}

static ms_error *run(ms_operation *op, const ms_args *args)
{
    ms_sink *out = ms_operation_out(op);
    if (!args->words.count) {
        overview(op->host.front_end, &out->pending);
        return NULL;
    }
    /* The last word, so that "help memsnap show" works. Any front end's command has a manual. */
    const ms_command *command;
    MS_TRY(ms_command_find(args->words.items[args->words.count - 1], MS_IN_SESSION | MS_IN_PROGRAM,
                           &command));
    return ms_command_run(command, op->session, &op->host, 1, (const char *[]){"--help"});
}

const ms_command ms_command_help = {
    .name = "help",
    .front_ends = MS_IN_SESSION | MS_IN_PROGRAM,
    .usage = "[COMMAND]",
    .summary = "List the commands, or explain one",
    .details = "Examples:\n"
               "  memsnap help memdiff\n",
    .run = run,
};
