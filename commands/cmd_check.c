#include <limits.h>

#include "commands/check/check.h"
#include "commands/check/launch.h"
#include "commands/command.h"
#include "commands/shared_options.h"
#include "core/base/file.h"
#include "core/base/inputs.h"
#include "core/session/view.h"

extern const ms_command ms_command_check;

static ms_error *run_in_debugger(ms_operation *op, const ms_args *args)
{
    uint64_t channel = UINT64_MAX;
    MS_TRY(ms_args_count(args, "channel", &channel));
    if (channel > INT_MAX)
        return ms_fail(
            "run 'memsnap check' from your shell, since it starts a debugger of its own; "
            "here, use 'memsnap trace FUNCTION --ignore WHAT --stop-on change'");
    return ms_check_step(op, (int)channel);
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

/* The program, and any file that its arguments name. */
static ms_error *remember_inputs(const char *const *words, size_t count)
{
    MS_AUTO(ms_arena_free) ms_arena arena = {0};
    MS_TRY(ms_inputs_remember_path(ms_find_program(words[0], &arena), MS_HOLDS_OTHER));
    for (size_t i = 1; i < count; i++)
        MS_TRY(ms_inputs_remember_path(words[i], MS_HOLDS_OTHER));
    return NULL;
}

static ms_error *run(ms_operation *op, const ms_args *args)
{
    if (op->host.front_end != MS_IN_PROGRAM)
        return run_in_debugger(op, args);
    MS_TRY(check_usage(args));
    MS_AUTO(ms_view_free) ms_view view = {0};
    MS_AUTO(ms_file_drop) ms_file *file = NULL;
    MS_TRY(ms_view_from_args(args, &view));
    MS_TRY(remember_inputs(args->words.items, args->words.count));
    if (view.output)
        MS_TRY(ms_file_create(view.output, MS_FILE_IN_PLACE, &file));
    MS_TRY(ms_check_run(op, args, file ? &file->sink : ms_operation_out(op), file || view.is_text));
    return file ? ms_file_commit(file) : NULL;
}

static const ms_option options[] = {
    {"function", 'f', "FUNCTION", "the function whose every call is compared"},
    {"allow", 0, "WHAT", "memory that it may change, in its own terms: out@n, *self"},
    {"region", 0, "REGION", "look only at globals, heap, stack or tls"},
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
