#include <sys/wait.h>

#include "commands/batch/steps.h"
#include "commands/batch/supervise.h"
#include "commands/command.h"
#include "commands/shared_options.h"
#include "core/base/file.h"
#include "core/session/view.h"

extern const ms_command ms_command_check;

static ms_error *run_in_debugger(ms_operation *op, const ms_args *args)
{
    int channel;
    if (!ms_batch_channel_of(args, &channel))
        return ms_fail(
            "run 'memsnap check' from your shell, since it starts a debugger of its own; "
            "here, use 'memsnap trace FUNCTION --ignore WHAT --stop-on change'");
    return ms_check_step(op, channel);
}

static ms_error *check_usage(const ms_args *args)
{
    size_t functions = 0;
    MS_EACH (given, &args->options)
        functions += ms_option_is(given, "function");
    if (functions != 1 || !*ms_args_value(args, "function"))
        return ms_usage_error(&ms_command_check, "give --function once");
    if (args->before_dashes || !args->words.count)
        return ms_usage_error(&ms_command_check, "the program and its arguments go after --");
    return ms_args_has(args, "channel") ? ms_fail("--channel is for memsnap's own use") : NULL;
}

static ms_error *add_trace_arguments(ms_supervisor *supervisor, const ms_args *args)
{
    MS_EACH (given, &args->options) {
        if (ms_option_is(given, "output") || ms_option_is(given, "debugger") ||
            ms_option_is(given, "function"))
            continue;
        const char *name = ms_option_is(given, "allow") ? "ignore" : given->option->name;
        MS_TRY(ms_supervisor_add_option(supervisor, name, given->value));
    }
    MS_TRY(ms_supervisor_add_word(supervisor, "--"));
    return ms_supervisor_add_word(supervisor, ms_args_value(args, "function"));
}

static void print_pass(const ms_supervisor *supervisor, ms_sink *out)
{
    int status = WEXITSTATUS(supervisor->program.status);
    ms_sink_add(out, "check passed: ");
    ms_sink_add_name(out, ms_text_string(&supervisor->reason));
    if (status)
        ms_sink_format(out, " (the program exited with status %d)", status);
    ms_sink_add(out, "\n");
}

static ms_error *run(ms_operation *op, const ms_args *args)
{
    if (op->host.front_end != MS_IN_PROGRAM)
        return run_in_debugger(op, args);
    MS_TRY(check_usage(args));
    MS_AUTO(ms_view_free) ms_view view = {0};
    MS_AUTO(ms_file_drop) ms_file *file = NULL;
    MS_AUTO(ms_supervisor_free) ms_supervisor supervisor = MS_SUPERVISOR(op, "check");
    MS_TRY(ms_view_from_args(args, &view));
    MS_TRY(ms_supervisor_start_program(&supervisor, args));
    MS_TRY(add_trace_arguments(&supervisor, args));
    if (view.output)
        MS_TRY(ms_file_create(view.output, MS_FILE_IN_PLACE, &file));
    MS_TRY(ms_supervisor_run(&supervisor, file ? &file->sink : ms_operation_out(op), NULL));
    if (supervisor.verdict != MS_BATCH_PASSED)
        return ms_fail_as(MS_ERROR_DIFFERENT, "check failed: %s",
                          ms_text_string(&supervisor.reason));
    if (file || view.is_text)
        print_pass(&supervisor, ms_operation_out(op));
    return file ? ms_file_commit(file) : NULL;
}

static const ms_option options[] = {
    {"function", 'f', "FUNCTION", "the function whose every call is compared"},
    {"allow", 0, "WHAT", "memory that it may change, in its own terms: out@n, *self"},
    {"region", 0, "REGION", "look only at globals, heap, stack or tls"},
    MS_DESCRIBE_OPTION,
    {"skip", 0, "N", "leave the first N calls alone"},
    {"limit", 0, "N", "compare only N calls, and let the rest run at full speed"},
    {"json", 0, NULL, "write a line of JSON for each offending call"},
    {"output", 'o', "FILE", "write diffs to FILE, apart from the program's own output"},
    {"count", 'c', "N", "list at most N changes a call"},
    {"all", 'A', NULL, "list all changes of all offending calls"},
    {"debugger", 0, "lldb|gdb", "by default LLDB if it is installed, and otherwise GDB"},
    {"channel", 0, "FD", NULL},
    {0},
};

const ms_command ms_command_check = {
    .name = "check",
    .front_ends = MS_IN_PROGRAM | MS_IN_DEBUGGER,
    .usage = "--function F [--allow WHAT]... -- PROGRAM [ARGUMENTS]",
    .summary = "From a shell or CI: test that a function changes only what it may",
    .details =
        "Runs the program to its end under a debugger, and compares the whole process around\n"
        "each call. Exit status: 0 if every call changed only what is allowed, 1 if one changed\n"
        "more, 2 if it could not tell: no call, a crash, a bad --allow, or memory not "
        "covered.\n\n" MS_WHAT_HELP "\nExamples:\n"
        "  memsnap check --function adler32 -- ./test_zlib\n"
        "  memsnap check --function scale --allow v@n --allow stats -- ./solver input.txt\n",
    .options = {options},
    .run = run,
};
