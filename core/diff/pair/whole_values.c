/*
 * A container or a variant is told in one row, so its bytes must be of one class. Across processes
 * they hold both pointers, which only look different, and sizes. So each such value that differs is
 * made noise as a whole if it holds the same entries, and otherwise none of it is.
 */
#include "core/diff/changes.h"
#include "core/diff/elements.h"
#include "core/diff/internal.h"
#include "core/diff/pair/internal.h"
#include "core/value/runtime.h"

enum {
    SCALAR_WIDTH = 1 << 20,
};

typedef struct {
    ms_diff *diff;
    ms_ranges alike, different;
    ms_ranges relocated, per_process; /* the pairing's, while they are set aside */
} survey;

static void free_survey(survey *s)
{
    ms_ranges *all[] = {&s->alike, &s->different, &s->relocated, &s->per_process};
    for (size_t i = 0; i < MS_COUNT(all); i++)
        ms_array_free(all[i]);
}

static bool reads_the_same(const ms_change *change)
{
    MS_AUTO(ms_text_free) ms_text old = {0}, new = {0};
    /* What is cut short is not known to be equal. */
    return ms_change_format_object(change, true, SCALAR_WIDTH, &old) &&
           ms_change_format_object(change, false, SCALAR_WIDTH, &new) && !old.failed &&
           !new.failed &&new.length < SCALAR_WIDTH &&strcmp(old.data, new.data) == 0;
}

/* A runtime shares equal scalars as it likes, so a reference to one goes by its value. */
static ms_error *take_object(survey *s, const ms_change *change)
{
    const ms_diff_space *space = change->group->space;
    ms_memory_space old = ms_memory_as_space(&s->diff->old->host),
                    new = ms_memory_as_space(space->new);
    ms_runtime_object was, is;
    bool is_comparable = !change->group->is_fresh;
    if (is_comparable && !change->is_whole) {
        if (!ms_runtime_follow(&old.space, ms_old_address(space, change->range.start), &was) ||
            !ms_runtime_follow(&new.space, change->range.start, &is))
            return NULL;
        is_comparable = was.nature == MS_OBJECT_SCALAR && is.nature == MS_OBJECT_SCALAR;
        if (!is_comparable && was.part.type == is.part.type)
            return NULL;
    }
    if (is_comparable && reads_the_same(change))
        return MS_APPEND(&s->alike, change->range);
    /* A scalar that is paired has a row of its own. */
    bool is_told = is_comparable && !change->is_whole && was.part.type == is.part.type &&
                   ms_old_address(space, is.part.address) == was.part.address;
    return is_told && MS_FIND(&s->relocated, change->range.start)
               ? NULL
               : MS_APPEND(&s->different, change->range);
}

static ms_error *take_change(void *context, const ms_change *change)
{
    survey *s = context;
    bool is_alike = false;
    if (ms_type_is_of_runtime(change->type) && !change->type->value_type)
        return take_object(s, change);
    if (!change->is_whole)
        return NULL;
    if (!change->group->is_fresh)
        MS_TRY(ms_containers_are_alike(s->diff, change->type, change->range.start, &is_alike));
    return MS_APPEND(is_alike ? &s->alike : &s->different, change->range);
}

static ms_error *skip_numbers(void *context, const ms_changed_array *array, bool *enter)
{
    (void)context;
    (void)array;
    *enter = false;
    return NULL;
}

static ms_error *take_group(void *context, const ms_group *group)
{
    const ms_type *type = group->place.object.type;
    return type && !ms_type_is_numeric_array(type)
               ? ms_group_walk(((survey *)context)->diff, group,
                               &(ms_visitor){take_change, skip_numbers, context, true})
               : NULL;
}

static bool has_containers(const ms_snapshot *snapshot)
{
    MS_EACH (loaded, &snapshot->modules)
        if (ms_module_has_rust_code(loaded->module) || ms_module_has_cxx_library(loaded->module) ||
            ms_module_imports(loaded->module, "_gfortran_set_args") ||
            ms_module_linkage_symbol(loaded->module, "_gfortran_set_args", &(ms_range){0}))
            return true;
    return false;
}

ms_error *ms_pairing_settle_whole_values(ms_diff *diff, ms_diff_space *space)
{
    ms_pairing *pairing = space->pairing;
    if (!ms_diff_is_paired(diff) || space != diff->spaces.items ||
        !(has_containers(diff->new) || ms_diff_runtime(diff)))
        return NULL;
    MS_AUTO(free_survey)
    survey s = {diff, .relocated = pairing->relocated, .per_process = pairing->per_process};
    pairing->relocated = pairing->per_process = (ms_ranges){0};
    MS_TRY(ms_group_each(diff, &(ms_group){MS_ALL_ADDRESSES, space, .parts = 1}, take_group, &s));
    MS_AUTO(ms_array_free) ms_ranges different = {0};
    MS_TRY(ms_ranges_add_unsorted(&different, &s.different));
    MS_TRY(ms_ranges_add_difference(&pairing->relocated, &s.relocated, &different));
    MS_TRY(ms_ranges_add_difference(&pairing->per_process, &s.per_process, &different));
    return ms_ranges_add_unsorted(&pairing->relocated, &s.alike);
}
