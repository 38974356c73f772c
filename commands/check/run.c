/* The stand-alone program's half of `memsnap check`. */
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "commands/check/check.h"
#include "commands/check/child.h"
#include "commands/check/launch.h"

enum {
    POLL_MS = 20,
    EXIT_PATIENCE_MS = 3000,
    LOG_TAIL = 1500,
};

typedef struct {
    ms_operation *op;
    ms_sink *out;
    ms_launch launch;
    ms_child program, debugger;
    int channel, far_end, log;
    int verdict; /* 0 until one has come */
    ms_text reason;
} check;

static void free_check(check *c)
{
    ms_child_signal(&c->program, SIGKILL);
    ms_child_end(&c->debugger);
    ms_child_end(&c->program);
    ms_close_fd(&c->channel);
    ms_close_fd(&c->far_end);
    ms_close_fd(&c->log);
    ms_launch_free(&c->launch);
    ms_text_free(&c->reason);
}

static ms_error *choose_debugger(const ms_args *args, ms_launch *launch, ms_debugger *out)
{
    const char *wanted = ms_args_value(args, "debugger");
    size_t choice = MS_LLDB;
    if (wanted)
        MS_TRY(
            ms_option_choose("debugger", wanted, (const char *[]){"lldb", "gdb", NULL}, &choice));
    *out = (ms_debugger)choice;
    ms_error *error = ms_launch_begin(*out, launch);
    if (wanted || !error || error->code != MS_ERROR_NOT_FOUND)
        return error;
    ms_error_free(error);
    *out = MS_GDB;
    MS_TRY(ms_error_except(ms_launch_begin(*out, launch), MS_ERROR_NOT_FOUND));
    return launch->argv.count ? NULL : ms_fail("check needs LLDB or GDB, and PATH has neither");
}

/* Only numbers are put into these commands. Signals go to the program, as without a debugger. */
static ms_error *add_script(check *c, ms_debugger debugger)
{
    ms_launch *launch = &c->launch;
    const char *pid = ms_arena_format(&launch->arena, "%d", c->program.pid);
    const char *step = ms_arena_format(&launch->arena, "memsnap check --channel %d", c->far_end);
    if (!pid || !step)
        return &ms_no_memory;
    if (debugger == MS_GDB)
        return ms_launch_add(launch, "-nx", "-batch", "-iex", "set debuginfod enabled off", "-p",
                             pid, "-ex", "handle all SIGINT nostop noprint pass", "-ex", step,
                             "-ex", "continue", "-ex", step, NULL);
    return ms_launch_add(launch, "--no-lldbinit", "--batch", "-O",
                         "settings set target.preload-symbols false", "-O",
                         "settings set symbols.enable-external-lookup false", "-O",
                         "settings set target.process.stop-on-exec false", "-p", pid, "-o",
                         "process handle -p true -s false -n false SIGHUP SIGINT SIGQUIT SIGILL "
                         "SIGABRT SIGBUS SIGFPE SIGUSR1 SIGSEGV SIGUSR2 SIGPIPE SIGALRM SIGTERM "
                         "SIGCHLD SIGCONT SIGURG SIGXCPU SIGXFSZ SIGVTALRM SIGPROF SIGWINCH SIGIO "
                         "SIGPWR SIGSYS",
                         "-o", step, "-o", "process continue", "-o", step, "-k", step, NULL);
}

static ms_error *start(check *c, const ms_args *args)
{
    ms_debugger debugger;
    MS_TRY(choose_debugger(args, &c->launch, &debugger));
    const char *name = args->words.items[0], *path = ms_find_program(name, &c->launch.arena);
    if (!path)
        return ms_fail("'%s' is not a program%s", name, strchr(name, '/') ? "" : " in PATH");
    MS_AUTO(ms_array_free) ms_words argv = {0};
    MS_EACH (word, &args->words)
        MS_TRY(MS_APPEND(&argv, *word));
    MS_TRY(MS_APPEND(&argv, NULL));
    MS_TRY(ms_child_start_stopped(&c->program, path, argv.items));

    int ends[2];
    if ((c->log = memfd_create("debugger", MFD_CLOEXEC)) < 0 ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return ms_fail_errno("cannot start the debugger");
    c->channel = ends[0];
    c->far_end = ends[1];
    MS_TRY(add_script(c, debugger));
    MS_TRY(MS_APPEND(&c->launch.argv, NULL));
    MS_TRY(ms_child_start_quiet(&c->debugger, c->launch.argv.items, c->log, c->far_end));
    close(c->far_end);
    c->far_end = -1;
    return NULL;
}

static ms_error *send_word(const check *c, const char *word)
{
    return word ? ms_check_send(c->channel, MS_CHECK_WORD, word, strlen(word)) : &ms_no_memory;
}

/* Sends the options as arguments for `memsnap trace`. */
static ms_error *send_options(check *c, const ms_args *args)
{
    MS_EACH (given, &args->options) {
        if (ms_option_is(given, "output") || ms_option_is(given, "debugger") ||
            ms_option_is(given, "function"))
            continue;
        const char *name = ms_option_is(given, "allow") ? "ignore" : given->option->name;
        MS_TRY(send_word(c, ms_arena_format(&c->launch.arena, "--%s", name)));
        if (given->value)
            MS_TRY(send_word(c, given->value));
    }
    MS_TRY(send_word(c, "--"));
    MS_TRY(send_word(c, ms_args_value(args, "function")));
    return ms_check_send(c->channel, MS_CHECK_GO, "", 0);
}

/* Handles its messages until a verdict comes or it has gone. */
static ms_error *listen_to_debugger(check *c)
{
    while (!c->verdict) {
        MS_TRY(ms_work_poll(c->op->host.work));
        bool had_ended = ms_child_has_ended(&c->debugger);
        if (poll(&(struct pollfd){.fd = c->channel, .events = POLLIN}, 1, POLL_MS) <= 0) {
            if (had_ended)
                return NULL;
            continue;
        }
        int kind;
        MS_TRY(ms_check_receive(c->channel, &kind, &c->reason));
        if (kind == MS_CHECK_ARMED) {
            /* End the SIGSTOP, which outlasts attaching and would stop each new thread. */
            ms_child_signal(&c->program, SIGCONT);
            MS_TRY(ms_check_send(c->channel, MS_CHECK_GO, "", 0));
        } else if (kind == MS_CHECK_OUTPUT) {
            ms_sink_add_bytes(c->out, c->reason.data, c->reason.length);
            MS_TRY(ms_sink_flush(c->out));
        } else if (!(c->verdict = kind)) {
            return NULL;
        }
    }
    return NULL;
}

static ms_error *no_verdict(const check *c)
{
    char tail[LOG_TAIL + 1] = "";
    off_t size = lseek(c->log, 0, SEEK_END), start = size > LOG_TAIL ? size - LOG_TAIL : 0;
    ssize_t length = pread(c->log, tail, LOG_TAIL, start);
    while (length > 0 && tail[length - 1] == '\n')
        tail[--length] = 0;
    return ms_fail("could not tell: %s ended without a verdict%s%s", c->launch.argv.items[0],
                   *tail ? ". Its last words:\n" : "", tail);
}

static ms_error *conclude(check *c, const char *name, bool prints_pass)
{
    if (!c->verdict)
        return no_verdict(c);
    const char *reason = ms_text_string(&c->reason);
    uint64_t deadline = ms_clock_ms() + (c->verdict == MS_CHECK_UNSURE ? 0 : EXIT_PATIENCE_MS);
    while (!ms_child_has_ended(&c->program) && ms_clock_ms() < deadline)
        poll(NULL, 0, 1);
    int status = c->program.status;
    if (c->program.has_ended && WIFSIGNALED(status))
        return ms_fail("could not tell: %s was killed by signal %d (%s). Until then: %s", name,
                       WTERMSIG(status), strsignal(WTERMSIG(status)), reason);
    if (c->verdict == MS_CHECK_CHANGED)
        return ms_fail_as(MS_ERROR_DIFFERENT, "check failed: %s", reason);
    if (c->verdict != MS_CHECK_PASSED)
        return ms_fail("could not tell: %s", reason);
    if (!c->program.has_ended)
        return ms_fail("could not tell: the debugger let go of %s before it ended", name);
    if (!prints_pass)
        return NULL;
    ms_sink *out = ms_operation_out(c->op);
    ms_sink_add(out, "check passed: ");
    ms_sink_add_name(out, reason);
    if (WEXITSTATUS(status))
        ms_sink_format(out, " (the program exited with status %d)", WEXITSTATUS(status));
    ms_sink_add(out, "\n");
    return NULL;
}

ms_error *ms_check_run(ms_operation *op, const ms_args *args, ms_sink *out, bool prints_pass)
{
    MS_AUTO(free_check) check c = {op, out, .channel = -1, .far_end = -1, .log = -1};
    MS_TRY(start(&c, args));
    /* If the debugger has gone already, its log says more than this error does. */
    ms_error *error = send_options(&c, args);
    if (error && !ms_child_has_ended(&c.debugger))
        return error;
    ms_error_free(error);
    MS_TRY(listen_to_debugger(&c));
    return conclude(&c, args->words.items[0], prints_pass);
}
