/*
 * Names in a Fortran routine's own terms. Its arguments and COMMON blocks are other names for
 * memory that is not its frame's. They come before the owner's name where both snapshots are within
 * one call, so that they mean the same on both sides.
 */
#include "core/diff/counterparts.h"
#include "core/diff/internal.h"
#include "core/snapshot/fortran_names.h"
#include "core/types/axes.h"

/* A static that is only part of a symbol is in a COMMON block. */
static ms_error *check_common(ms_diff *diff, const ms_local *local, bool *out)
{
    ms_place place;
    MS_TRY(ms_address_map_find(diff->new_map, local->where, &place));
    const ms_type *whole = place.object.type;
    *out = whole && whole != local->type && whole->has_unplaced_bases;
    return NULL;
}

static bool is_taken(const ms_objects *list, const ms_object *object)
{
    MS_EACH (other, list)
        if (ms_range_overlaps(other->range, object->range) && !other->type->has_gaps &&
            !object->type->has_gaps)
            return true;
    return false;
}

static ms_error *add_local(ms_diff *diff, const ms_thread *thread, const ms_frame *frame,
                           const ms_local *local, bool takes_arguments, ms_objects *out)
{
    if (local->place != MS_LOCAL_IN_MEMORY || !local->type || !local->type->size)
        return NULL;
    ms_object object = {{local->where, local->where + local->type->size}, .type = local->type};
    bool is_wanted = takes_arguments && ms_local_lies_elsewhere(frame, local);
    if (is_wanted) {
        ms_variable old = ms_diff_old_local(diff, thread, frame, local);
        is_wanted = old.has_address && old.range.start == local->where &&
                    ms_types_common_size(old.type, local->type) == local->type->size;
    } else if (local->is_static) {
        MS_TRY(check_common(diff, local, &is_wanted));
    }
    if (is_wanted && !is_taken(out, &object))
        MS_TRY(ms_local_exact_name(diff->new, frame, local, &diff->arena, &object.name));
    return object.name ? MS_APPEND(out, object) : NULL;
}

/* Only the innermost routine that has variables lends its arguments' names. */
static ms_error *gather(ms_diff *diff)
{
    enum {
        FRAME_LIMIT = 64,
    };
    const ms_thread *thread = ms_snapshot_thread(diff->new, diff->new->thread);
    MS_AUTO(ms_array_free) ms_objects found = {0};
    unsigned seen = 0;
    diff->has_arguments = true;
    for (size_t i = 0; thread && i < thread->frames.count && seen < FRAME_LIMIT; i++) {
        const ms_frame *frame = &thread->frames.items[i];
        if (frame->language != MS_LANGUAGE_FORTRAN || frame->number < diff->new->frame ||
            !frame->local_count)
            continue;
        for (size_t k = 0; k < frame->local_count; k++)
            MS_TRY(add_local(diff, thread, frame, &frame->locals[k],
                             !seen && diff->processes == MS_ONE_PROCESS, &found));
        seen++;
    }
    if (found.count && !(diff->arguments.items = ms_arena_copy(&diff->arena, found.items,
                                                               found.count * sizeof *found.items)))
        return &ms_no_memory;
    diff->arguments.count = found.count;
    return NULL;
}

ms_error *ms_diff_name_argument(ms_diff *diff, uint64_t address, ms_group *group)
{
    if (!diff->has_arguments)
        MS_TRY(gather(diff));
    if (!diff->arguments.count || group->class >= MS_FIRST_HIDDEN_CLASS ||
        group->heap.kind > MS_HEAP_UNTYPED || group->heap.is_fresh)
        return NULL;
    MS_EACH (object, &diff->arguments) {
        ms_range range = object->range;
        bool is_inside = ms_range_has(range, address);
        if (!is_inside)
            range = address < range.start ? (ms_range){0, range.start}
                                          : (ms_range){range.end, UINT64_MAX};
        group->range = ms_range_clip(group->range, range);
        if (!is_inside || !ms_type_narrow_to_run(object->type, range.start, address, &group->range))
            continue;
        group->place.object = *object;
        group->heap = (ms_heap_place){0};
        group->is_selected = true;
        group->is_fresh = group->is_guess = false;
        group->known_end = UINT64_MAX;
        ms_group_span_runs(group, object->type, range.start, address);
        break;
    }
    return NULL;
}
