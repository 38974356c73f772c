/* The memsnap program: one command and its exit status, or the shell. */
#include <stdio.h>

#include "plugin/shell/shell.h"
#include "plugin/shell/terminal.h"

static int run_named(ms_session *session, const char *name, ms_front_end front_end, size_t argc,
                     const char *const *argv)
{
    const ms_command *command;
    ms_error *error = ms_command_find(name, front_end, &command);
    if (error)
        return ms_terminal_report(error);
    return ms_terminal_run(command, session, front_end, argc, argv);
}

static const ms_command *command_called(const char *name)
{
    for (const ms_command *const *command = ms_commands; *command; command++)
        if (strcmp((*command)->name, name) == 0)
            return *command;
    return NULL;
}

static ms_error *explain_first_word(const char *word, const ms_command *command)
{
    if (command)
        return ms_fail("'%s' is a command of %s; 'memsnap --help' lists this program's", word,
                       command->front_ends & MS_IN_SHELL ? "the shell, which 'memsnap FILE' starts"
                                                         : "the debugger plugin");
    MS_AUTO(ms_text_free) ms_text safe = {0};
    ms_text_add_name(&safe, word);
    return ms_fail("'%s' is neither a command nor a file; 'memsnap --help' lists the commands",
                   ms_text_string(&safe));
}

/* `argv` is without the program's name. */
static int dispatch(ms_session *session, size_t argc, const char **argv)
{
    if (!argc)
        return ms_shell_run(session);
    const char *first = argv[0];
    if (strcmp(first, "--help") == 0 || strcmp(first, "-h") == 0)
        return run_named(session, "help", MS_IN_PROGRAM, argc - 1, argv + 1);
    if (strcmp(first, "--version") == 0 || strcmp(first, "-V") == 0)
        return printf("memsnap %s\n", ms_version) < 0 || fflush(stdout) ? MS_EXIT_TROUBLE : 0;

    const ms_command *command = command_called(first);
    if (command && command->front_ends & MS_IN_PROGRAM) {
        /* A debugger's options are its own. */
        size_t passes_on = strcmp(first, "lldb") == 0 || strcmp(first, "gdb") == 0;
        argv[0] = "--";
        return ms_terminal_run(command, session, MS_IN_PROGRAM, argc - 1 + passes_on,
                               argv + 1 - passes_on);
    }
    if (first[0] != '-' && !strchr(first, ':') && access(first, F_OK) != 0)
        return ms_terminal_report(explain_first_word(first, command));
    int status = run_named(session, "import", MS_IN_SHELL, argc, argv);
    return status ? status : ms_shell_run(session);
}

int main(int argc, char **argv)
{
    MS_AUTO(ms_session_drop) ms_session *session = NULL;
    ms_error *error = ms_session_create(&session);
    if (error)
        return ms_terminal_report(error);
    ms_terminal_catch_signals();
    int status = dispatch(session, argc > 0 ? (size_t)argc - 1 : 0, (const char **)argv + 1);
    ms_terminal_obey_signal();
    return status;
}
