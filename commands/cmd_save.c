#include "commands/command.h"
#include "commands/shared_options.h"
#include "core/report/inventory.h"
#include "core/select/named_types.h"
#include "core/session/page_tracking.h"
#include "core/session/take.h"

extern const ms_command ms_command_save;

static const ms_option own_options[] = {
    {"quiet", 'q', NULL, "print only notes and warnings"},
    {0},
};

#define WORTH_TRACKING (UINT64_C(256) << 20)

static ms_error *hint_at_tracking(ms_operation *op, const ms_snapshot *snapshot)
{
    ms_page_tracking *tracking;
    MS_AUTO(ms_array_free) ms_ranges read = {0};
    MS_TRY(ms_page_tracking_of(op, &tracking));
    MS_TRY(ms_memory_ranges(&snapshot->host, 1U << MS_EXTENT_STORED, &read));
    if (tracking->has_hinted || op->host.target->link != MS_LINK_NATIVE ||
        ms_ranges_size(&read) < WORTH_TRACKING)
        return NULL;
    tracking->has_hinted = true;
    ms_write_remark(ms_operation_out(op), "note",
                    "with 'memsnap track on' before a save, later diffs read only written pages");
    return NULL;
}

static ms_error *explain_empty(const ms_snapshot *snapshot)
{
    const ms_gap *gap = ms_gaps_find(&snapshot->gaps, MS_GAP_DEVICE_NOT_READ);
    const char *reason = gap                     ? gap->text
                         : snapshot->notes.count ? snapshot->notes.items[snapshot->notes.count - 1]
                                                 : NULL;
    return reason ? ms_fail("none of that memory can be read: %s", reason)
                  : ms_fail("none of that memory can be read; check that the address is mapped");
}

static ms_error *run(ms_operation *op, const ms_args *args)
{
    if (!args->words.count)
        return ms_usage_error(&ms_command_save, "the snapshot needs a name");
    const char *name = args->words.items[0];
    MS_TRY(ms_check_snapshot_name(name));
    MS_AUTO(ms_what_free) ms_what what = {0};
    MS_TRY(ms_what_from_args(args, 1, &what));
    MS_TRY(ms_what_check_named_types(&what));
    MS_AUTO(ms_snapshot_drop) const ms_snapshot *snapshot = NULL;
    MS_TRY(ms_take(op, &what, &snapshot));
    if (!ms_snapshot_size(snapshot) && !snapshot->parts)
        return explain_empty(snapshot);
    MS_TRY(ms_workspace_keep(op->workspace, name, snapshot));

    ms_sink *out = ms_operation_out(op);
    if (!ms_args_has(args, "quiet"))
        ms_write_saved(out, name, snapshot);
    MS_EACH (hint, &snapshot->hints)
        ms_write_remark(out, "note", *hint);
    ms_write_snapshot_warnings(out, snapshot);
    return hint_at_tracking(op, snapshot);
}

const ms_command ms_command_save = {
    .name = "save",
    .front_ends = MS_IN_DEBUGGER,
    .usage = "NAME [WHAT...] [OPTIONS]",
    .summary = "Take a snapshot of memory",
    .details =
        "With no WHAT it is the whole process: every writable mapping but those of devices\n"
        "and the kernel. An existing NAME is replaced, and only if the new one "
        "succeeds.\n\n" MS_WHAT_HELP
        "Any other expression goes to the debugger, which can map a page into the process.\n\n"
        "Examples:\n"
        "  memsnap save pre\n"
        "  memsnap save pre config *db y@n\n"
        "  memsnap save pre --module libfoo.so --section .bss\n"
        "  memsnap save pre 0x20000000+64K -t u32\n",
    .options = {ms_what_options, own_options},
    .run = run,
};
