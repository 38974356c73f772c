/* One thread's frames: the debugger unwinds, and DWARF supplies the functions and their locals. */
#include "core/arch/arch.h"
#include "core/capture/frame_check.h"
#include "core/capture/internal.h"
#include "core/snapshot/stacks.h"

enum {
    FRAME_LIMIT = 100000,
};

typedef struct {
    ms_capture *capture;
    ms_thread *thread;
    const ms_raw_frames *raw;
    size_t first_kept;      /* of the frames that the memo's `callers` has */
    size_t innermost, real; /* the debugger's frames for one real function */
    ms_frame_registers *registers;
    ms_frame_soundness soundness; /* of the latest frame */
    size_t first_unsound;
} frame_group;

static bool read_register(void *context, const char *name, uint64_t *out)
{
    frame_group *group = context;
    ms_platform platform = group->capture->snapshot->host.platform;
    ms_register sp;
    if (ms_arch_register(platform, (uint64_t)ms_arch_of(platform)->stack_pointer, &sp) &&
        strcmp(name, sp.name) == 0) {
        *out = group->raw->items[group->innermost].sp;
        return true;
    }
    return ms_frame_register(group->capture->setup.target, group->thread->id.number,
                             group->innermost, group->registers, name, out);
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

/* An unsound frame keeps its functions and statics, but has no registers and no extent. */
static ms_error *check_frame(frame_group *group, const ms_loaded_module *loaded,
                             ms_frame_state *state)
{
    const ms_raw_frames *raw = group->raw;
    if (group->soundness == MS_FRAME_SOUND) {
        ms_frame_to_check frame = {group->capture->snapshot, loaded, &raw->items[group->innermost]};
        frame.caller = group->real + 1 < raw->count ? &raw->items[group->real + 1] : NULL;
        MS_TRY(ms_check_frame(&frame, state, &group->soundness));
        group->first_unsound =
            group->soundness == MS_FRAME_UNSOUND ? group->innermost : group->real + 1;
    } else {
        group->soundness = MS_FRAME_UNSOUND;
    }
    if (group->soundness == MS_FRAME_UNSOUND) {
        state->cfa = 0;
        state->read_register = NULL;
    }
    return NULL;
}

static ms_error *note_unsound(const frame_group *group)
{
    ms_capture *capture = group->capture;
    if (group->soundness == MS_FRAME_SOUND || capture->has_unsound_frames)
        return NULL;
    capture->has_unsound_frames = true;
    return ms_snapshot_note(capture->snapshot,
                            "thread %u: no locals are named from frame #%zu outwards, since the "
                            "stack could not be unwound with certainty there",
                            group->thread->id.number, group->first_unsound);
}

static ms_error *add_frames(frame_group *group, bool was_interrupted)
{
    ms_snapshot *snapshot = group->capture->snapshot;
    const ms_raw_frame *raw = &group->raw->items[group->innermost];
    /* A return address may already belong to the next line, block or function. */
    uint64_t pc = was_interrupted ? raw->pc : raw->pc - 1, cfa = group->raw->items[group->real].cfa;
    const ms_loaded_module *loaded = ms_snapshot_module_at(snapshot, pc);
    MS_AUTO(ms_locals_free) ms_locals locals = {0};
    ms_frame_registers fresh = {0};
    /*
     * An interrupted frame is not cached: its registers may be saved below the part of the stack in
     * the key.
     */
    bool is_kept = group->innermost >= group->first_kept && !was_interrupted;
    group->registers =
        is_kept
            ? &group->capture->setup.memo->callers.registers[group->innermost - group->first_kept]
            : &fresh;
    ms_frame_state state = {
        pc,    loaded ? loaded->bias : 0, cfa, group->capture->reader, read_register,
        group, !was_interrupted};
    if (!raw->is_virtual)
        MS_TRY(check_frame(group, loaded, &state));
    if (loaded && !raw->is_virtual)
        MS_TRY(ms_module_locals(loaded->module, &state, &locals));
    for (size_t number = group->innermost; number <= group->real; number++) {
        size_t depth = group->real - number;
        ms_frame frame = {
            .range = stack_range(group->capture, raw, raw->is_virtual ? 0 : state.cfa),
            .number = (uint32_t)number,
            .pc = raw->pc,
            .file = locals.file,
            .language = locals.language,
            .imports = depth ? (ms_imports){0} : locals.imports,
            .has_all_locals = locals.is_complete && group->soundness != MS_FRAME_UNSOUND};
        if (depth < locals.functions.count)
            frame.function = locals.functions.items[depth];
        if (!frame.function && !depth)
            MS_TRY(symbol_name(loaded, pc, &frame.function));
        MS_TRY(take_locals(snapshot, &locals, depth, &frame));
        MS_TRY(MS_APPEND(&group->thread->frames, frame));
    }
    return NULL;
}

static ms_error *list_frames(ms_capture *capture, const ms_thread *thread, ms_raw_frames *out,
                             size_t *first_kept)
{
    ms_target *target = capture->setup.target;
    *first_kept = SIZE_MAX;
    if (ms_capture_is_bare(capture))
        return ms_capture_unwind_bare(capture, thread, out);
    if (capture->setup.is_step && capture->is_direct && thread->id.number == target->thread &&
        !target->frame)
        return ms_callers_unwind(&capture->setup.memo->callers, target, capture->reader,
                                 capture->snapshot, thread, FRAME_LIMIT, out, first_kept);
    return target->inspector->frames(target, thread->id.number, FRAME_LIMIT, out);
}

static ms_error *unwind(ms_capture *capture, ms_thread *thread)
{
    MS_AUTO(ms_array_free) ms_raw_frames raw = {0};
    frame_group group = {capture, thread, &raw};
    MS_TRY(list_frames(capture, thread, &raw, &group.first_kept));
    for (; group.innermost < raw.count; group.innermost = group.real + 1) {
        MS_TRY(ms_work_poll(capture->setup.work));
        for (group.real = group.innermost;
             raw.items[group.real].is_inlined && group.real + 1 < raw.count;)
            group.real++;
        MS_TRY(
            add_frames(&group, !group.innermost ||
                                   ms_frame_is_signal(&thread->frames.items[group.innermost - 1])));
    }
    MS_TRY(note_unsound(&group));
    if (ms_capture_is_bare(capture))
        return ms_capture_find_bare_stack(capture, thread);
    if (raw.count == FRAME_LIMIT)
        return ms_snapshot_note(capture->snapshot,
                                "thread %u: only its innermost %s frames have names",
                                thread->id.number, ms_count(FRAME_LIMIT).text);
    return NULL;
}

/*
 * Unwinds with the debugger fenced out of unsafe ranges, since a damaged frame can lead it anywhere
 * and it reads ahead.
 */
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
