#include "commands/command.h"
#include "core/base/inputs.h"
#include "core/file/replay.h"

static ms_error *run(ms_operation *op, const ms_args *args)
{
    extern const ms_command ms_command_apply;
    const char *path = ms_args_value(args, "output");
    if (args->words.count != 2 || !path)
        return ms_usage_error(&ms_command_apply, "it takes a dump, its replay lines and -o");
    MS_AUTO(ms_input_drop) ms_input *base = NULL, *lines = NULL;
    MS_AUTO(ms_file_drop) ms_file *out = NULL;
    MS_TRY(ms_input_open(args->words.items[0], op->host.work, &base));
    MS_TRY(ms_inputs_remember_path(base->path, MS_HOLDS_DUMP));
    MS_TRY(ms_input_open(args->words.items[1], op->host.work, &lines));
    ms_inputs_allow_update(path, MS_HOLDS_DUMP);
    MS_TRY(ms_file_create(path, MS_FILE_ATOMIC, &out));
    MS_TRY(ms_replay_apply(&(ms_replay){base, lines, ms_args_value(args, "buffer"), out},
                           op->host.work));
    return ms_file_commit(out);
}

static const ms_option options[] = {
    {"output", 'o', "FILE", "the new dump; it may be BASE itself"},
    {"buffer", 0, "BUFFER", "of several buffers, the one under the line '# BUFFER'"},
    {0},
};

const ms_command ms_command_apply = {
    .name = "apply",
    .front_ends = MS_IN_PROGRAM,
    .usage = "BASE DIFF -o OUT",
    .summary = "Rebuild a dump from an older one and replay lines",
    .details =
        "Each line of DIFF is OFFSET LENGTH BYTE BYTE ..., in decimal, as --replay prints it.\n"
        "DIFF may be - for standard input. After a bad line, OUT is left as it was.\n\n"
        "Examples:\n"
        "  memsnap diff kernel.input kernel.output --replay -o kernel.diff\n"
        "  memsnap apply kernel.input kernel.diff -o rebuilt.output\n",
    .options = {options},
    .run = run,
};
