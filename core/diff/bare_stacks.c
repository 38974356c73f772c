/*
 * With no memory map only the live part of a stack is saved, so one side may have frames where the
 * other has nothing. Those that have returned are dead stack. Those entered since have no old bytes
 * to compare, so their locals are listed as added.
 */
#include "core/diff/bare_stacks.h"

#include "core/diff/internal.h"
#include "core/types/value.h"

/* Sets the group's value, if its local is a scalar that can be read. */
static ms_error *format_value(ms_diff *diff, ms_group *group)
{
    uint8_t bytes[MS_SCALAR_LIMIT];
    const ms_object *local = &group->place.object;
    const ms_memory *memory = &diff->new->host;
    if (!ms_type_is_scalar(local->type) ||
        !ms_memory_read(memory, local->range.start, bytes, local->type->size))
        return NULL;
    MS_AUTO(ms_text_free) ms_text text = {0};
    ms_text_add(&text, "= ");
    ms_format_scalar(&text, &(ms_scalar){local->type, bytes, .platform = memory->platform});
    MS_TRY(ms_text_check(&text));
    group->value = ms_arena_string(&diff->arena, ms_text_string(&text));
    return group->value ? NULL : &ms_no_memory;
}

static ms_error *add_stack_groups(ms_diff *diff, ms_diff_space *space, ms_change_kind kind,
                                  ms_range range)
{
    ms_address_map *address_map = kind == MS_ADDED ? diff->new_map : diff->old_map;
    for (uint64_t at = range.start; at < range.end;) {
        ms_group group = {.space = space,
                          .kind = kind,
                          .class = MS_CLASS_DEAD_STACK,
                          .detail = kind == MS_ADDED ? MS_DETAIL_CAME_INTO_USE
                                                     : MS_DETAIL_WENT_OUT_OF_USE};
        MS_TRY(ms_address_map_find(address_map, at, &group.place));
        group.range = ms_range_clip(group.place.holds, (ms_range){at, range.end});
        if (MS_FIND_NARROWING(&space->ignored, at, &group.range)) {
            group.class = MS_CLASS_IGNORED;
        } else if (kind == MS_ADDED && group.place.frame && group.place.object.type) {
            group.class = MS_CLASS_LOCAL;
            MS_TRY(format_value(diff, &group));
        }
        at = group.range.end;
        MS_TRY(ms_diff_add_one_sided(diff, group));
    }
    return NULL;
}

ms_error *ms_diff_explain_bare_stacks(ms_diff *diff, ms_diff_space *space, ms_change_kind kind,
                                      ms_ranges *lone)
{
    const ms_snapshot *own = kind == MS_ADDED ? diff->new : diff->old;
    const ms_snapshot *other = kind == MS_ADDED ? diff->old : diff->new;
    if (own->mappings.count || !(other->parts & MS_PART_STACK))
        return NULL;
    MS_AUTO(ms_array_free) ms_ranges frames = {0};
    MS_EACH (thread, &own->threads) {
        const ms_thread *twin = ms_snapshot_thread(other, thread->id.number);
        ms_range live = ms_thread_live_stack(thread);
        ms_range theirs = twin ? ms_thread_live_stack(twin) : (ms_range){0};
        /* Above the other side's stack pointer, missing bytes are frames that it failed to find. */
        if (twin && twin->sp >= live.start && twin->sp <= live.end)
            live.end = theirs.start;
        if (live.start < live.end)
            MS_TRY(ms_ranges_add(&frames, live));
    }
    MS_TRY(ms_ranges_intersect(&frames, lone));
    MS_TRY(ms_ranges_subtract(&frames, &other->skipped));
    MS_EACH (range, &frames)
        MS_TRY(add_stack_groups(diff, space, kind, *range));
    return ms_ranges_subtract(lone, &frames);
}
