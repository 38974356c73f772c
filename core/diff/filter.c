/* Hiding single values: tolerated floats, values that moved the other way, ignored bitfields. */
#include "core/diff/internal.h"

/* Bytes with no type are ordered as the unsigned integer that they would be part of. */
static int compare_bytes(const ms_change *change)
{
    ms_diff_space *space = change->group->space;
    uint64_t size = ms_range_size(change->range), old, new;
    if (size > sizeof old ||
        !ms_memory_read_unsigned(space->old, change->range.start, size, &old) ||
        !ms_memory_read_unsigned(space->new, change->range.start, size, &new))
        return 0;
    return MS_ORDER(new, old);
}

enum {
    BITFIELD_LISTS = 3,
};

/* Each is null where it does not apply. */
static void list_unwanted_bitfields(const ms_diff *diff, const ms_bit_ranges *out[BITFIELD_LISTS])
{
    const ms_selection *ignored = diff->options.ignored, *only = diff->options.only;
    out[0] = ignored && ignored->bitfields.count ? &ignored->bitfields : NULL;
    out[1] = only && only->unselected_bits.count ? &only->unselected_bits : NULL;
    out[2] = !only && diff->old->unselected_bits.count ? &diff->old->unselected_bits : NULL;
}

static bool is_ignored_bitfield(const ms_diff *diff, const ms_change *change)
{
    const ms_bit_ranges *lists[BITFIELD_LISTS];
    list_unwanted_bitfields(diff, lists);
    for (size_t i = 0; i < BITFIELD_LISTS; i++)
        if (lists[i] &&
            ms_bit_ranges_have(lists[i], (ms_bit_range){change->range.start, change->bit_offset}))
            return true;
    return false;
}

ms_class ms_diff_filter(ms_diff *diff, const ms_change *change)
{
    const ms_diff_options *options = &diff->options;
    if (change->class >= MS_FIRST_HIDDEN_CLASS)
        return change->class;
    if (change->bit_size && is_ignored_bitfield(diff, change))
        return MS_CLASS_IGNORED;
    if (!options->direction && ms_tolerance_is_exact(&options->tolerance))
        return change->class;

    ms_values values;
    bool is_scalar = ms_change_values(change, &values);
    if (is_scalar && ms_is_tolerated(&options->tolerance, &values.old, &values.new))
        return MS_CLASS_TOLERANCE;
    if (!options->direction)
        return change->class;
    int moved = is_scalar ? ms_scalar_compare(&values.new, &values.old)
                : change->type && ms_type_is_text(change->type) ? 0
                                                                : compare_bytes(change);
    bool is_wanted = options->direction == MS_INCREASED ? moved > 0 : moved < 0;
    return is_wanted ? change->class : MS_CLASS_IGNORED;
}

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
    const ms_diff_options *options = &diff->options;
    const ms_bit_ranges *lists[BITFIELD_LISTS];
    list_unwanted_bitfields(diff, lists);
    bool has_bitfields = lists[0] || lists[1] || lists[2];
    if (options->raw ||
        (!options->direction && !has_bitfields && ms_tolerance_is_exact(&options->tolerance)))
        return NULL;
    size_t kept = 0;
    MS_EACH (group, &diff->groups) {
        counter c = {diff, group};
        if (group->kind == MS_MODIFIED && group->class < MS_FIRST_HIDDEN_CLASS &&
            (group->place.object.type || group->parts || options->direction))
            MS_TRY(ms_group_walk(diff, group, &(ms_visitor){count_change, count_array, &c, true}));
        if (group->kind != MS_MODIFIED || group->filtered < group->changed)
            diff->groups.items[kept++] = *group;
    }
    diff->groups.count = kept;
    return NULL;
}
