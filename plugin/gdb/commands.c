/* The entries behind GDB's commands: listing them, running one, and completing a line. */
#include "commands/command.h"
#include "commands/complete.h"
#include "commands/line.h"
#include "plugin/gdb/host.h"

static ms_error *define(const ms_command *command)
{
    MS_AUTO(ms_text_free) ms_text help = {0};
    ms_text_format(&help, "%s.\nUsage: ", command->summary);
    ms_command_syntax(command, &help);
    ms_text_add(&help, "\n\n");
    ms_command_manual(command, &help);
    MS_TRY(ms_text_check(&help));
    return MS_GDB_ASK(NULL, "define_command", MS_GDB_TEXT(command->name),
                      MS_GDB_NUMBER(command->stands_alone), MS_GDB_NUMBER(command->repeats),
                      MS_GDB_TEXT(ms_text_string(&help)));
}

MS_GDB_ENTRY void ms_gdb_define_commands(void)
{
    ms_error *error = NULL;
    for (const ms_command *const *command = ms_commands; *command && !error; command++)
        if ((*command)->front_ends & MS_IN_GDB)
            error = define(*command);
    ms_gdb_leave(error);
}

static ms_error *run(const char *text)
{
    MS_AUTO(ms_line_free) ms_line line = {0};
    MS_TRY(ms_line_split(text, &line));
    if (line.open_quote)
        return ms_fail("the line has a %c that is not closed", line.open_quote);
    const ms_command *command;
    MS_TRY(ms_command_find(line.words.items[0], MS_IN_GDB, &command));
    MS_AUTO(ms_gdb_host_end) ms_gdb_host gdb = {0};
    MS_TRY(ms_gdb_host_begin(&gdb, false));
    return ms_command_run(command, gdb.session, &gdb.host, line.words.count - 1,
                          line.words.items + 1);
}

/* `line` begins with the command's name. */
MS_GDB_ENTRY void ms_gdb_run(const char *line)
{
    ms_gdb_leave(run(line));
}

static ms_error *complete(const char *line)
{
    MS_AUTO(ms_gdb_host_end) ms_gdb_host gdb = {0};
    MS_TRY(ms_gdb_host_begin(&gdb, false));
    MS_AUTO(ms_operation_end) ms_operation op = {0};
    MS_TRY(ms_operation_begin(&op, gdb.session, &gdb.host));
    MS_AUTO(ms_completions_free) ms_completions found = {0};
    MS_TRY(ms_complete(&op, line, &found));
    MS_EACH (match, &found.matches)
        MS_TRY(MS_GDB_ASK(NULL, "offer", MS_GDB_TEXT(*match + strlen(found.word)),
                          MS_GDB_NUMBER(found.continues)));
    return NULL;
}

MS_GDB_ENTRY void ms_gdb_complete(const char *line)
{
    ms_gdb_leave(complete(line));
}
