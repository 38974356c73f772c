#include "commands/command.h"
#include "commands/shared_options.h"
#include "core/base/file.h"
#include "core/base/swallowed.h"
#include "core/report/damage.h"
#include "core/session/take.h"

extern const ms_command ms_command_verify;

enum {
    FINDINGS_SHOWN = 3, /* of each kind */
};

static const ms_option options[] = {
    {"json", 0, NULL, "write JSON"},
    {"output", 'o', "FILE", "write to FILE"},
    {"all", 'A', NULL, "list all the damage, not only the first few of each kind"},
    {0},
};

static ms_error *conclude(const ms_operation *op, const ms_verification *result)
{
    ms_heap_verdict verdict = ms_verification_verdict(result);
    if (verdict == MS_HEAP_UNSURE)
        return ms_fail("cannot tell whether the heap is sound, since not all of it was checked");
    if (verdict == MS_HEAP_SOUND)
        return NULL;
    /* From a shell, the output and the exit status say it all. */
    return ms_fail_as(MS_ERROR_DIFFERENT, "%s",
                      op->host.front_end == MS_IN_PROGRAM ? "" : "the heap is damaged");
}

static ms_error *verify(ms_operation *op, const ms_args *args, ms_named_snapshot checked)
{
    const char *path = ms_args_value(args, "output");
    bool is_json = ms_args_has(args, "json");
    MS_AUTO(ms_file_drop) ms_file *file = NULL;
    MS_AUTO(ms_verification_free) ms_verification result = {0};
    if (path)
        MS_TRY(ms_file_create(path, MS_FILE_ATOMIC, &file));
    size_t named = is_json || ms_args_has(args, "all") ? SIZE_MAX : FINDINGS_SHOWN;
    MS_TRY(ms_verify(checked.snapshot, named, op->host.work, &result));
    /* Names that were lost for want of memory would look like a heap with nothing to check. */
    MS_TRY(ms_swallowed_check());
    ms_sink *out = file ? &file->sink : ms_operation_out(op);
    if (is_json)
        ms_write_verification_json(out, checked, &result);
    else
        ms_write_verification(out, checked, &result);
    if (file)
        MS_TRY(ms_file_commit(file));
    return conclude(op, &result);
}

static ms_error *verify_live(ms_operation *op, const ms_args *args)
{
    MS_AUTO(ms_capture_end) ms_capture capture = {0};
    MS_TRY(ms_take_begin(op, &capture));
    MS_TRY(ms_capture_host(&capture, &(ms_selection){.parts = MS_PART_PROCESS},
                           &(ms_capture_options){.transient = true}));
    return verify(op, args, (ms_named_snapshot){MS_LIVE_NAME, capture.snapshot});
}

static ms_error *run(ms_operation *op, const ms_args *args)
{
    const char *name = args->words.count ? args->words.items[0] : NULL;
    ms_named_snapshot saved;
    if (args->words.count > 1)
        return ms_usage_error(&ms_command_verify, "it checks one snapshot at a time");
    if (op->host.front_end == MS_IN_PROGRAM) {
        MS_AUTO(ms_opened_free) ms_opened opened = {0};
        if (!name)
            return ms_fail("name a snapshot file or a core to check: memsnap verify FILE");
        MS_TRY(ms_open_one_from_args(op, args, name, &opened));
        return verify(op, args, opened.snapshots.items[0]);
    }
    MS_TRY(ms_refuse_open_options(args));
    if (op->host.front_end != MS_IN_SHELL && (!name || strcmp(name, MS_LIVE_NAME) == 0))
        return verify_live(op, args);
    MS_TRY(ms_workspace_find(op->workspace, name, &saved));
    return verify(op, args, saved);
}

const ms_command ms_command_verify = {
    .name = "verify",
    .front_ends = MS_IN_SESSION | MS_IN_PROGRAM,
    .usage = "[NAME] [OPTIONS]",
    .summary = "Check the heap for damage, and say what to type next",
    .details =
        "It checks the live heap, or a snapshot's: the allocator's headers and free lists, "
        "whether\n"
        "objects overlap, and the pointers and lengths that a description vouches for. It fails\n"
        "if the heap is damaged, and also if a part of it could not be checked.\n"
        "From a shell, NAME is a snapshot file or a core, and the exit status is 0 if no damage "
        "is\n"
        "found, 1 if some is, and 2 for trouble or a heap that was not checked in full.\n\n"
        "Examples:\n"
        "  memsnap verify\n"
        "  memsnap verify pre --json\n"
        "  memsnap verify core.1234 --exe ./server\n",
    .options = {options, ms_open_options},
    .run = run,
};
