#include <inttypes.h>

#include "commands/command.h"
#include "commands/export_npz.h"
#include "commands/shared_options.h"
#include "core/base/file.h"
#include "core/base/inputs.h"
#include "core/file/dump.h"
#include "core/file/msnap.h"
#include "core/session/comparison.h"

enum {
    RANGES_LISTED = 20,
};

extern const ms_command ms_command_export;

static ms_error *choose_snapshots(const ms_operation *op, const ms_args *args, ms_snapshots *out)
{
    if (ms_args_has(args, "all") == (args->before_dashes > 0))
        return ms_usage_error(&ms_command_export, "name the snapshots, or give --all");
    ms_named_snapshot found;
    for (size_t i = 0; i < args->before_dashes; i++) {
        MS_TRY(ms_workspace_find(op->workspace, args->words.items[i], &found));
        if (ms_snapshots_find(out, found.name))
            return ms_fail("'%s' is named twice", found.name);
        MS_TRY(ms_snapshots_add(out, found.name, found.snapshot));
    }
    if (out->count)
        return NULL;
    MS_EACH (entry, &op->workspace->snapshots)
        MS_TRY(ms_snapshots_add(out, entry->name, entry->snapshot));
    return ms_workspace_find(op->workspace, NULL, &found);
}

static ms_error *ranges_to_write(const ms_memory *memory, const ms_selection *only, ms_ranges *out)
{
    if (!only)
        return ms_memory_ranges(memory, MS_ANY_STATE, out);
    MS_EACH (object, &only->objects)
        if (strcmp(ms_object_space(object), memory->name) == 0)
            MS_TRY(ms_ranges_add(out, object->range));
    return strcmp(memory->name, MS_HOST_SPACE) == 0 ? ms_ranges_unite(out, &only->ranges) : NULL;
}

/* What has gone into the file, with a map of its keys or, for plain bytes, its offsets. */
typedef struct {
    uint64_t size;
    size_t range_count;
    ms_text map;
} written_file;

static ms_error *write_memory(ms_operation *op, const ms_memory *memory, const ms_selection *only,
                              ms_file *file, written_file *written)
{
    MS_AUTO(ms_array_free) ms_ranges ranges = {0}, held = {0}, missing = {0};
    MS_TRY(ranges_to_write(memory, only, &ranges));
    MS_TRY(ms_memory_ranges(memory, MS_READABLE_STATES, &held));
    MS_TRY(ms_ranges_add_difference(&missing, &ranges, &held));
    if (missing.count)
        return ms_fail("the snapshot lacks 0x%" PRIx64 "..0x%" PRIx64
                       ", and plain bytes cannot show "
                       "a hole; say what to write after --",
                       missing.items[0].start, missing.items[0].end);
    MS_EACH (range, &ranges) {
        if (written->range_count++ < RANGES_LISTED)
            ms_text_format(&written->map,
                           "  offset %-12" PRIu64 "%s 0x%" PRIx64 "..0x%" PRIx64 "\n",
                           written->size, strcmp(memory->name, MS_HOST_SPACE) ? "device" : "host",
                           range->start, range->end);
        written->size += ms_range_size(*range);
    }
    return ms_dump_write(memory, &ranges, &file->sink, op->host.work);
}

static ms_error *write_raw(ms_operation *op, const ms_args *args, ms_named_snapshot named,
                           ms_file *file, written_file *written)
{
    MS_AUTO(ms_what_free) ms_what what = {0};
    MS_AUTO(ms_comparison_free) ms_comparison narrowed = {0};
    MS_TRY(ms_what_from_args(args, args->before_dashes, &what));
    MS_TRY(ms_comparison_narrow(&narrowed, &what, named, named));
    const ms_selection *only = narrowed.is_narrowed ? &narrowed.only : NULL;
    MS_TRY(write_memory(op, &named.snapshot->host, only, file, written));
    MS_EACH (device, &named.snapshot->devices)
        MS_TRY(write_memory(op, device, only, file, written));
    if (written->range_count > RANGES_LISTED)
        ms_text_format(&written->map, "  and %zu more\n", written->range_count - RANGES_LISTED);
    return NULL;
}

static ms_error *write_npz(ms_operation *op, const ms_args *args, ms_named_snapshot named,
                           ms_file *file, written_file *written)
{
    MS_AUTO(ms_what_free) ms_what what = {0};
    MS_TRY(ms_what_from_args(args, args->before_dashes, &what));
    return ms_export_npz(&what, named, &file->sink, op->host.work, &written->size, &written->map);
}

static ms_error *check_format(const ms_args *args, size_t snapshot_count)
{
    bool is_raw = ms_args_has(args, "raw"), is_npz = ms_args_has(args, "npz");
    if (is_raw && is_npz)
        return ms_fail("give either --raw or --npz");
    if ((is_raw || is_npz) && snapshot_count > 1)
        return ms_fail("%s writes one snapshot at a time", is_raw ? "--raw" : "--npz");
    if (!is_npz && ms_args_has(args, "type"))
        return ms_fail("only --npz takes -t");
    if (!is_raw && !is_npz &&
        (args->words.count > args->before_dashes || ms_args_has(args, "device")))
        return ms_fail("a snapshot file holds whole snapshots; only --raw and --npz take a WHAT");
    return NULL;
}

static void free_written_file(written_file *written)
{
    ms_text_free(&written->map);
}

static ms_error *run(ms_operation *op, const ms_args *args)
{
    const char *path = ms_args_value(args, "output");
    bool is_raw = ms_args_has(args, "raw"), is_npz = ms_args_has(args, "npz");
    MS_AUTO(ms_snapshots_free) ms_snapshots snapshots = {0};
    MS_TRY(choose_snapshots(op, args, &snapshots));
    if (!path)
        return ms_usage_error(&ms_command_export, "no file is given");
    MS_TRY(check_format(args, snapshots.count));

    MS_AUTO(ms_file_drop) ms_file *file = NULL;
    MS_AUTO(free_written_file) written_file written = {0};
    if (!is_npz)
        ms_inputs_allow_update(path, is_raw ? MS_HOLDS_DUMP : MS_HOLDS_SNAPSHOTS);
    MS_TRY(ms_file_create(path, MS_FILE_ATOMIC, &file));
    MS_TRY(is_raw   ? write_raw(op, args, snapshots.items[0], file, &written)
           : is_npz ? write_npz(op, args, snapshots.items[0], file, &written)
                    : ms_msnap_write(&snapshots, &file->sink, op->host.work, &written.size));
    MS_TRY(ms_file_commit(file));
    if (strcmp(path, "/dev/stdout") == 0)
        return NULL;

    ms_sink *out = ms_operation_out(op);
    MS_EACH (entry, &snapshots)
        ms_sink_format(out, "%s%s", entry == snapshots.items ? "exported " : ", ", entry->name);
    ms_sink_add(out, " to ");
    ms_sink_add_name(out, path);
    ms_sink_format(out, ": %s\n%s", ms_size(written.size).text,
                   written.range_count != 1 ? ms_text_string(&written.map) : "");
    return NULL;
}

static const ms_option options[] = {
    {"output", 'o', "FILE", "the file to write or replace"},
    {"all", 0, NULL, "every snapshot"},
    {"raw", 'R', NULL, "plain bytes, in address order, in place of a snapshot file"},
    {"npz", 0, NULL, "arrays and device buffers with their dtypes and shapes, for numpy.load"},
    {"device", 0, "WHAT", "with --raw or --npz: only this device buffer"},
    {"type", 't', "TYPE", "with --npz: write untyped memory as an array of TYPE"},
    {0},
};

const ms_command ms_command_export = {
    .name = "export",
    .front_ends = MS_IN_SESSION,
    .usage = "NAME... -o FILE [--raw|--npz [-- WHAT...]]",
    .summary = "Write snapshots to a file",
    .details =
        "The file carries symbols, types, frames and device buffers, so 'memsnap diff' and\n"
        "'memsnap import' need neither the program nor a debugger. It holds whatever secrets\n"
        "the memory did, so only you can read it. An old file is replaced only on success.\n\n"
        "Examples:\n"
        "  memsnap export pre post -o call.msnap\n"
        "  memsnap export pre --raw -o grid.bin -- grid\n"
        "  memsnap export _prev --npz -o inputs.npz\n",
    .options = {options},
    .run = run,
};
