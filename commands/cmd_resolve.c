#include <inttypes.h>

#include "commands/command.h"
#include "core/base/file.h"
#include "core/report/resolution.h"
#include "core/session/take.h"

extern const ms_command ms_command_resolve;

static const ms_option options[] = {
    {"in", 0, "NAME", "look in that snapshot, not in live memory"},
    {"thread", 0, "N", "in that thread, not the selected one"},
    {"frame", 0, "N", "in that frame; -1 is the outermost, and -2 the one it called"},
    {"json", 0, NULL, "write JSON"},
    {"output", 'o', "FILE", "write to FILE"},
    {0},
};

static ms_error *choose_thread(const ms_args *args, const ms_snapshot *snapshot,
                               const ms_thread **out)
{
    uint64_t number = snapshot->thread;
    MS_TRY(ms_args_count(args, "thread", &number));
    *out = number > UINT32_MAX ? NULL : ms_snapshot_thread(snapshot, (uint32_t)number);
    if (!*out && ms_args_has(args, "thread"))
        return ms_fail("there is no thread %" PRIu64 " here; use the debugger's number", number);
    return NULL;
}

static ms_error *choose_frame(const ms_args *args, const ms_thread *thread, uint32_t *number)
{
    const char *word = ms_args_value(args, "frame");
    if (!word)
        return NULL;
    char *end;
    long long wanted = strtoll(word, &end, 10),
              count = thread ? (long long)thread->frames.count : 0;
    if (*end || end == word)
        return ms_fail("--frame needs a number, not '%.40s'", word);
    for (long long i = 0; i < count; i++) {
        *number = thread->frames.items[i].number;
        if (wanted == *number || wanted == i - count)
            return NULL;
    }
    return ms_fail("there is no frame %lld here; this thread has %lld", wanted, count);
}

static ms_error *print(ms_operation *op, const ms_args *args, const ms_resolutions *found)
{
    const char *path = ms_args_value(args, "output");
    MS_AUTO(ms_file_drop) ms_file *file = NULL;
    if (path)
        MS_TRY(ms_file_create(path, MS_FILE_ATOMIC, &file));
    ms_sink *out = file ? &file->sink : ms_operation_out(op);
    if (ms_args_has(args, "json"))
        ms_write_resolutions_json(out, found);
    else
        ms_write_resolutions(out, found);
    return file ? ms_file_commit(file) : NULL;
}

static ms_error *answer(ms_operation *op, const ms_args *args, const ms_snapshot *snapshot,
                        ms_space *memory)
{
    const ms_thread *thread;
    MS_TRY(choose_thread(args, snapshot, &thread));
    /* A borrowed view, which differs only in what is selected. */
    ms_snapshot layout = *snapshot;
    if (thread && thread->id.number != snapshot->thread) {
        layout.thread = thread->id.number;
        layout.frame = 0;
    }
    MS_TRY(choose_frame(args, thread, &layout.frame));

    MS_AUTO(ms_resolutions_free) ms_resolutions found = {0};
    MS_TRY(ms_resolve_each(&(ms_scope){&layout, memory, .work = op->host.work}, args->words.items,
                           args->words.count, &found));
    MS_TRY(print(op, args, &found));
    if (found.failures)
        return ms_fail("%zu of %zu could not be resolved", found.failures, found.answers.count);
    return NULL;
}

static ms_error *run(ms_operation *op, const ms_args *args)
{
    if (!args->words.count)
        return ms_usage_error(&ms_command_resolve, "give at least one WHAT");
    if (ms_args_has(args, "in") || op->host.front_end == MS_IN_SHELL) {
        ms_named_snapshot saved;
        MS_TRY(ms_workspace_find(op->workspace, ms_args_value(args, "in"), &saved));
        ms_memory_space memory = ms_memory_as_space(&saved.snapshot->host);
        return answer(op, args, saved.snapshot, &memory.space);
    }
    MS_AUTO(ms_capture_end) ms_capture capture = {0};
    const ms_thread *thread;
    MS_TRY(ms_take_begin(op, &capture));
    MS_TRY(choose_thread(args, capture.snapshot, &thread));
    if (thread && thread->id.number != capture.snapshot->thread) {
        ms_range stack = thread->stack;
        MS_TRY(ms_capture_frames(&capture, &(ms_ranges){&stack, 1, 1}));
    }
    return answer(op, args, capture.snapshot, capture.reader);
}

const ms_command ms_command_resolve = {
    .name = "resolve",
    .front_ends = MS_IN_SESSION,
    .usage = "WHAT... [OPTIONS]",
    .summary = "Show the address, size and type that each WHAT leads to",
    .details = "It follows pointers through live memory, or through a snapshot's own bytes, so it\n"
               "tells whether a path meant the same object then as now. It never asks the\n"
               "debugger's evaluator. It answers for every WHAT, and then fails if any of them\n"
               "leads nowhere.\n\n"
               "Examples:\n"
               "  memsnap resolve db->pager->version list->next{20}\n"
               "  memsnap resolve --in pre db->pager->version\n"
               "  memsnap resolve --thread 2 --frame 1 --json request->id\n",
    .options = {options},
    .run = run,
};
