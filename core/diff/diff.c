/* The model of a diff: what every stage and report may ask of it or add to it. */
#include "core/diff/diff.h"

#include "core/diff/internal.h"
#include "core/value/value.h"

const char *ms_class_name(ms_class class)
{
    static const char *const names[MS_CLASS_COUNT] = {
        "local",      "global",    "tls",       "device", "heap",     "other",
        "dead-stack", "allocator", "freed",     "loader", "debugger", "per-process",
        "relocated",  "ignored",   "tolerance", "noise",  "leftover"};
    return names[class];
}

ms_error *ms_diff_add_warning(ms_diff *diff, ms_warning warning, const ms_text *text)
{
    MS_TRY(ms_text_check(text));
    MS_EACH (earlier, &diff->warnings)
        if (strcmp(earlier->text, ms_text_string(text)) == 0)
            return NULL;
    warning.text = ms_arena_string(&diff->arena, ms_text_string(text));
    return warning.text ? MS_APPEND(&diff->warnings, warning) : &ms_no_memory;
}

ms_error *ms_diff_warn(ms_diff *diff, ms_warning_code code, const char *format, ...)
{
    MS_AUTO(ms_text_free) ms_text text = {0};
    va_list args;
    va_start(args, format);
    ms_text_vformat(&text, format, args);
    va_end(args);
    return ms_diff_add_warning(diff, (ms_warning){code}, &text);
}

bool ms_diff_lists(const ms_diff *diff, ms_class class)
{
    return class < MS_FIRST_HIDDEN_CLASS || diff->options.shown & (1U << class) ||
           (diff->options.raw && class != MS_CLASS_IGNORED);
}

uint64_t ms_diff_visible(const ms_diff *diff)
{
    uint64_t visible = diff->totals.changed;
    for (int i = 0; i < MS_CLASS_COUNT; i++)
        visible -= diff->totals.hidden[i];
    return visible;
}

ms_error *ms_diff_check(const ms_diff *diff)
{
    MS_EACH (space, &diff->spaces)
        if (space->delta.failed)
            return ms_fail("%s memory could not be read a second time, so this diff is incomplete; "
                           "save a second snapshot and compare the two",
                           space->name);
    return NULL;
}

bool ms_diff_is_unchanged(ms_diff *diff, ms_range range)
{
    ms_diff_space *host = diff->spaces.items;
    const ms_range *compared = MS_FIND(&host->compared, range.start);
    return range.start >= range.end || (compared && range.end <= compared->end &&
                                        ms_delta_next(&host->delta, range) == range.end);
}

bool ms_group_is_aggregate(const ms_group *group)
{
    const ms_type *type = group->place.object.type;
    const ms_value_type *value = type ? ms_value_type_of(type, group->space->new->platform) : NULL;
    while (value && value->kind == MS_VALUE_WRAPPER && !value->is_described) {
        type = value->element;
        value = ms_value_type_of(type, group->space->new->platform);
    }
    if (value && !ms_diff_is_paired(group->space->diff))
        return value->kind == MS_VALUE_WRAPPER;
    return type && !ms_type_is_scalar(type) && !ms_type_is_text(type);
}

const ms_gap *ms_diff_first_doubt(const ms_diff *diff)
{
    MS_EACH (gap, &diff->gaps.all)
        if (ms_gap_is_doubt(gap))
            return gap;
    return NULL;
}

/* Whether a partner, or the pointers that would show it to be one, may be in what a core lost. */
static bool may_have_lost_partner(const ms_diff *diff, ms_change_kind kind)
{
    const ms_gaps *own = &(kind == MS_ADDED ? diff->new : diff->old)->gaps;
    const ms_gaps *other = &(kind == MS_ADDED ? diff->old : diff->new)->gaps;
    return ms_gaps_find(own, MS_GAP_CORE_TRUNCATED) || ms_gaps_find(other, MS_GAP_CORE_TRUNCATED) ||
           (ms_gaps_find(other, MS_GAP_NOT_IN_CORE) && !ms_gaps_find(own, MS_GAP_NOT_IN_CORE));
}

ms_error *ms_diff_add_one_sided(ms_diff *diff, ms_group group)
{
    uint64_t size = ms_range_size(group.range);
    /* The old process's addresses have no place in the space: the new core's gap stands for them.
     */
    if (ms_diff_is_paired(diff) && may_have_lost_partner(diff, group.kind))
        return group.kind == MS_ADDED ? ms_ranges_add(&group.space->not_captured, group.range)
                                      : NULL;
    if (!ms_diff_lists(diff, group.class)) {
        diff->totals.hidden_mappings += size;
        return NULL;
    }
    *(group.kind == MS_ADDED ? &diff->totals.added : &diff->totals.removed) += size;
    return MS_APPEND(&diff->groups, group);
}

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

const ms_frame *ms_real_frame(const ms_thread *thread, const ms_frame *frame)
{
    const ms_frame *last = thread->frames.items + thread->frames.count - 1;
    while (frame < last && ms_range_compare(frame, frame + 1) == 0)
        frame++;
    return frame;
}

bool ms_is_same_frame(const ms_place *old, const ms_place *new)
{
    if (!old->frame || !new->frame)
        return false;
    const ms_frame *before = ms_real_frame(old->thread, old->frame);
    const ms_frame *after = ms_real_frame(new->thread, new->frame);
    return before->range.end == after->range.end &&
           strcmp(before->function ? before->function : "",
                  after->function ? after->function : "") == 0;
}
