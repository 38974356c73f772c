#include "commands/batch/supervise.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "core/base/inputs.h"

enum {
    POLL_MS = 20,
    EXIT_PATIENCE_MS = 3000,
    LOG_TAIL = 1500,
};

void ms_supervisor_free(ms_supervisor *self)
{
    ms_child_signal(&self->program, SIGKILL);
    ms_child_end(&self->debugger);
    ms_child_end(&self->program);
    ms_close_fd(&self->channel);
    ms_close_fd(&self->reports[0]);
    ms_close_fd(&self->reports[1]);
    ms_close_fd(&self->log);
    ms_array_free(&self->words);
    ms_launch_free(&self->launch);
    ms_text_free(&self->reason);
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
    return launch->argv.count ? NULL : ms_fail("this needs LLDB or GDB, and PATH has neither");
}

/* Only numbers are put into these commands. Signals go to the program, as without a debugger. */
static ms_error *add_script(ms_supervisor *self, int far_end)
{
    ms_launch *launch = &self->launch;
    const char *pid = ms_arena_format(&launch->arena, "%d", self->program.pid);
    const char *step =
        ms_arena_format(&launch->arena, "memsnap %s --channel %d", self->command, far_end);
    if (!pid || !step)
        return &ms_no_memory;
    if (self->family == MS_GDB)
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

ms_error *ms_supervisor_start_program(ms_supervisor *self, const ms_args *args)
{
    MS_TRY(choose_debugger(args, &self->launch, &self->family));
    const char *name = self->name = args->words.items[args->before_dashes];
    const char *path = ms_find_program(name, &self->launch.arena);
    if (!path)
        return ms_fail("'%s' is not a program%s", name, strchr(name, '/') ? "" : " in PATH");
    MS_AUTO(ms_array_free) ms_words argv = {0};
    for (size_t i = args->before_dashes; i < args->words.count; i++) {
        MS_TRY(ms_inputs_remember_path(argv.count ? args->words.items[i] : path, MS_HOLDS_OTHER));
        MS_TRY(MS_APPEND(&argv, args->words.items[i]));
    }
    MS_TRY(MS_APPEND(&argv, NULL));
    return ms_child_start_stopped(&self->program, path, argv.items);
}

ms_error *ms_supervisor_add_word(ms_supervisor *self, const char *word)
{
    const char *copy = word ? ms_arena_string(&self->launch.arena, word) : NULL;
    return copy ? MS_APPEND(&self->words, copy) : &ms_no_memory;
}

ms_error *ms_supervisor_add_option(ms_supervisor *self, const char *name, const char *value)
{
    MS_TRY(ms_supervisor_add_word(self, ms_arena_format(&self->launch.arena, "--%s", name)));
    return value ? ms_supervisor_add_word(self, value) : NULL;
}

ms_error *ms_supervisor_add_report_pipe(ms_supervisor *self)
{
    if (pipe2(self->reports, O_CLOEXEC) != 0 || fcntl(self->reports[0], F_SETFL, O_NONBLOCK) != 0)
        return ms_fail_errno("cannot make a pipe for the reports");
    const char *path = ms_arena_format(&self->launch.arena, "/proc/self/fd/%d", self->reports[1]);
    return path ? ms_supervisor_add_option(self, "output", path) : &ms_no_memory;
}

static ms_error *start_debugger(ms_supervisor *self)
{
    int ends[2];
    if ((self->log = memfd_create("debugger", MFD_CLOEXEC)) < 0 ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return ms_fail_errno("cannot start the debugger");
    MS_AUTO(ms_close_fd) int far_end = ends[1];
    self->channel = ends[0];
    MS_TRY(add_script(self, far_end));
    MS_TRY(MS_APPEND(&self->launch.argv, NULL));
    return ms_child_start_quiet(&self->debugger, self->launch.argv.items, self->log,
                                (int[]){far_end, self->reports[1]});
}

static ms_error *send_words(const ms_supervisor *self)
{
    MS_EACH (word, &self->words)
        MS_TRY(ms_batch_send(self->channel, MS_BATCH_WORD, *word, strlen(*word)));
    return ms_batch_send(self->channel, MS_BATCH_GO, "", 0);
}

/* Copies all that is in the pipe. We hold its other end too, so it never ends. */
static ms_error *copy_reports(const ms_supervisor *self, ms_sink *out)
{
    char bytes[64 * 1024];
    for (ssize_t size;
         self->reports[0] >= 0 && (size = read(self->reports[0], bytes, sizeof bytes)) > 0;) {
        ms_sink_add_bytes(out, bytes, (size_t)size);
        MS_TRY(ms_sink_flush(out));
        MS_TRY(ms_work_poll(self->op->host.work));
    }
    return NULL;
}

/* Handles its messages until a verdict comes or it has gone. */
static ms_error *listen_to_debugger(ms_supervisor *self, ms_sink *console, ms_sink *reports)
{
    while (!self->verdict) {
        MS_TRY(ms_work_poll(self->op->host.work));
        bool had_ended = ms_child_has_ended(&self->debugger);
        struct pollfd waited[] = {{self->channel, POLLIN}, {self->reports[0], POLLIN}};
        poll(waited, MS_COUNT(waited), POLL_MS);
        /* A report was written before the message that follows it was sent. */
        MS_TRY(copy_reports(self, reports));
        if (!waited[0].revents) {
            if (had_ended)
                return NULL;
            continue;
        }
        int kind;
        MS_TRY(ms_batch_receive(self->channel, &kind, &self->reason));
        if (kind == MS_BATCH_ARMED) {
            /* End the SIGSTOP, which outlasts attaching and would stop each new thread. */
            ms_child_signal(&self->program, SIGCONT);
            MS_TRY(ms_batch_send(self->channel, MS_BATCH_GO, "", 0));
        } else if (kind == MS_BATCH_OUTPUT) {
            ms_sink_add_bytes(console, self->reason.data, self->reason.length);
            MS_TRY(ms_sink_flush(console));
            ms_error_free(ms_batch_send(self->channel, MS_BATCH_GO, "", 0));
        } else if (!(self->verdict = kind)) {
            return NULL;
        }
    }
    return NULL;
}

static ms_error *no_verdict(const ms_supervisor *self)
{
    char tail[LOG_TAIL + 1] = "";
    off_t size = lseek(self->log, 0, SEEK_END), start = size > LOG_TAIL ? size - LOG_TAIL : 0;
    ssize_t length = pread(self->log, tail, LOG_TAIL, start);
    while (length > 0 && tail[length - 1] == '\n')
        tail[--length] = 0;
    if (strstr(self->launch.argv.items[0], "cuda-gdb") && strstr(tail, "Quit anyway?"))
        return ms_fail("could not tell: this cuda-gdb cannot attach to a program that has not "
                       "started CUDA; use LLDB or a plain GDB, which trace CUDA too");
    return ms_fail("could not tell: %s ended without a verdict%s%s", self->launch.argv.items[0],
                   *tail ? ". Its last words:\n" : "", tail);
}

static ms_error *conclude(ms_supervisor *self)
{
    if (!self->verdict)
        return no_verdict(self);
    const char *reason = ms_text_string(&self->reason);
    if (self->verdict == MS_BATCH_STOPPED)
        return NULL;
    uint64_t deadline = ms_clock_ms() + (self->verdict == MS_BATCH_UNSURE ? 0 : EXIT_PATIENCE_MS);
    while (!ms_child_has_ended(&self->program) && ms_clock_ms() < deadline)
        poll(NULL, 0, 1);
    int status = self->program.status;
    if (self->program.has_ended && WIFSIGNALED(status))
        return ms_fail("could not tell: %s was killed by signal %d (%s). Until then: %s",
                       self->name, WTERMSIG(status), strsignal(WTERMSIG(status)), reason);
    if (self->verdict == MS_BATCH_DIFFERENT)
        return NULL;
    if (self->verdict != MS_BATCH_PASSED && self->program.has_ended && WEXITSTATUS(status))
        return ms_fail("could not tell: %s (%s exited with status %d)", reason, self->name,
                       WEXITSTATUS(status));
    if (self->verdict != MS_BATCH_PASSED)
        return ms_fail("could not tell: %s", reason);
    if (!self->program.has_ended)
        return ms_fail("could not tell: the debugger let go of %s before it ended", self->name);
    return NULL;
}

ms_error *ms_supervisor_run(ms_supervisor *self, ms_sink *console, ms_sink *reports)
{
    MS_TRY(start_debugger(self));
    /* If the debugger has gone already, its log says more than this error does. */
    ms_error *error = send_words(self);
    if (error && !ms_child_has_ended(&self->debugger))
        return error;
    ms_error_free(error);
    MS_TRY(listen_to_debugger(self, console, reports));
    return conclude(self);
}

bool ms_batch_channel_of(const ms_args *args, int *out)
{
    uint64_t channel = UINT64_MAX;
    ms_error_free(ms_args_count(args, "channel", &channel));
    *out = (int)ms_min(channel, INT_MAX);
    return channel <= INT_MAX;
}
