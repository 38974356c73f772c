#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/wait.h>

#include "commands/batch/steps.h"
#include "commands/batch/supervise.h"
#include "commands/command.h"
#include "commands/shared_options.h"
#include "core/base/file.h"
#include "core/base/inputs.h"

extern const ms_command ms_command_run_program;

static const ms_option options[] = {
    {"function", 'f', "FUNCTION", "trace every call of this function, in place of --kernels"},
    {"save-prev", 0, "FILE", "at a stop, write what the launch or call began with; .npz for NumPy"},
    MS_DESCRIBE_OPTION,
    {"debugger", 0, "lldb|gdb", "by default LLDB if it is installed, and otherwise GDB"},
    {"channel", 0, "FD", NULL},
    {0},
};

typedef struct {
    ms_supervisor supervisor;
    ms_view view;
    ms_file *output; /* null if the reports go to standard output */
    ms_sink errors;  /* standard error, for messages that would spoil JSON or CSV there */
    int lock;        /* on that file, or -1 */
} traced_run;

static void free_run(traced_run *run)
{
    ms_supervisor_free(&run->supervisor);
    ms_file_drop(&run->output);
    ms_sink_free(&run->errors);
    ms_close_fd(&run->lock);
    ms_view_free(&run->view);
}

static ms_error *check_usage(const ms_args *args)
{
    const ms_command *command = &ms_command_run_program;
    size_t subjects = ms_args_has(args, "kernels");
    MS_EACH (given, &args->options) {
        subjects += ms_option_is(given, "function");
        if (ms_option_is(given, "channel") || ms_option_is(given, "off"))
            return ms_fail("--%s is not for 'memsnap run' in a shell", given->option->name);
        /* The debugger opens these, and it has none of our descriptors. */
        if (given->value && strcmp(given->option->value, "FILE") == 0 &&
            !ms_option_is(given, "output") &&
            (ms_starts_with(given->value, "/dev/std") || ms_starts_with(given->value, "/dev/fd/")))
            return ms_fail("--%s needs a file, and not '%s'", given->option->name, given->value);
    }
    if (subjects != 1)
        return ms_usage_error(command, "give either --kernels or one --function");
    if (args->words.count == args->before_dashes)
        return ms_usage_error(command, "the program and its arguments go after --");
    return NULL;
}

/* A file that is only written at the end must not turn out to be unwritable then. */
static ms_error *add_save_prev(traced_run *run, const char *word)
{
    MS_AUTO(ms_text_free) ms_text path = {0};
    MS_AUTO(ms_file_drop) ms_file *trial = NULL;
    MS_TRY(ms_expand_run_path(word, (uint64_t)run->supervisor.program.pid, &path));
    MS_TRY(ms_file_create(ms_text_string(&path), MS_FILE_ATOMIC, &trial));
    return ms_supervisor_add_option(&run->supervisor, "save-prev", ms_text_string(&path));
}

/* Ranks that wrote to one file would garble it. Where there are no locks, they are trusted. */
static ms_error *claim_file(const char *path, int *lock)
{
    struct stat status;
    MS_AUTO_FREE char *expanded = ms_expand_home(path);
    if (!expanded)
        return &ms_no_memory;
    if (stat(expanded, &status) == 0 && !S_ISREG(status.st_mode))
        return NULL;
    MS_TRY(ms_inputs_protect(expanded));
    *lock = open(expanded, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (*lock >= 0 && flock(*lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return ms_fail("another run is writing to '%s'; %%r or %%p in the name gives each its own",
                       path);
    return NULL;
}

/* The debugger knows nothing of the files that the program's arguments name. */
static ms_error *protect_files(const traced_run *run, const ms_args *args)
{
    const char *against = ms_args_value(args, "against"), *record = ms_args_value(args, "record");
    uint64_t pid = (uint64_t)run->supervisor.program.pid;
    MS_AUTO(ms_text_free) ms_text read = {0}, written = {0};
    if (against) {
        MS_TRY(ms_expand_run_path(against, pid, &read));
        MS_TRY(ms_inputs_remember_path(ms_text_string(&read), MS_HOLDS_OTHER));
    }
    if (!record)
        return NULL;
    if (run->view.output && strcmp(record, run->view.output) == 0)
        return ms_fail("--record and -o need a file each");
    MS_TRY(ms_expand_run_path(record, pid, &written));
    return ms_inputs_protect(ms_text_string(&written));
}

static ms_error *write_errors(void *context, const char *bytes, size_t size)
{
    (void)context;
    return fwrite(bytes, 1, size, stderr) == size ? NULL : ms_fail_errno("cannot write a message");
}

static ms_error *open_outputs(traced_run *run)
{
    MS_AUTO(ms_text_free) ms_text path = {0};
    const char *word = run->view.output;
    if (word && strcmp(word, "/dev/stdout") != 0) {
        MS_TRY(ms_expand_run_path(word, (uint64_t)run->supervisor.program.pid, &path));
        MS_TRY(claim_file(ms_text_string(&path), &run->lock));
        MS_TRY(ms_file_create(ms_text_string(&path), MS_FILE_IN_PLACE, &run->output));
    }
    run->errors.write = write_errors;
    return word || !run->view.is_text ? ms_supervisor_add_report_pipe(&run->supervisor) : NULL;
}

static ms_error *add_trace_arguments(traced_run *run, const ms_args *args)
{
    ms_supervisor *supervisor = &run->supervisor;
    MS_EACH (given, &args->options) {
        if (ms_option_is(given, "save-prev"))
            MS_TRY(add_save_prev(run, given->value));
        else if (!ms_option_is(given, "output") && !ms_option_is(given, "debugger") &&
                 !ms_option_is(given, "function"))
            MS_TRY(ms_supervisor_add_option(supervisor, given->option->name, given->value));
    }
    MS_TRY(ms_supervisor_add_word(supervisor, "--"));
    if (ms_args_has(args, "function"))
        MS_TRY(ms_supervisor_add_word(supervisor, ms_args_value(args, "function")));
    for (size_t i = 0; i < args->before_dashes; i++)
        MS_TRY(ms_supervisor_add_word(supervisor, args->words.items[i]));
    return NULL;
}

/* `who` is "rank 2: ", or empty. */
static ms_error *trace_program(traced_run *run, const ms_args *args, const char *who)
{
    ms_supervisor *supervisor = &run->supervisor;
    MS_TRY(protect_files(run, args));
    MS_TRY(open_outputs(run));
    MS_TRY(add_trace_arguments(run, args));
    ms_sink *out = ms_operation_out(supervisor->op);
    ms_sink *console = run->view.is_text || run->output ? out : &run->errors;
    MS_TRY(ms_supervisor_run(supervisor, console, run->output ? &run->output->sink : out));
    if (run->output)
        MS_TRY(ms_file_commit(run->output));

    const char *reason = ms_text_string(&supervisor->reason);
    int status = WEXITSTATUS(supervisor->program.status);
    if (supervisor->verdict != MS_BATCH_PASSED)
        return ms_fail_as(MS_ERROR_DIFFERENT, "%s", reason);
    if (status)
        return ms_fail("%s failed with status %d. Until then: %s", supervisor->name, status,
                       reason);
    ms_sink_add(console, who);
    ms_sink_add_name(console, reason);
    ms_sink_add(console, ".\n");
    return ms_sink_flush(console);
}

static ms_error *run(ms_operation *op, const ms_args *args)
{
    int channel;
    if (op->host.front_end != MS_IN_PROGRAM)
        return ms_batch_channel_of(args, &channel)
                   ? ms_run_step(op, channel, options)
                   : ms_fail("run 'memsnap run' from your shell, since it starts a debugger of its "
                             "own; here, use 'memsnap trace'");
    MS_AUTO(free_run) traced_run run = {MS_SUPERVISOR(op, "run"), .lock = -1};
    MS_TRY(check_usage(args));
    MS_TRY(ms_view_from_args(args, &run.view));
    MS_TRY(ms_supervisor_start_program(&run.supervisor, args));

    /* The lines of all ranks end up in one place. */
    MS_AUTO(ms_text_free) ms_text who = {0};
    ms_error *no_rank = ms_expand_run_path("rank %r: ", (uint64_t)run.supervisor.program.pid, &who);
    ms_text_truncate(&who, no_rank ? 0 : who.length);
    ms_error_free(no_rank);
    ms_error *error = trace_program(&run, args, ms_text_string(&who));
    return who.length ? ms_error_wrap(error, "%.*s", (int)(who.length - strlen(": ")), who.data)
                      : error;
}

const ms_command ms_command_run_program = {
    .name = "run",
    .front_ends = MS_IN_PROGRAM | MS_IN_DEBUGGER,
    .usage = "--kernels|--function F [WHAT...] [OPTIONS] -- PROGRAM [ARGUMENTS]",
    .summary = "From a shell or a batch job: run a program under a trace",
    .details =
        "Takes the options of 'memsnap trace'. In a FILE, %r is the MPI rank and %p the pid.\n"
        "Exit status: 0 for a clean run; 1 if it stopped on an event or a difference, which ends\n"
        "the program; 2 for trouble: no launch, a crash, a program that fails, or memory that was\n"
        "not compared.\n\n"
        "Examples:\n"
        "  memsnap run --kernels -q --stop-on nan --save-prev inputs.npz -- ./solver\n"
        "  memsnap run --kernels -q --record good.%r.msnap -- ./solver\n"
        "  memsnap run --function step grid --against good.msnap --rtol 1e-6 -- ./port\n",
    .options = {options, ms_trace_options, ms_view_options, ms_what_options},
    .run = run,
};
