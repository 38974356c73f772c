/* The old side's frame, variable or type for one of the new side's. */
#include "core/diff/counterparts.h"

#include "core/diff/internal.h"
#include "core/snapshot/local_names.h"

static const ms_thread *same_thread(const ms_snapshot *old, const ms_thread *thread)
{
    const ms_thread *numbered = ms_snapshot_thread(old, thread->id.number);
    if (numbered && numbered->id.tid == thread->id.tid)
        return numbered;
    MS_EACH (before, &old->threads)
        if (before->id.tid == thread->id.tid)
            return before;
    return NULL;
}

const ms_thread *ms_diff_old_thread(const ms_diff *diff, const ms_thread *thread)
{
    return ms_diff_is_paired(diff) ? ms_paired_thread(diff, thread)
                                   : same_thread(diff->old, thread);
}

/* Where no frame's extent is known, only the depth tells calls apart. */
static const ms_frame *find_by_depth(const ms_diff *diff, const ms_thread *thread,
                                     const ms_frame *frame)
{
    const ms_thread *old = same_thread(diff->old, thread);
    size_t depth = (size_t)(thread->frames.items + thread->frames.count - frame);
    if (!old || depth > old->frames.count)
        return NULL;
    const ms_frame *before = old->frames.items + old->frames.count - depth;
    return ms_frames_share_function(before, frame) ? before : NULL;
}

const ms_frame *ms_diff_old_frame(const ms_diff *diff, const ms_thread *thread,
                                  const ms_frame *frame)
{
    if (ms_diff_is_paired(diff))
        return ms_paired_frame(diff->spaces.items->pairing, thread, frame);
    if (!ms_range_size(frame->range))
        return find_by_depth(diff, thread, frame);
    ms_place old;
    ms_address_map_find_area(diff->old_map, frame->range.end - 1, &old);
    if (!ms_is_same_frame(&old, &(ms_place){.thread = thread, .frame = frame}))
        return NULL;
    const ms_frame *before = ms_real_frame(old.thread, old.frame);
    const ms_frame *after = ms_real_frame(thread, frame);
    for (; after > frame; after--, before--)
        if (before == old.thread->frames.items || ms_range_compare(before, before - 1) != 0 ||
            !ms_frames_share_function(before - 1, after - 1))
            return NULL;
    return before;
}

ms_variable ms_diff_old_local(const ms_diff *diff, const ms_thread *thread, const ms_frame *frame,
                              const ms_local *local)
{
    const ms_frame *old_frame = ms_diff_old_frame(diff, thread, frame);
    const ms_local *old = ms_local_counterpart(frame, local, old_frame);
    if (!old || old->place == MS_LOCAL_UNAVAILABLE || !old->type)
        return (ms_variable){0};
    /* Its bare name led to an inner variable then. */
    if (ms_local_named(frame, local->name) == local && ms_local_named(old_frame, old->name) != old)
        return (ms_variable){0};
    if (old->place == MS_LOCAL_VALUE)
        return (ms_variable){old->type, .value = old->where};
    return (ms_variable){old->type, {old->where, old->where + old->type->size}, true};
}

static bool had_thread_locals(const ms_diff *diff, const ms_thread *thread, uint64_t address)
{
    const ms_thread *old = same_thread(diff->old, thread);
    if (old)
        MS_EACH (block, &old->tls)
            if (ms_range_has(block->range, address))
                return true;
    return false;
}

static bool had_module(const ms_diff *diff, uint64_t address)
{
    const ms_loaded_module *old = ms_snapshot_module_at(diff->old, address);
    const ms_loaded_module *new = ms_snapshot_module_at(diff->new, address);
    return old && new && old->bias == new->bias;
}

ms_variable ms_diff_old_global(const ms_diff *diff, const ms_thread *thread, ms_range range)
{
    uint64_t start = range.start;
    bool exists = ms_diff_is_paired(diff)
                      ? ms_pairing_find(diff->spaces.items->pairing, range.start, &start)
                  : thread ? had_thread_locals(diff, thread, start)
                           : had_module(diff, start);
    return exists ? (ms_variable){NULL, ms_range_shift(range, start - range.start), true}
                  : (ms_variable){0};
}

ms_error *ms_diff_has_old_type(const ms_diff *diff, const ms_type *type, bool *out)
{
    const ms_type *old = NULL;
    type = ms_type_innermost(type);
    *out = !ms_type_is_record(type) && type->kind != MS_TYPE_ENUM;
    if (*out)
        return NULL;
    ms_error *error = ms_find_type(diff->old, type->name, &old);
    if (error && error->code == MS_ERROR_NO_MEMORY)
        return error;
    *out = !error && ms_types_agree(old, type);
    ms_error_free(error);
    return NULL;
}

void ms_diff_check_variable(const ms_diff *diff, ms_group *group)
{
    const ms_place *place = &group->place;
    if (diff->processes != MS_ONE_PROCESS || !place->thread || !place->object.name)
        return;
    if (place->area == MS_AREA_TLS)
        group->is_fresh = !had_thread_locals(diff, place->thread, place->object.range.start);
    for (size_t i = 0; place->frame && i < place->frame->local_count; i++) {
        const ms_local *local = &place->frame->locals[i];
        if (local->place != MS_LOCAL_IN_MEMORY || local->where != place->object.range.start ||
            local->type != place->object.type)
            continue;
        ms_variable old = ms_diff_old_local(diff, place->thread, place->frame, local);
        group->is_fresh = !old.has_address || old.range.start != local->where;
        return;
    }
}
