/* Counts the floats that became NaN or Inf. */
#include <math.h>

#include "core/diff/changes.h"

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

static ms_error *count_value(void *context, const ms_change *change)
{
    tally *t = context;
    ms_values values;
    if (!change->type || change->type->kind != MS_TYPE_FLOAT || !ms_change_values(change, &values))
        return NULL;
    ms_float_format format = change->type->float_format;
    long double old = ms_decode_float(values.old.platform, format, values.old.bytes);
    long double new = ms_decode_float(values.new.platform, format, values.new.bytes);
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

ms_error *ms_diff_count_new_nans(ms_diff *diff, uint64_t *nans, uint64_t *infinities)
{
    ms_nan_count count = {0};
    MS_EACH (group, &diff->groups)
        if ((group->place.object.type || group->parts) && group->class < MS_FIRST_HIDDEN_CLASS)
            MS_TRY(ms_group_count_new_nans(diff, group, MS_NANS_ANYWHERE, &count));
    *nans = count.nans;
    *infinities = count.infinities;
    return NULL;
}
