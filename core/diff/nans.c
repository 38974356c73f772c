/* Whether a diff brought new NaN or Inf values. */
#include <math.h>

#include "core/diff/changes.h"

typedef struct {
    ms_diff *diff;
    uint64_t nans, infinities;
} tally;

static ms_error *count_array(void *context, const ms_changed_array *array, bool *enter)
{
    tally *t = context;
    *enter = false;
    if (array->numbers.element->kind != MS_TYPE_FLOAT)
        return NULL;
    ms_summary summary;
    MS_TRY(ms_numbers_summarize(&array->numbers, &(ms_tolerance){0}, t->diff->work, &summary));
    t->nans += summary.new_nan;
    t->infinities += summary.new_inf;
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
    t->nans += isnan(new) && !isnan(old);
    t->infinities += isinf(new) && !isinf(old);
    return NULL;
}

ms_error *ms_diff_count_new_nans(ms_diff *diff, uint64_t *nans, uint64_t *infinities)
{
    tally t = {diff};
    MS_EACH (group, &diff->groups)
        if ((group->place.object.type || group->parts) && group->class < MS_FIRST_HIDDEN_CLASS)
            MS_TRY(ms_group_walk(diff, group, &(ms_visitor){count_value, count_array, &t}));
    *nans = t.nans;
    *infinities = t.infinities;
    return NULL;
}
