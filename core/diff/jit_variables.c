/* The variables that a JIT compiler has defined since the old snapshot. */
#include "core/diff/internal.h"

static bool was_loaded(const ms_snapshot *old, const ms_loaded_module *loaded)
{
    MS_EACH (before, &old->modules)
        if (before->is_jit && ms_range_compare(before, loaded) == 0)
            return true;
    return false;
}

static ms_error *add_variable(ms_diff *diff, ms_diff_space *host, ms_range range)
{
    const ms_selection *only = diff->options.only;
    const ms_extent *held = MS_FIND(&host->new->extents, range.start);
    bool is_wanted =
        !only || only->parts & MS_PART_GLOBALS || ms_ranges_overlap(&only->ranges, range);
    /* In memory that the JIT had already mapped, a value shows as an ordinary change. */
    if (!held || held->state == MS_EXTENT_UNREADABLE || !is_wanted ||
        ms_ranges_overlap(&host->ignored, range) || ms_delta_count(&host->delta, range))
        return NULL;
    ms_group group = {range, host, MS_ADDED, MS_CLASS_GLOBAL, .detail = MS_DETAIL_DEFINED};
    MS_TRY(ms_address_map_find(diff->new_map, range.start, &group.place));
    return MS_APPEND(&diff->groups, group);
}

ms_error *ms_diff_add_jit_variables(ms_diff *diff)
{
    ms_diff_space *host = diff->spaces.items;
    if (ms_diff_is_paired(diff) || !(diff->old->parts & MS_PART_GLOBALS))
        return NULL;
    MS_EACH (loaded, &diff->new->modules) {
        MS_AUTO(ms_array_free) ms_symbol_list symbols = {0};
        if (loaded->is_jit && !was_loaded(diff->old, loaded))
            MS_TRY(ms_module_symbols(loaded->module, &symbols));
        MS_EACH (symbol, &symbols) {
            const ms_section *section = MS_FIND(&loaded->module->sections, (*symbol)->range.start);
            if ((*symbol)->kind == MS_SYMBOL_DATA && section && section->writable)
                MS_TRY(add_variable(diff, host, ms_range_shift((*symbol)->range, loaded->bias)));
        }
    }
    return NULL;
}
