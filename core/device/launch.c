#include "core/device/launch.h"

#include "core/capture/fill.h"
#include "core/device/staged.h"

enum {
    DEFER_FROM = 1 << 20,
    AGENT_FRAME_LIMIT = 24,
};

static ms_error *defer(ms_memory *memory, ms_staged *staged, const ms_ranges *ranges)
{
    MS_AUTO(ms_array_free) ms_ranges copied = {0};
    MS_EACH (piece, &staged->pieces)
        MS_TRY(ms_ranges_add(&copied, piece->range));
    memory->source = ms_space_retain(&staged->space);
    MS_EACH (range, ranges) {
        for (uint64_t at = range->start; at < range->end;) {
            ms_range part = {at, range->end};
            bool is_there = MS_FIND_NARROWING(&copied, at, &part);
            MS_TRY(ms_memory_append(
                memory, (ms_extent){part, is_there ? MS_EXTENT_DEFERRED : MS_EXTENT_UNREADABLE}));
            at = part.end;
        }
    }
    return NULL;
}

static ms_error *fill_side(const ms_job *job, const char *space, ms_snapshot *snapshot,
                           const ms_snapshot *earlier, ms_work *work)
{
    MS_AUTO(ms_array_free) ms_ranges ranges = {0};
    MS_EACH (buffer, &job->buffers)
        if (strcmp(buffer->space, space) == 0)
            MS_TRY(ms_ranges_add(&ranges,
                                 (ms_range){buffer->address, buffer->address + buffer->size}));
    ms_staged *staged;
    MS_TRY(ms_staged_create(job, space, earlier != NULL, &staged));
    MS_AUTO(ms_space_drop) ms_space *source = &staged->space;
    ms_memory *memory;
    MS_TRY(ms_snapshot_add_device(snapshot, space, source->platform, &memory));
    /* A snapshot that has host memory too may be kept, as what the launch began with. */
    bool may_be_kept = !earlier && snapshot->modules.count;
    if (ms_ranges_size(&ranges) >= DEFER_FROM && !may_be_kept &&
        (source->concurrent || !staged->pieces.count))
        return defer(memory, staged, &ranges);
    ms_fill fill = {.space = source,
                    .ranges = &ranges,
                    .base = earlier ? ms_snapshot_memory(earlier, space) : NULL};
    return ms_memory_fill(memory, &fill, work);
}

ms_error *ms_launch_fill(const ms_job *job, const ms_objects *objects, ms_snapshot *old,
                         ms_snapshot *new, ms_work *work)
{
    MS_EACH (object, objects) {
        MS_TRY(ms_objects_add(&old->objects, &old->arena, object));
        MS_TRY(ms_objects_add(&new->objects, &new->arena, object));
    }
    MS_EACH (buffer, &job->buffers) {
        if (ms_snapshot_memory(old, buffer->space))
            continue;
        MS_TRY(fill_side(job, buffer->space, old, NULL, work));
        MS_TRY(fill_side(job, buffer->space, new, old, work));
    }
    return ms_job_take_notes(job, new);
}

ms_error *ms_launch_select_caller(const ms_job *job, ms_target *target)
{
    MS_AUTO(ms_array_free) ms_raw_frames frames = {0};
    MS_TRY(target->inspector->frames(target, target->thread, AGENT_FRAME_LIMIT, &frames));
    for (size_t i = frames.count; i-- > 0;)
        if (frames.items[i].pc == job->wire.return_address)
            target->frame = (uint32_t)i;
    return NULL;
}
