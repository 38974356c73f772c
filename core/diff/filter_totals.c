/* Counts the bytes that filter.c hides, by walking the groups. */
#include "core/diff/internal.h"
#include "core/value/described/descriptions.h"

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
    if (change->noise == MS_NOISE_FOLDED && change->class < MS_FIRST_HIDDEN_CLASS)
        c->group->folded += change->changed;
    else if (change->is_whole && change->type->rules)
        c->group->hints.is_described_data |=
            ms_value_type_of(change->type, c->group->space->new->platform)->storage ==
            MS_STORAGE_NODES;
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
    uint64_t noise =
        !*enter && array->noise ? ms_delta_count(array->numbers.delta, array->numbers.within) : 0;
    if (array->noise > MS_NOISE_FOLDED) {
        hide(c, ms_class_of_noise(array->noise), noise);
        return NULL;
    }
    c->group->folded += noise;
    if (!ms_diff_has_filters(c->diff))
        return NULL;
    if (*enter || array->numbers.element->kind != MS_TYPE_FLOAT)
        return NULL;
    ms_summary summary;
    MS_TRY(ms_numbers_summarize(&array->numbers, &c->diff->options.tolerance, c->diff->work,
                                &summary));
    hide(c, MS_CLASS_TOLERANCE, summary.tolerated_bytes);
    c->group->folded -= noise ? summary.tolerated_bytes : 0;
    return NULL;
}

/* The most that any rule of the program's descriptions can hide. */
static ms_error *find_most_noise(const ms_diff *diff, ms_noise *out)
{
    MS_AUTO(ms_array_free) ms_description_list all = {0};
    *out = MS_NOISE_NONE;
    if (diff->groups.count && !diff->options.raw)
        MS_TRY(ms_descriptions_for(diff->new, &all));
    MS_EACH (description, &all)
        *out = (ms_noise)ms_max(*out, ms_description_most_noise(*description));
    return NULL;
}

static bool may_hold_noise(const ms_type *type, ms_platform platform)
{
    if (type->rules || ms_described(type, platform) != type)
        return true;
    for (uint32_t i = 0; i < type->member_count; i++)
        if (may_hold_noise(type->members[i].type, platform))
            return true;
    return type->element && may_hold_noise(type->element, platform);
}

static bool has_leftovers(const ms_group *group)
{
    const ms_type *type = group->place.object.type;
    return !group->space->diff->options.raw &&
           (group->hints.has_leftovers ||
            (ms_group_is_movable_local(group) && ms_rust_holds_pointers(type)) ||
            (type && ms_rust_has_leftovers(type)));
}

/* What is only counted in bulk is on no screen, so it needs no folding. */
static bool needs_count(const ms_group *group, ms_noise most)
{
    const ms_type *type = group->place.object.type;
    if (ms_diff_has_filters(group->space->diff) &&
        (type || group->parts || group->space->diff->options.direction))
        return true;
    return most && (group->parts ? most > MS_NOISE_FOLDED
                                 : group->noise ||
                                       (type && may_hold_noise(type, group->space->new->platform)));
}

ms_error *ms_diff_count_filtered(ms_diff *diff)
{
    ms_noise most;
    MS_TRY(find_most_noise(diff, &most));
    size_t kept = 0;
    MS_EACH (group, &diff->groups) {
        counter c = {diff, group};
        if (group->kind == MS_MODIFIED && group->class < MS_FIRST_HIDDEN_CLASS &&
            (needs_count(group, most) || has_leftovers(group) || group->noise))
            MS_TRY(ms_group_walk(diff, group, &(ms_visitor){count_change, count_array, &c, true}));
        if (group->kind != MS_MODIFIED || group->filtered < group->changed)
            diff->groups.items[kept++] = *group;
    }
    diff->groups.count = kept;
    return NULL;
}
