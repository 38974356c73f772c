/* Questions about a finished diff. */
#include <inttypes.h>
#include <math.h>

#include "core/diff/changes.h"
#include "core/value/runtime.h"

enum {
    OBJECT_WIDTH = 32,
};

typedef struct {
    ms_diff *diff;
    ms_nan_count *count;
} tally;

static ms_error *count_array(void *context, const ms_changed_array *array, bool *enter)
{
    tally *t = context;
    *enter = false;
    if (array->numbers.element->kind != MS_TYPE_FLOAT)
        return NULL;
    /* No tolerance hides a new NaN or Inf. Passing the diff's reuses the report's summary. */
    ms_summary summary;
    MS_TRY(ms_numbers_summarize(&array->numbers, &t->diff->options.tolerance, t->diff->work,
                                &summary));
    t->count->nans += summary.new_nan;
    t->count->infinities += summary.new_inf;
    return NULL;
}

static long double float_of(const ms_scalar *scalar)
{
    return scalar->type
               ? ms_decode_float(scalar->platform, scalar->type->float_format, scalar->bytes)
               : 0;
}

static ms_error *count_value(void *context, const ms_change *change)
{
    tally *t = context;
    ms_values values;
    /* A runtime's float that is new counts where it is assigned. */
    if (ms_type_is_of_runtime(change->type) ? change->is_whole && change->group->is_fresh
                                            : !change->type || change->type->kind != MS_TYPE_FLOAT)
        return NULL;
    if (!ms_change_numbers(change, &values))
        return NULL;
    long double old = float_of(&values.old), new = float_of(&values.new);
    t->count->nans += isnan(new) && !isnan(old);
    t->count->infinities += isinf(new) && !isinf(old);
    return NULL;
}

ms_error *ms_group_count_new_nans(ms_diff *diff, const ms_group *group, ms_nan_scope scope,
                                  ms_nan_count *count)
{
    ms_visitor visitor = {scope == MS_NANS_IN_ARRAYS ? NULL : count_value, count_array,
                          &(tally){diff, count}};
    return ms_group_walk(diff, group, &visitor);
}

bool ms_diff_has_change_in(const ms_diff *diff, const ms_object *buffer)
{
    MS_EACH (space, &diff->spaces)
        if (ms_diff_space_has(space, buffer) &&
            ms_delta_next(&space->delta, buffer->range) < buffer->range.end)
            return true;
    return false;
}

void ms_change_format(ms_text *out, const ms_change *change)
{
    if (ms_path_is_named(change->path))
        ms_path_format(out, change->path);
    else
        ms_text_format(out, "0x%" PRIx64, change->range.start);
    ms_values values;
    bool is_object = ms_type_is_of_runtime(change->type) && !change->type->value_type;
    if (!is_object && !ms_change_values(change, &values))
        return;
    ms_text_add(out, "  ");
    for (int is_old = !change->is_fresh && !change->group->is_fresh; is_old >= 0; is_old--) {
        if (is_object)
            ms_change_format_object(change, is_old, OBJECT_WIDTH, out);
        else
            ms_format_scalar(out, is_old ? &values.old : &values.new);
        ms_text_add(out, is_old ? " -> " : "");
    }
}

/*
 * A search of a whole diff. Rows come first, since they know what a path held before. What is new
 * to its place, and that no row has judged, is then compared with the leftovers there.
 */
typedef struct {
    ms_diff *diff;
    ms_nan_count count;
    ms_moved_nans moved;
    ms_ranges judged;
    bool is_for_fresh, has_fresh;
    bool wants_infinity;
    ms_text *first; /* null to count them all */
} nan_search;

static void free_nan_search(nan_search *search)
{
    ms_moved_nans_free(&search->moved);
    ms_array_free(&search->judged);
}

static bool is_due(nan_search *search, const ms_group *group, ms_range range)
{
    const ms_range *judged = MS_FIND(&search->judged, range.start);
    search->has_fresh |= group->is_fresh;
    return group->is_fresh == search->is_for_fresh &&
           !(judged && range.end <= judged->end && group->space == search->diff->spaces.items);
}

static bool has_found(const nan_search *search, const ms_nan_count *count)
{
    return search->first && (search->wants_infinity ? count->infinities : count->nans);
}

static ms_error *search_array(void *context, const ms_changed_array *array, bool *enter)
{
    nan_search *search = context;
    *enter = false;
    if (!is_due(search, array->group, array->numbers.within))
        return NULL;
    MS_TRY(count_array(&(tally){search->diff, &search->count}, array, enter));
    if ((*enter = has_found(search, &search->count)))
        search->count = (ms_nan_count){0};
    return NULL;
}

static ms_error *search_row(nan_search *search, const ms_change *change)
{
    ms_moved_nans *moved = &search->moved;
    MS_TRY(ms_find_moved_nans(search->diff, &(ms_part){change->type, change->range.start},
                              change->path, change->is_fresh || change->group->is_fresh, moved));
    if (!has_found(search, &moved->count))
        return NULL;
    ms_text_format(
        search->first, "%s  %s",
        ms_text_string(search->wants_infinity ? &moved->first_infinity : &moved->first_nan),
        search->wants_infinity ? "inf" : "nan");
    return &ms_stop;
}

static ms_error *search_value(void *context, const ms_change *change)
{
    nan_search *search = context;
    if (!is_due(search, change->group, change->range) || change->class >= MS_FIRST_HIDDEN_CLASS)
        return NULL;
    if (change->is_whole && !ms_type_is_of_runtime(change->type))
        return search_row(search, change);
    MS_TRY(count_value(&(tally){search->diff, &search->count}, change));
    if (!has_found(search, &search->count))
        return NULL;
    ms_change_format(search->first, change);
    if (change->group->place.object.is_type_guessed)
        ms_text_format(search->first, ", if it is a %s: that type is a guess", change->type->name);
    return &ms_stop;
}

static ms_error *search_diff(nan_search *search)
{
    ms_visitor visitor = {search_value, search_array, search};
    MS_AUTO(ms_array_free) MS_ARRAY(const ms_group *) later = {0};
    MS_EACH (group, &search->diff->groups) {
        if (!(group->place.object.type || group->parts) || group->class >= MS_FIRST_HIDDEN_CLASS)
            continue;
        search->has_fresh = group->is_fresh && !group->parts;
        if (!search->has_fresh)
            MS_TRY(ms_group_walk(search->diff, group, &visitor));
        if (search->has_fresh)
            MS_TRY(MS_APPEND(&later, group));
    }
    MS_TRY(ms_ranges_add_unsorted(&search->judged, &search->moved.judged));
    search->is_for_fresh = true;
    MS_EACH (group, &later)
        MS_TRY(ms_group_walk(search->diff, *group, &visitor));
    return NULL;
}

ms_error *ms_diff_count_new_nans(ms_diff *diff, uint64_t *nans, uint64_t *infinities)
{
    MS_AUTO(free_nan_search) nan_search search = {diff};
    MS_TRY(search_diff(&search));
    *nans = search.count.nans + search.moved.count.nans;
    *infinities = search.count.infinities + search.moved.count.infinities;
    return NULL;
}

ms_error *ms_diff_format_first_nan(ms_diff *diff, bool wants_infinity, ms_text *out)
{
    MS_AUTO(free_nan_search)
    nan_search search = {diff, .wants_infinity = wants_infinity, .first = out};
    return ms_error_except(search_diff(&search), MS_ERROR_STOP);
}

typedef struct {
    ms_selection *out;
    ms_ranges unsorted; /* changes come in the report's order */
} collector;

static void free_collector(collector *c)
{
    ms_array_free(&c->unsorted);
}

/* Adds the whole value, because a counter does not change the same bytes every time. */
static ms_error *add_change(void *context, const ms_change *change)
{
    collector *c = context;
    const ms_group *group = change->group;
    ms_range range = change->range;
    if (group->kind != MS_MODIFIED)
        return NULL;
    if (change->bit_size)
        return MS_APPEND(&c->out->bitfields,
                         (ms_bit_range){range.start, change->bit_offset, change->bit_size});
    if (!change->type && !group->place.object.type)
        range =
            ms_range_clip(group->range, (ms_range){ms_align_down(range.start, 4),
                                                   ms_next_boundary(range.end - 1, 4, UINT64_MAX)});
    if (strcmp(group->space->name, MS_HOST_SPACE) != 0)
        return ms_objects_add(&c->out->objects, &c->out->arena,
                              &(ms_object){range, group->space->name});
    ms_range *last = c->unsorted.count ? &c->unsorted.items[c->unsorted.count - 1] : NULL;
    if (!last || last->end != range.start)
        return MS_APPEND(&c->unsorted, range);
    last->end = range.end;
    return NULL;
}

ms_error *ms_diff_select_changed(ms_diff *diff, ms_selection *out)
{
    MS_AUTO(free_collector) collector c = {out};
    MS_TRY(ms_diff_walk(diff, &(ms_visitor){add_change, NULL, &c}));
    return ms_ranges_add_unsorted(&out->ranges, &c.unsorted);
}
