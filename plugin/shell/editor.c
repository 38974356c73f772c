#include "plugin/shell/editor.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>

#include <readline/history.h>
#include <readline/readline.h>

#include "commands/complete.h"
#include "commands/line.h"
#include "core/base/file.h"
#include "plugin/shell/terminal.h"

enum {
    HISTORY_LINES = 1000,
};

/* Readline's callbacks take no context. */
static struct {
    ms_session *session;
    char *history_path; /* null if history is not kept */
    ms_completions completions;
    char *line;
    bool has_line;
} editor;

static bool is_interrupted(void *context)
{
    (void)context;
    return ms_terminal_signal() != 0;
}

static ms_error *find_completions(int end)
{
    MS_AUTO_FREE char *line = strndup(rl_line_buffer, (size_t)end);
    if (!line)
        return &ms_no_memory;
    ms_work work = {.interrupted = is_interrupted};
    MS_AUTO(ms_operation_end) ms_operation op = {0};
    MS_TRY(ms_operation_begin(&op, editor.session, &(ms_host){MS_IN_SHELL, .work = &work}));
    return ms_complete(&op, line, &editor.completions);
}

/* Readline completes the text after an opening quote, which may be only the end of the word. */
static size_t unquoted_length(const char *text)
{
    size_t length = 0;
    for (; *text; text++, length++)
        text += text[0] == '\\' && text[1] && strchr(" \"'\\", text[1]);
    return length;
}

static char *next_match(const char *text, int state)
{
    static size_t index;
    index = state ? index + 1 : 0;
    if (index >= editor.completions.matches.count)
        return NULL;
    size_t typed = strlen(editor.completions.word);
    const char *match = editor.completions.matches.items[index];
    match += typed - ms_min(typed, unquoted_length(text));

    ms_text quoted = {0};
    for (; *match; match++) {
        if (!rl_completion_quote_character && strchr(" \"'\\", *match))
            ms_text_add(&quoted, "\\");
        ms_text_add_bytes(&quoted, match, 1);
    }
    char *copy = strdup(ms_text_string(&quoted));
    ms_text_free(&quoted);
    return copy;
}

static char **complete(const char *text, int start, int end)
{
    (void)start;
    rl_attempted_completion_over = 1;
    editor.completions = (ms_completions){0};
    ms_error *error = find_completions(end);
    char **matches = error ? NULL : rl_completion_matches(text, next_match);
    rl_completion_suppress_append = rl_completion_suppress_quote = editor.completions.continues;
    ms_error_free(error);
    ms_completions_free(&editor.completions);
    return matches;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the type is readline's */
static int is_escaped(char *line, int index)
{
    return index > 0 && line[index - 1] == '\\' && !is_escaped(line, index - 1);
}

void ms_editor_begin(ms_session *session)
{
    editor.session = session;
    rl_readline_name = "memsnap";
    rl_catch_signals = 0;
    rl_attempted_completion_function = complete;
    rl_completer_word_break_characters = " \t";
    rl_completer_quote_characters = "\"'";
    rl_char_is_quoted_p = is_escaped;

    const char *path = getenv("MEMSNAP_HISTORY");
    if (path ? *path != 0 : getenv("HOME") != NULL)
        editor.history_path = ms_expand_home(path ? path : "~/.memsnap_history");
    stifle_history(HISTORY_LINES);
    if (editor.history_path && read_history(editor.history_path) == ENOENT) {
        MS_AUTO(ms_close_fd) int fd = open(editor.history_path, O_WRONLY | O_CREAT, 0600);
    }
}

static void remember(const char *line)
{
    const HIST_ENTRY *last = history_get(history_base + history_length - 1);
    if (!line[strspn(line, " \t")] || (last && strcmp(last->line, line) == 0))
        return;
    add_history(line);
    if (editor.history_path)
        append_history(1, editor.history_path);
}

static void take_line(char *line)
{
    rl_callback_handler_remove();
    editor.line = line;
    editor.has_line = true;
}

/* False if a signal came first. None can slip in between the test and the wait. */
static bool wait_for_key(void)
{
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    while (!ms_terminal_signal() && ppoll(&input, 1, NULL, &before) < 0 && errno == EINTR)
        continue;
    sigprocmask(SIG_SETMASK, &before, NULL);
    return !ms_terminal_signal();
}

static void abandon_line(void)
{
    rl_free_line_state();
    rl_callback_sigcleanup();
    rl_echo_signal_char(SIGINT);
    take_line(strdup(""));
    putchar('\n');
}

char *ms_editor_read(const char *prompt)
{
    editor.has_line = false;
    rl_callback_handler_install(prompt, take_line);
    while (!editor.has_line) {
        if (wait_for_key())
            rl_callback_read_char();
        else
            abandon_line();
    }
    if (editor.line)
        remember(editor.line);
    fflush(stdout);
    return MS_TAKE(editor.line);
}

void ms_editor_end(void)
{
    if (editor.history_path)
        history_truncate_file(editor.history_path, HISTORY_LINES);
    free(MS_TAKE(editor.history_path));
    rl_clear_history();
}
