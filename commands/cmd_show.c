#include "commands/command.h"
#include "core/report/inventory.h"

extern const ms_command ms_command_show;

static const ms_option options[] = {
    {"all", 'A', NULL, "list every range, not only a screenful"},
    {0},
};

static ms_error *run(ms_operation *op, const ms_args *args)
{
    if (args->words.count > 1)
        return ms_usage_error(&ms_command_show, "it shows one snapshot at a time");
    ms_named_snapshot found;
    MS_TRY(
        ms_workspace_find(op->workspace, args->words.count ? args->words.items[0] : NULL, &found));
    return ms_write_inventory(ms_operation_out(op), found.name, found.snapshot,
                              ms_args_has(args, "all"));
}

const ms_command ms_command_show = {
    .name = "show",
    .front_ends = MS_IN_SESSION,
    .usage = "[NAME]",
    .summary = "Show what a snapshot holds, and what it could not read",
    .details = "NAME is the latest snapshot unless given.\n\n"
               "Examples:\n"
               "  memsnap show pre\n",
    .options = {options},
    .run = run,
};
