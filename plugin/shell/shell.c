#include "plugin/shell/shell.h"

#include <signal.h>
#include <stdio.h>

#include "commands/line.h"
#include "core/base/number.h"
#include "plugin/shell/editor.h"
#include "plugin/shell/terminal.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
    QUIT = -1,
    LINE_LIMIT = 1 << 20,
};

/* Returns the command's exit status, or QUIT. */
static int run_line(ms_session *session, const char *text)
{
    if (text[strspn(text, " \t")] == '#')
        return MS_EXIT_SAME;
    MS_AUTO(ms_line_free) ms_line line = {0};
    ms_error *error = ms_line_split(text, &line);
    if (!error && line.open_quote)
        error = ms_fail("the line ends inside a quote; close it with %c", line.open_quote);
    if (error || !line.words.count)
        return ms_terminal_report(error);

    size_t first = line.words.count > 1 && strcmp(line.words.items[0], "memsnap") == 0;
    const char *name = line.words.items[first];
    if (strcmp(name, "quit") == 0 || strcmp(name, "exit") == 0 || strcmp(name, "q") == 0)
        return QUIT;
    if (strcmp(name, "diff") == 0)
        name = "memdiff";
    else if (strcmp(name, "memsnap") == 0)
        name = "help";
    const ms_command *command;
    error = ms_command_find(name, MS_IN_SHELL, &command);
    if (error)
        return ms_terminal_report(error);
    return ms_terminal_run(command, session, MS_IN_SHELL, line.words.count - first - 1,
                           line.words.items + first + 1);
}

static int run_script(ms_session *session)
{
    static char text[LINE_LIMIT + 2];
    int worst = MS_EXIT_SAME;
    while (!ms_terminal_signal() && fgets(text, sizeof text, stdin)) {
        if (!strchr(text, '\n') && !feof(stdin))
            return ms_terminal_report(
                ms_fail("standard input is not commands: a line holds a NUL, or is over %s long",
                        ms_size(LINE_LIMIT).text));
        int status = run_line(session, text + (ms_starts_with(text, BYTE_ORDER_MARK) ? 3 : 0));
        if (status == QUIT)
            break;
        worst = status > worst ? status : worst;
    }
    if (ferror(stdin) && !ms_terminal_signal())
        return ms_terminal_report(ms_fail_errno("cannot read commands"));
    return worst;
}

static void run_interactively(ms_session *session)
{
    printf("memsnap %s. 'help' lists the commands, Tab completes, Ctrl-D leaves.\n", ms_version);
    ms_editor_begin(session);
    for (bool done = false; !done;) {
        MS_AUTO_FREE char *text = ms_editor_read("(memsnap) ");
        done = !text || run_line(session, text) == QUIT;
        if (ms_terminal_signal() == SIGINT)
            ms_terminal_catch_signals();
        done |= ms_terminal_signal() != 0;
    }
    ms_editor_end();
}

int ms_shell_run(ms_session *session)
{
    if (!isatty(STDIN_FILENO))
        return run_script(session);
    run_interactively(session);
    return MS_EXIT_SAME;
}
