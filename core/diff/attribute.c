/* Whose each changed byte is. */
#include "core/diff/stages.h"

ms_class ms_class_of_area(ms_area area)
{
    switch (area) {
    case MS_AREA_MODULE:
        return MS_CLASS_GLOBAL;
    case MS_AREA_TLS:
    case MS_AREA_THREAD_CONTROL:
        return MS_CLASS_TLS;
    case MS_AREA_RSEQ:
        return MS_CLASS_PER_PROCESS;
    case MS_AREA_STACK:
        return MS_CLASS_LOCAL;
    case MS_AREA_DEAD_STACK:
        return MS_CLASS_DEAD_STACK;
    case MS_AREA_HEAP:
        return MS_CLASS_HEAP;
    case MS_AREA_DEBUGGER:
        return MS_CLASS_DEBUGGER;
    case MS_AREA_DEVICE:
        return MS_CLASS_DEVICE;
    case MS_AREA_MAPPED:
    case MS_AREA_UNMAPPED:
        break;
    }
    return MS_CLASS_OTHER;
}

/* The call whose frame holds `address`: the outermost of the functions that share it. */
static const ms_frame *real_frame(const ms_place *place)
{
    const ms_frame *frame = place->frame;
    const ms_frame *last = place->thread->frames.items + place->thread->frames.count - 1;
    while (frame < last && ms_range_compare(frame, frame + 1) == 0)
        frame++;
    return frame;
}

bool ms_is_same_frame(const ms_place *old, const ms_place *new)
{
    if (!old->frame || !new->frame)
        return false;
    const ms_frame *before = real_frame(old), *after = real_frame(new);
    return before->range.end == after->range.end &&
           strcmp(before->function ? before->function : "",
                  after->function ? after->function : "") == 0;
}

static bool is_new_frame(const ms_diff *diff, const ms_place *place)
{
    ms_place old;
    if (!place->frame || !ms_range_size(place->frame->range))
        return false;
    ms_atlas_find_area(diff->old_atlas, place->frame->range.end - 1, &old);
    return !ms_is_same_frame(&old, place);
}

static ms_error *find_host_place(ms_diff *diff, uint64_t address, bool needs_name, ms_group *group)
{
    ms_place *place = &group->place;
    ms_atlas_find_area(diff->new_atlas, address, place);
    group->class = ms_class_of_area(place->area);
    ms_diff_find_noise(diff, address, group);
    group->range = ms_range_clip(group->range, place->holds);
    /* Names cost debug info, and the loader's is large. */
    if (needs_name && ms_diff_lists(diff, group->class))
        MS_TRY(ms_atlas_find(diff->new_atlas, address, place));
    group->is_new_frame = !group->space->pairing && is_new_frame(diff, place);
    return NULL;
}

ms_error *ms_diff_locate(ms_diff *diff, ms_diff_space *space, uint64_t address, ms_group *out)
{
    *out = (ms_group){.range = MS_ALL_ADDRESSES, .space = space, .class = MS_CLASS_DEVICE};
    out->place = (ms_place){MS_ALL_ADDRESSES, MS_AREA_DEVICE};
    MS_FIND_NARROWING(&space->compared, address, &out->range);
    const ms_object *selected = NULL;
    for (size_t i = 0; i < MS_COUNT(space->selected) && !selected; i++)
        selected = MS_FIND_NARROWING(&space->selected[i], address, &out->range);
    if (space == diff->spaces.items)
        MS_TRY(find_host_place(diff, address, !selected, out));
    out->range = ms_range_clip(out->range, out->place.holds);
    if (selected) {
        out->place.object = *selected;
        out->is_selected = true;
    }
    ms_runs_classify(space->pairing, address, out);
    if (MS_FIND_NARROWING(&space->ignored, address, &out->range))
        out->class = MS_CLASS_IGNORED;
    return NULL;
}

/* One WHAT can span several places, such as two mappings; it should still read as one. */
static bool continues(const ms_group *last, const ms_group *next)
{
    return last->kind == MS_MODIFIED && last->space == next->space && last->class == next->class &&
           last->is_selected && next->is_selected &&
           ms_range_compare(&last->place.object, &next->place.object) == 0 &&
           last->range.end == next->range.start;
}

ms_error *ms_diff_attribute(ms_diff *diff, ms_diff_space *space)
{
    for (uint64_t done = 0;;) {
        MS_TRY(ms_work_poll(diff->work));
        uint64_t address = ms_delta_next(&space->delta, (ms_range){done, UINT64_MAX});
        if (address == UINT64_MAX)
            return NULL;
        ms_group group;
        MS_TRY(ms_diff_locate(diff, space, address, &group));
        group.range.start = ms_max(group.range.start, done);
        group.changed = ms_delta_count(&space->delta, group.range);
        done = group.range.end;
        ms_group *last = diff->groups.count ? &diff->groups.items[diff->groups.count - 1] : NULL;
        if (!ms_diff_lists(diff, group.class)) {
            diff->totals.hidden[group.class] += group.changed;
        } else if (last && continues(last, &group)) {
            last->range.end = group.range.end;
            last->changed += group.changed;
        } else {
            MS_TRY(MS_APPEND(&diff->groups, group));
        }
    }
}
