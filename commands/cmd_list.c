#include "commands/command.h"
#include "core/report/inventory.h"

extern const ms_command ms_command_list;

static ms_error *run(ms_operation *op, const ms_args *args)
{
    if (args->words.count)
        return ms_usage_error(&ms_command_list, "it takes no arguments");
    ms_sink *out = ms_operation_out(op);
    if (!op->workspace->snapshots.count) {
        ms_sink_add(out, "No snapshots.\n");
        return NULL;
    }
    ms_write_snapshot_table(out, &op->workspace->snapshots);
    ms_store_usage usage = ms_store_get_usage(op->session->store);
    ms_sink_format(out, "Stored: %s in memory", ms_size(usage.in_memory).text);
    if (usage.on_disk)
        ms_sink_format(out, ", %s spilled to disk", ms_size(usage.on_disk).text);
    ms_sink_add(out, "\n");
    return NULL;
}

const ms_command ms_command_list = {
    .name = "list",
    .front_ends = MS_IN_SESSION,
    .usage = "",
    .summary = "List this target's snapshots",
    .details = "Snapshots outlive the process and a re-run. They share equal pages and store no\n"
               "zero page, so together they take less than the sum of their sizes.\n\n"
               "Examples:\n"
               "  memsnap list\n",
    .run = run,
};
