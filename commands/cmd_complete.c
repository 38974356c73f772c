#include "commands/command.h"
#include "commands/complete.h"

extern const ms_command ms_command_complete;

static ms_error *run(ms_operation *op, const ms_args *args)
{
    if (args->words.count != 1)
        return ms_usage_error(&ms_command_complete, "it takes the line as one word");
    MS_AUTO(ms_completions_free) ms_completions completions = {0};
    MS_TRY(ms_complete(op, args->words.items[0], &completions));
    MS_EACH (match, &completions.matches)
        ms_sink_format(ms_operation_out(op), "%s\n", *match);
    return NULL;
}

const ms_command ms_command_complete = {
    .name = "complete",
    .front_ends = MS_IN_PROGRAM,
    .usage = "LINE",
    .summary = "List the ways to finish a command line, for a shell's Tab key",
    .details = "LINE is the text before the cursor. The words come one a line, unquoted.\n\n"
               "Examples:\n"
               "  memsnap complete 'memsnap diff --ig'\n",
    .run = run,
};
