/* Which process this is, where it has stopped, and which of its pages are the debugger's. */
#include <inttypes.h>
#include <xxhash.h>

#include "core/arch/arch.h"
#include "core/base/file.h"
#include "core/capture/internal.h"
#include "core/value/runtime.h"

void ms_process_memo_free(ms_process_memo *memo)
{
    ms_array_free(&memo->debugger_pages);
    ms_callers_free(&memo->callers);
    ms_module_memo_free(&memo->modules);
    *memo = (ms_process_memo){0};
}

/*
 * The stack canary, or 0. It identifies a process: it is random at each exec, and the same in a
 * live process and in its cores.
 */
static uint64_t find_canary(const ms_capture *capture)
{
    ms_platform platform = capture->snapshot->host.platform;
    uint64_t address = 0, canary = 0;
    if (ms_arch_of(platform)->glibc.canary_word) {
        MS_EACH (thread, &capture->snapshot->threads)
            if (!address)
                address = ms_arch_canary_address(platform, thread->control.start);
    } else {
        ms_capture_find_symbol(capture, "__stack_chk_guard", &address);
    }
    if (address && capture->snapshot->mappings.count)
        ms_space_read_pointer(capture->reader, address, &canary);
    return canary;
}

static void identify_process(ms_capture *capture)
{
    ms_process_memo *memo = capture->setup.memo;
    const ms_target *target = capture->setup.target;
    const ms_loaded_module *executable = ms_snapshot_executable(capture->snapshot);
    uint64_t image = executable ? (uintptr_t)executable->module ^ executable->bias : 0;
    uint64_t canary = find_canary(capture);
    /*
     * Without address randomisation, only the canary shows that a program has executed itself
     * again.
     */
    bool is_replaced = canary && memo->canary && canary != memo->canary;
    if (!memo->process_id || memo->target_process_id != target->process_id ||
        memo->image != image || is_replaced) {
        ms_process_memo_free(memo);
        uint64_t unique[] = {(uint64_t)getpid(), ms_clock_ms(), target->process_id, image};
        *memo = (ms_process_memo){.target_process_id = target->process_id, .image = image};
        memo->process_id = canary ? XXH3_64bits_withSeed(&canary, sizeof canary, target->pid)
                                  : XXH3_64bits(unique, sizeof unique);
    }
    memo->canary = canary ? canary : memo->canary;
    capture->snapshot->process_id = memo->process_id;
    capture->snapshot->pid = target->pid;
}

/* In a system's library, the line of the script that led there says more. Null without one. */
static const char *find_script_line(ms_capture *capture, const ms_frame *frame)
{
    ms_snapshot *snapshot = capture->snapshot;
    const ms_loaded_module *loaded = frame ? ms_snapshot_module_at(snapshot, frame->pc) : NULL;
    const ms_thread *thread = ms_snapshot_thread(snapshot, snapshot->thread);
    if (!thread || !loaded || !loaded->order || !ms_is_system_path(loaded->module->path))
        return NULL;
    MS_LEND_LAYOUT(capture->reader, snapshot);
    ms_runtime *runtime = ms_runtime_of(capture->reader);
    ms_runtime_stack stack = {0};
    if (runtime && runtime->module != loaded)
        ms_swallowed_note_error(runtime->ops->stack(runtime, capture->reader, thread->id.tid, 1,
                                                    &snapshot->arena, &stack));
    const ms_runtime_call *call = stack.calls.count ? stack.calls.items : NULL;
    const char *line = call && call->line ? ms_arena_format(&snapshot->arena, "%s:%" PRIu32,
                                                            ms_base_name(call->file), call->line)
                                          : NULL;
    ms_array_free(&stack.calls);
    return line;
}

static void describe_location(ms_capture *capture)
{
    ms_target *target = capture->setup.target;
    ms_snapshot *snapshot = capture->snapshot;
    const ms_frame *frame = ms_snapshot_selected_frame(snapshot);
    const char *location = find_script_line(capture, frame);
    if (!location && !(frame && MS_FIND(&capture->misread, frame->pc)))
        location = target->inspector->source_line(target, &snapshot->arena);
    if (!location && frame)
        location = frame->function ? frame->function
                                   : ms_arena_format(&snapshot->arena, "0x%" PRIx64, frame->pc);
    snapshot->location = location ? location : "unknown place";
}

void ms_capture_identity(ms_capture *capture)
{
    identify_process(capture);
    describe_location(capture);
}

ms_error *ms_capture_debugger_pages(ms_capture *capture)
{
    ms_process_memo *memo = capture->setup.memo;
    ms_target *target = capture->setup.target;
    MS_AUTO(ms_array_free) ms_ranges anonymous = {0};
    MS_EACH (mapping, &capture->snapshot->mappings)
        if (!*mapping->name)
            MS_TRY(ms_ranges_add(&anonymous, mapping->range));
    /* Asking is slow, and there is nothing new to learn while the mappings are the same. */
    uint64_t hash = XXH3_64bits(anonymous.items, anonymous.count * sizeof(ms_range));
    if (target->inspector->own_pages && hash != memo->mappings_hash)
        MS_TRY(target->inspector->own_pages(target, &memo->debugger_pages));
    memo->mappings_hash = hash;
    MS_TRY(ms_ranges_intersect(&memo->debugger_pages, &anonymous));
    return ms_ranges_unite(&capture->snapshot->debugger_pages, &memo->debugger_pages);
}
