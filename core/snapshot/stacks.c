#include "core/snapshot/stacks.h"

enum {
    ARGUMENTS_REACH = 16, /* words between the first frame and the program's arguments */
    ARGUMENT_LIMIT = 1 << 20,
    DESCRIPTOR_ALIGNMENT = 64,
    MUSL_START_REACH = 128,
    SUSPENDED_REACH = 1 << 20, /* bytes below the stack pointer */
};

bool ms_frame_is_signal(const ms_frame *frame)
{
    return frame->function &&
           (strstr(frame->function, "restore_rt") || strstr(frame->function, "sigreturn"));
}

static bool is_named(const ms_frame *frame, const char *name)
{
    return frame->function && strcmp(frame->function, name) == 0;
}

static const ms_module *module_of(const ms_snapshot *snapshot, const ms_frame *frame)
{
    const ms_loaded_module *loaded = ms_snapshot_module_at(snapshot, frame->pc);
    return loaded ? loaded->module : NULL;
}

static bool is_in_libc(const ms_snapshot *snapshot, const ms_frame *frame)
{
    const ms_module *module = module_of(snapshot, frame);
    return module && ms_module_runs_threads(module);
}

/* 0 where it cannot be read. */
static uint64_t word_at(const ms_snapshot *snapshot, uint64_t address)
{
    uint64_t value;
    return ms_memory_read_pointer(&snapshot->host, address, &value) ? value : 0;
}

/* Whether argc and argv, as the kernel lays them out, are just above the frame. */
static bool is_below_arguments(const ms_snapshot *snapshot, const ms_thread *thread,
                               const ms_frame *frame)
{
    uint64_t word = snapshot->host.platform.pointer_size;
    for (uint64_t i = 0, at = frame->range.start; i < ARGUMENTS_REACH; i++, at += word) {
        uint64_t count = word_at(snapshot, at);
        ms_range above = {at + (count + 2) * word, thread->stack.end};
        if (count && count < ARGUMENT_LIMIT && ms_range_has(above, word_at(snapshot, at + word)) &&
            ms_range_has(above, word_at(snapshot, at + count * word)) &&
            !word_at(snapshot, above.start - word))
            return true;
    }
    return false;
}

/*
 * For frames that lead to the start of the process without passing main. Either it made a tail
 * call, or an unwinder ran off the top of a buffer in its frame, and took main's return address
 * for another's. Then the call that main did make has left a return address further down.
 */
static bool is_main_suspended(const ms_snapshot *snapshot, const ms_thread *thread)
{
    const ms_loaded_module *program = ms_snapshot_executable(snapshot);
    ms_range code;
    if (!program || !ms_module_linkage_symbol(program->module, "main", &code))
        return false;
    code = ms_range_shift((ms_range){code.start + 1, code.end + 1}, program->bias);
    uint64_t word = snapshot->host.platform.pointer_size;
    uint64_t low = thread->sp - ms_min(thread->sp - thread->stack.start, SUSPENDED_REACH);
    for (uint64_t at = ms_align_down(low, word); at < thread->sp; at += word)
        if (ms_range_has(code, word_at(snapshot, at)))
            return true;
    return false;
}

/* musl's first function has a name only in a static program. Above its frame are only its arguments
 * and the thread-locals. */
static bool starts_musl_thread(const ms_snapshot *snapshot, const ms_thread *thread,
                               const ms_frame *frame)
{
    const ms_module *module = module_of(snapshot, frame);
    if (!module || frame->file ||
        !(is_named(frame, "start") || strstr(module->name, "musl") ||
          strcmp(module->name, "libc.so") == 0))
        return false;
    uint64_t reach = MUSL_START_REACH;
    MS_EACH (loaded, &snapshot->modules)
        reach += loaded->module->tls_size + loaded->module->tls_align;
    return frame > thread->frames.items && thread->control.start - frame->range.start <= reach;
}

/* Whether this frame is the one with which its stack began, or as good as that. */
static bool is_base(const ms_snapshot *snapshot, const ms_thread *thread, const ms_frame *frame)
{
    const ms_frame *first = thread->frames.items;
    bool is_last =
        frame + 1 == first + thread->frames.count || !ms_snapshot_is_code(snapshot, frame[1].pc);
    /* A thread starts with two frames in libc. makecontext leaves only one. */
    if (ms_range_has(thread->stack, thread->control.start))
        return is_named(frame, "start_thread") || starts_musl_thread(snapshot, thread, frame) ||
               (is_last && is_in_libc(snapshot, frame) &&
                (frame == first || is_in_libc(snapshot, frame - 1)));
    if (is_named(frame, "main"))
        return true;
    const ms_module *module = is_last ? module_of(snapshot, frame) : NULL;
    return module &&
           (module->is_loader || is_named(frame, "_start") ||
            is_below_arguments(snapshot, thread, frame)) &&
           !is_main_suspended(snapshot, thread);
}

/*
 * Whether each frame lies above the one that it called, up to the base of the stack, so that none
 * can be suspended. Only a signal handler may be elsewhere: the kernel records where it broke in.
 */
static bool has_unbroken_chain(const ms_snapshot *snapshot, const ms_thread *thread)
{
    uint64_t floor = thread->stack.start;
    MS_EACH (frame, &thread->frames) {
        if (frame->range.start < floor || frame->range.start >= thread->stack.end)
            return false;
        if (is_base(snapshot, thread, frame))
            return true;
        floor = ms_frame_is_signal(frame) ? thread->stack.start : frame->range.start;
    }
    return false;
}

bool ms_stack_is_unwound(const ms_snapshot *snapshot, const ms_thread *thread)
{
    MS_EACH (frame, &thread->frames) {
        if (frame->file && !frame->has_all_locals && !ms_range_size(frame->range))
            return false;
        if (is_base(snapshot, thread, frame))
            break;
    }
    return has_unbroken_chain(snapshot, thread);
}

/* A function that keeps one local there, or a pointer to there, may keep temporaries below it. */
static bool may_use_red_zone(const ms_thread *thread)
{
    if (!thread->frames.count || !thread->frames.items[0].has_all_locals)
        return true;
    MS_EACH (frame, &thread->frames) {
        if (ms_range_compare(frame, thread->frames.items) != 0)
            break;
        for (size_t i = 0; i < frame->local_count; i++)
            if (frame->locals[i].place != MS_LOCAL_UNAVAILABLE &&
                ms_range_has(thread->red_zone, frame->locals[i].where))
                return true;
    }
    return false;
}

ms_range ms_stack_maybe_live(const ms_snapshot *snapshot, const ms_thread *thread)
{
    ms_range live = ms_thread_live_stack(thread);
    /* With no memory map, a stack is recorded only if the outermost frame is at its top. */
    if (ms_range_has(thread->stack, thread->sp) && snapshot->mappings.count &&
        !has_unbroken_chain(snapshot, thread))
        return thread->stack;
    if (!may_use_red_zone(thread))
        live.start = thread->sp;
    /* A signal handler may be running on a buffer in one of the frames that it interrupted. */
    MS_EACH (frame, &thread->frames)
        if (frame->range.start < thread->sp && ms_range_has(thread->stack, frame->range.start))
            live.start = ms_min(live.start, frame->range.start - ms_range_size(thread->red_zone));
    return live;
}

/*
 * A thread's descriptor is at the top of its stack, and stays on one of glibc's doubly linked lists
 * for as long as glibc has the stack. Its other lists are empty once the thread has finished.
 */
static bool is_retired(const ms_snapshot *snapshot, ms_range stack, ms_range descriptor)
{
    MS_EACH (thread, &snapshot->threads)
        if (ms_range_has(stack, thread->sp) || ms_range_has(stack, thread->control.start))
            return false;
    uint64_t word = snapshot->host.platform.pointer_size;
    bool is_linked = false, records_stack = false;
    for (uint64_t at = descriptor.start; at + 2 * word <= descriptor.end; at += word) {
        uint64_t first = word_at(snapshot, at), second = word_at(snapshot, at + word);
        records_stack |= first == stack.start && second == ms_range_size(stack);
        is_linked |= first && !ms_range_has(descriptor, first) &&
                     word_at(snapshot, first + word) == at && word_at(snapshot, second) == at;
    }
    return is_linked && records_stack;
}

ms_range ms_stack_find_retired(const ms_snapshot *snapshot, uint64_t address,
                               const ms_thread *earlier)
{
    if (earlier && ms_range_has(earlier->stack, address))
        return is_retired(snapshot, earlier->stack, earlier->control) ? earlier->stack
                                                                      : (ms_range){0};
    /* One that no snapshot saw in use is a mapping with a guard below it, which gcore calls
     * readable. */
    const ms_mapping *mapping = MS_FIND(&snapshot->mappings, address);
    const ms_mapping *guard =
        mapping ? MS_FIND(&snapshot->mappings, mapping->range.start - 1) : NULL;
    if (!guard || guard->flags & MS_WRITABLE || !snapshot->threads.count)
        return (ms_range){0};
    ms_range stack = {guard->range.start, mapping->range.end};
    uint64_t size = ms_range_size(snapshot->threads.items[0].control);
    ms_range top = {ms_align_down(stack.end - size, DESCRIPTOR_ALIGNMENT), stack.end};
    return size && is_retired(snapshot, stack, top) ? stack : (ms_range){0};
}
