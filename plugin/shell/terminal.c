#include "plugin/shell/terminal.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>

static volatile sig_atomic_t caught;

static void note_signal(int number)
{
    caught = number;
}

void ms_terminal_catch_signals(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    caught = 0;
    for (size_t i = 0; i < MS_COUNT(numbers); i++) {
        struct sigaction action;
        /* nohup and background jobs ask for some to stay ignored. */
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            continue;
        action = (struct sigaction){.sa_handler = note_signal, .sa_flags = (int)SA_RESETHAND};
        sigaction(numbers[i], &action, NULL);
    }
}

int ms_terminal_signal(void)
{
    return caught;
}

void ms_terminal_obey_signal(void)
{
    if (caught)
        raise(caught);
}

static bool is_interrupted(void *context)
{
    (void)context;
    return caught != 0;
}

static bool is_capable_terminal(int fd)
{
    const char *term = getenv("TERM");
    return isatty(fd) && term && strcmp(term, "dumb") != 0;
}

static void show_progress(void *context, const char *label, uint64_t done, uint64_t total)
{
    (void)context;
    fputs("\r\033[K", stderr);
    if (label)
        fprintf(stderr, "%s: %s of %s", label, ms_size(done).text, ms_size(total).text);
}

static ms_error *write_output(void *context, const char *bytes, size_t size)
{
    (void)context;
    while (size) {
        ssize_t written = write(STDOUT_FILENO, bytes, size);
        if (written < 0 && errno == EINTR)
            continue;
        /* The reader has gone and SIGPIPE is ignored: fail, but have nothing to say. */
        if (written < 0 && errno == EPIPE)
            return ms_fail("%s", "");
        if (written < 0)
            return ms_fail_errno("cannot write the output");
        bytes += written;
        size -= (size_t)written;
    }
    return NULL;
}

static ms_sink standard_output(void)
{
    const char *no_color = getenv("NO_COLOR");
    ms_screen screen = ms_screen_of(STDOUT_FILENO);
    return (ms_sink){
        .write = write_output,
        .color = is_capable_terminal(STDOUT_FILENO) && !(no_color && *no_color),
        .width = screen.columns,
        .screen = screen,
    };
}

int ms_terminal_report(ms_error *error)
{
    if (!error)
        return MS_EXIT_SAME;
    int status = error->code == MS_ERROR_DIFFERENT ? MS_EXIT_DIFFERENT : MS_EXIT_TROUBLE;
    if (*error->message)
        fprintf(stderr, "memsnap: %s\n", error->message);
    ms_error_free(error);
    return status;
}

int ms_terminal_run(const ms_command *command, ms_session *session, ms_front_end front_end,
                    size_t argc, const char *const *argv)
{
    MS_AUTO(ms_sink_free) ms_sink out = standard_output();
    ms_work work = {.interrupted = is_interrupted,
                    .show = is_capable_terminal(STDERR_FILENO) ? show_progress : NULL};
    ms_host host = {.front_end = front_end, .out = &out, .work = &work};
    return ms_terminal_report(ms_command_run(command, session, &host, argc, argv));
}
