/* Counts the bytes that filter.c hides, by walking the groups. */
#include "core/diff/internal.h"

typedef struct {
    ms_diff *diff;
    ms_group *group;
    ms_change last_hidden;
} counter;

static void hide(counter *c, ms_class class, uint64_t bytes)
{
    if (ms_diff_lists(c->diff, class))
        return;
    c->diff->totals.hidden[class] += bytes;
    c->group->filtered += bytes;
}

static ms_error *count_change(void *context, const ms_change *change)
{
    counter *c = context;
    hide(c, change->class, change->changed);
    if (!ms_diff_lists(c->diff, change->class)) {
        c->last_hidden = change->changed ? *change : c->last_hidden;
        return NULL;
    }
    /* A byte that a hidden bitfield shares with a listed one counts as listed. */
    uint64_t shared =
        ms_delta_count(&c->group->space->delta, ms_range_clip(change->range, c->last_hidden.range));
    shared = ms_min(shared, c->last_hidden.changed);
    c->diff->totals.hidden[c->last_hidden.class] -= shared;
    c->group->filtered -= shared;
    c->last_hidden = (ms_change){0};
    return NULL;
}

static ms_error *count_array(void *context, const ms_changed_array *array, bool *enter)
{
    counter *c = context;
    *enter = c->diff->options.direction != MS_ANY_DIRECTION;
    if (*enter || array->numbers.element->kind != MS_TYPE_FLOAT)
        return NULL;
    ms_summary summary;
    MS_TRY(ms_numbers_summarize(&array->numbers, &c->diff->options.tolerance, c->diff->work,
                                &summary));
    hide(c, MS_CLASS_TOLERANCE, summary.tolerated_bytes);
    return NULL;
}

ms_error *ms_diff_count_filtered(ms_diff *diff)
{
    if (!ms_diff_has_filters(diff))
        return NULL;
    size_t kept = 0;
    MS_EACH (group, &diff->groups) {
        counter c = {diff, group};
        if (group->kind == MS_MODIFIED && group->class < MS_FIRST_HIDDEN_CLASS &&
            (group->place.object.type || group->parts || diff->options.direction))
            MS_TRY(ms_group_walk(diff, group, &(ms_visitor){count_change, count_array, &c, true}));
        if (group->kind != MS_MODIFIED || group->filtered < group->changed)
            diff->groups.items[kept++] = *group;
    }
    diff->groups.count = kept;
    return NULL;
}
