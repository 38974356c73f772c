/* One thread's frames: the debugger unwinds, and DWARF supplies the functions and their locals. */
#include <stdio.h>

#include "core/capture/steps.h"

enum {
    FRAME_LIMIT = 100000,
    REGISTERS_KEPT = 16,
};

typedef struct {
    char name[16];
    uint64_t value;
    bool is_available;
} known_register;

typedef struct {
    ms_capture *capture;
    ms_thread *thread;
    const ms_raw_frames *raw;
    size_t innermost, real; /* the debugger's frames for one real function */
    known_register registers[REGISTERS_KEPT];
    size_t register_count;
} frame_run;

/* Many locals share a register, and debuggers are slow to find one by name. */
static bool read_register(void *context, const char *name, uint64_t *out)
{
    frame_run *run = context;
    known_register *known = run->registers;
    while (known < run->registers + run->register_count && strcmp(known->name, name) != 0)
        known++;
    if (known == run->registers + run->register_count) {
        if (run->register_count == REGISTERS_KEPT)
            known--;
        else
            run->register_count++;
        ms_target *target = run->capture->setup.target;
        snprintf(known->name, sizeof known->name, "%s", name);
        known->is_available = target->inspector->read_register(
            target, run->thread->id.number, (uint32_t)run->innermost, name, &known->value);
    }
    *out = known->value;
    return known->is_available;
}

static ms_range stack_range(const ms_capture *capture, const ms_raw_frame *raw, uint64_t cfa)
{
    const ms_snapshot *snapshot = capture->snapshot;
    const ms_mapping *low = MS_FIND(&snapshot->mappings, raw->sp);
    const ms_mapping *high = MS_FIND(&snapshot->mappings, cfa - 1);
    bool plausible =
        raw->sp < cfa &&
        (ms_capture_is_bare(capture) ? ms_capture_is_bare_frame(capture, (ms_range){raw->sp, cfa})
                                     : low && low == high);
    return (ms_range){raw->sp, plausible ? cfa : raw->sp};
}

static ms_error *symbol_name(const ms_loaded_module *loaded, uint64_t pc, const char **out)
{
    const ms_symbol *symbol = NULL;
    ms_range holds;
    if (loaded)
        MS_TRY(ms_module_symbol_at(loaded->module, pc - loaded->bias, false, &symbol, &holds));
    *out = symbol ? symbol->name : NULL;
    return NULL;
}

static ms_error *take_locals(ms_snapshot *snapshot, const ms_locals *locals, size_t depth,
                             ms_frame *frame)
{
    ms_local *taken = ms_arena_alloc(&snapshot->arena, locals->variables.count * sizeof *taken);
    if (!taken)
        return &ms_no_memory;
    MS_EACH (local, &locals->variables)
        if (local->function == depth)
            taken[frame->local_count++] = *local;
    frame->locals = taken;
    return NULL;
}

static ms_error *add_frames(frame_run *run, bool was_interrupted)
{
    ms_snapshot *snapshot = run->capture->snapshot;
    const ms_raw_frame *raw = &run->raw->items[run->innermost];
    /* A return address may already belong to the next line, block or function. */
    uint64_t pc = was_interrupted ? raw->pc : raw->pc - 1, cfa = run->raw->items[run->real].cfa;
    const ms_loaded_module *loaded = ms_snapshot_module_at(snapshot, pc);
    MS_AUTO(ms_locals_free) ms_locals locals = {0};
    run->register_count = 0;
    if (loaded && !raw->is_virtual) {
        ms_frame_state state = {pc,  loaded->bias,    cfa, run->capture->reader, read_register,
                                run, !was_interrupted};
        MS_TRY(ms_module_locals(loaded->module, &state, &locals));
    }
    for (size_t number = run->innermost; number <= run->real; number++) {
        size_t depth = run->real - number;
        ms_frame frame = {.range = stack_range(run->capture, raw, raw->is_virtual ? 0 : cfa),
                          .number = (uint32_t)number,
                          .pc = raw->pc,
                          .file = locals.file,
                          .has_all_locals = locals.is_complete};
        if (depth < locals.functions.count)
            frame.function = locals.functions.items[depth];
        if (!frame.function && !depth)
            MS_TRY(symbol_name(loaded, pc, &frame.function));
        MS_TRY(take_locals(snapshot, &locals, depth, &frame));
        MS_TRY(MS_APPEND(&run->thread->frames, frame));
    }
    return NULL;
}

static bool is_signal_frame(const ms_frame *frame)
{
    return frame->function &&
           (strstr(frame->function, "restore_rt") || strstr(frame->function, "sigreturn"));
}

static ms_error *unwind(ms_capture *capture, ms_thread *thread)
{
    ms_target *target = capture->setup.target;
    MS_AUTO(ms_array_free) ms_raw_frames raw = {0};
    bool is_bare = ms_capture_is_bare(capture);
    MS_TRY(is_bare ? ms_capture_unwind_bare(capture, thread, &raw)
                   : target->inspector->frames(target, thread->id.number, FRAME_LIMIT, &raw));
    frame_run run = {capture, thread, &raw};
    for (; run.innermost < raw.count; run.innermost = run.real + 1) {
        MS_TRY(ms_work_poll(capture->setup.work));
        for (run.real = run.innermost; raw.items[run.real].is_inlined && run.real + 1 < raw.count;)
            run.real++;
        MS_TRY(add_frames(&run, !run.innermost ||
                                    is_signal_frame(&thread->frames.items[run.innermost - 1])));
    }
    if (is_bare)
        return ms_capture_find_bare_stack(capture, thread);
    if (raw.count == FRAME_LIMIT)
        return ms_snapshot_note(capture->snapshot,
                                "thread %u: only its innermost %s frames have names",
                                thread->id.number, ms_count(FRAME_LIMIT).text);
    return NULL;
}

/* A damaged frame can lead the debugger's unwinder anywhere, and it reads ahead. */
static ms_error *unwind_fenced(ms_capture *capture, ms_thread *thread)
{
    ms_target *target = capture->setup.target;
    MS_AUTO(ms_array_free) ms_ranges closed = {0};
    MS_TRY(ms_ranges_unite(&closed, &capture->devices));
    if (capture->setup.never_read)
        MS_TRY(ms_ranges_unite(&closed, capture->setup.never_read));
    if (!closed.count)
        return unwind(capture, thread);
    ms_error *error = target->inspector->fence(target, &closed);
    if (!error)
        error = unwind(capture, thread);
    ms_error_free(target->inspector->fence(target, NULL));
    return error;
}

ms_error *ms_capture_thread_frames(ms_capture *capture, ms_thread *thread)
{
    const ms_target *target = capture->setup.target;
    if (thread->frames.count)
        return NULL;
    return target->link == MS_LINK_REMOTE && target->inspector->fence
               ? unwind_fenced(capture, thread)
               : unwind(capture, thread);
}
