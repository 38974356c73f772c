#include "commands/command.h"

extern const ms_command ms_command_delete;

static const ms_option options[] = {
    {"all", 0, NULL, "delete all of this target's snapshots"},
    {0},
};

static ms_error *run(ms_operation *op, const ms_args *args)
{
    ms_workspace *workspace = op->workspace;
    bool all = ms_args_has(args, "all");
    if (all == (args->words.count > 0))
        return ms_usage_error(&ms_command_delete, "give either names or --all");
    /* A mistake in one name deletes nothing. */
    ms_named_snapshot found;
    MS_EACH (name, &args->words)
        MS_TRY(ms_workspace_find(workspace, *name, &found));

    size_t before = workspace->snapshots.count;
    for (size_t i = before; i-- > 0;) {
        bool is_named = all;
        MS_EACH (name, &args->words)
            is_named |= strcmp(*name, workspace->snapshots.items[i].name) == 0;
        if (is_named)
            ms_snapshots_remove(&workspace->snapshots, i);
    }
    size_t deleted = before - workspace->snapshots.count;
    ms_sink_format(ms_operation_out(op), "Deleted %zu snapshot%s.\n", deleted, ms_plural(deleted));
    return NULL;
}

const ms_command ms_command_delete = {
    .name = "delete",
    .front_ends = MS_IN_SESSION,
    .usage = "NAME...|--all",
    .summary = "Delete snapshots",
    .details = "Examples:\n"
               "  memsnap delete pre post\n"
               "  memsnap delete --all\n",
    .options = {options},
    .run = run,
};
