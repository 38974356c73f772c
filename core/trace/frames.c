#include "core/trace/frames.h"

void ms_snapshot_unwind(ms_snapshot *snapshot, uint64_t sp)
{
    MS_EACH (thread, &snapshot->threads) {
        if (thread->id.number != snapshot->thread || !ms_range_has(thread->stack, sp) ||
            thread->sp > sp)
            continue;
        thread->sp = sp;
        thread->red_zone = (ms_range){sp, sp};
        size_t kept = 0;
        MS_EACH (frame, &thread->frames)
            if (frame->range.end > sp)
                thread->frames.items[kept++] = *frame;
        thread->frames.count = kept;
    }
}

void ms_snapshot_select_real_frame(ms_snapshot *snapshot)
{
    const ms_thread *thread = ms_snapshot_thread(snapshot, snapshot->thread);
    for (size_t i = 0; thread && i < thread->frames.count; i++) {
        const ms_frame *frame = &thread->frames.items[i];
        if (!ms_range_size(frame->range) || ms_range_compare(frame, thread->frames.items) != 0)
            return;
        snapshot->frame = frame->number;
    }
}

static ms_error *forget_unstored(ms_frame *frame, ms_arena *arena)
{
    if (!frame->local_count)
        return NULL;
    ms_local *locals = ms_arena_alloc(arena, frame->local_count * sizeof *locals);
    if (!locals)
        return &ms_no_memory;
    for (size_t i = 0; i < frame->local_count; i++) {
        locals[i] = frame->locals[i];
        if (locals[i].place == MS_LOCAL_IN_MEMORY && !locals[i].is_static)
            locals[i].place = MS_LOCAL_UNAVAILABLE;
    }
    frame->locals = locals;
    return NULL;
}

ms_error *ms_snapshot_forget_unstored(ms_snapshot *snapshot)
{
    MS_EACH (thread, &snapshot->threads)
        MS_EACH (frame, &thread->frames)
            if (thread->id.number == snapshot->thread && frame->pc == thread->frames.items->pc &&
                ms_range_compare(frame, thread->frames.items) == 0)
                MS_TRY(forget_unstored(frame, &snapshot->arena));
    return NULL;
}

uint64_t ms_snapshot_body_start(const ms_snapshot *layout, uint64_t entry)
{
    const ms_loaded_module *loaded = ms_snapshot_module_at(layout, entry);
    uint64_t body =
        loaded ? ms_module_body_start(loaded->module, entry - loaded->bias) + loaded->bias : entry;
    return body == entry ? 0 : body;
}
