#include "core/session/comparison.h"

#include "core/file/npy.h"
#include "core/session/array_pairs.h"

void ms_comparison_free(ms_comparison *comparison)
{
    ms_diff_drop(&comparison->diff);
    ms_selection_free(&comparison->only);
    ms_selection_free(&comparison->ignored);
    ms_array_free(&comparison->ignored_in_old);
    for (size_t i = 0; i < MS_COUNT(comparison->views); i++) {
        ms_snapshot_drop_draft(&comparison->views[i]);
        comparison->views[i] = NULL;
    }
}

ms_error *ms_comparison_narrow(ms_comparison *comparison, const ms_what *what,
                               ms_named_snapshot old, ms_named_snapshot new)
{
    comparison->is_narrowed = !ms_what_is_empty(what);
    return ms_select_saved(what, old, new, &comparison->only);
}

ms_error *ms_comparison_select(ms_comparison *comparison, const ms_what *what,
                               ms_named_snapshot *old, ms_named_snapshot *new)
{
    if (!ms_snapshots_need_array_pairs(old->snapshot, new->snapshot))
        return ms_comparison_narrow(comparison, what, *old, *new);
    bool are_both_npy = ms_snapshot_is_npy(old->snapshot) && ms_snapshot_is_npy(new->snapshot);
    MS_TRY(ms_pair_arrays(what, (ms_named_snapshot[]){*old, *new}, comparison->views,
                          &comparison->only));
    old->snapshot = comparison->views[0];
    new->snapshot = comparison->views[1];
    comparison->is_narrowed = true;
    if (!are_both_npy)
        return NULL;
    /* The WHAT has not been needed to choose the arrays, so it is a part of them. */
    ms_selection_free(&comparison->only);
    comparison->only = (ms_selection){0};
    return ms_comparison_narrow(comparison, what, *old, *new);
}

ms_error *ms_comparison_ignore_words(ms_comparison *comparison, const ms_view *view,
                                     const ms_scope *scope, ms_named_snapshot old,
                                     ms_named_snapshot new)
{
    MS_EACH (word, &view->ignored) {
        ms_error *error = ms_select_ignored(*word, scope, old, new, &comparison->ignored);
        if (!error)
            continue;
        comparison->has_bad_ignore =
            error->code != MS_ERROR_NO_MEMORY && error->code != MS_ERROR_INTERRUPTED;
        return ms_error_wrap(error, "%s", view->ignore_option);
    }
    return NULL;
}

ms_error *ms_comparison_ignore_changed(ms_comparison *comparison, const ms_named_snapshot noise[2],
                                       ms_named_snapshot old, ms_named_snapshot new, ms_work *work)
{
    /* The changed addresses are those of the noise's new side, so it must be of one of our two
     * processes. */
    uint64_t first = noise[0].snapshot->process_id, second = noise[1].snapshot->process_id;
    bool in_new = first == new.snapshot->process_id || second == new.snapshot->process_id;
    uint64_t process_id = (in_new ? new : old).snapshot->process_id;
    if (first != process_id && second != process_id)
        return ms_fail("--ignore-changed %s..%s: neither is from the same run as '%s' or '%s'",
                       noise[0].name, noise[1].name, old.name, new.name);
    bool is_reversed = second != process_id;
    MS_AUTO(ms_diff_drop) ms_diff *diff = NULL;
    MS_TRY(ms_diff_create(noise[is_reversed], noise[!is_reversed], &(ms_diff_options){0}, work,
                          &diff));
    if (in_new)
        return ms_diff_select_changed(diff, &comparison->ignored);
    MS_AUTO(ms_selection_free) ms_selection changed = {0};
    MS_TRY(ms_diff_select_changed(diff, &changed));
    return ms_ranges_unite(&comparison->ignored_in_old, &changed.ranges);
}

static ms_error *find_pair(const ms_workspace *workspace, const char *pair,
                           ms_named_snapshot out[2])
{
    const char *dots = strstr(pair, "..");
    if (!dots)
        return ms_fail("--ignore-changed needs two snapshots, as in a..b, not '%s'", pair);
    MS_AUTO_FREE char *first = strndup(pair, (size_t)(dots - pair));
    MS_TRY(first ? ms_workspace_find(workspace, first, &out[0]) : &ms_no_memory);
    return ms_workspace_find(workspace, dots + 2, &out[1]);
}

ms_error *ms_comparison_ignore_kept(ms_comparison *comparison, ms_operation *op,
                                    const ms_view *view, ms_named_snapshot old,
                                    ms_named_snapshot new)
{
    MS_EACH (pair, &view->ignored_changes) {
        ms_named_snapshot noise[2];
        MS_TRY(find_pair(op->workspace, *pair, noise));
        MS_TRY(ms_comparison_ignore_changed(comparison, noise, old, new, op->host.work));
    }
    return NULL;
}

ms_error *ms_comparison_ignore(ms_comparison *comparison, ms_operation *op, const ms_view *view,
                               const ms_scope *scope, ms_named_snapshot old, ms_named_snapshot new)
{
    MS_TRY(ms_comparison_ignore_words(comparison, view, scope, old, new));
    return ms_comparison_ignore_kept(comparison, op, view, old, new);
}

ms_error *ms_comparison_diff(ms_comparison *comparison, const ms_view *view, ms_named_snapshot old,
                             ms_named_snapshot new, ms_work *work)
{
    ms_diff_options options = view->diff;
    options.only = comparison->is_narrowed ? &comparison->only : NULL;
    options.ignored = &comparison->ignored;
    options.ignored_in_old = &comparison->ignored_in_old;
    options.freed_nothing = comparison->freed_nothing;
    options.frees = comparison->frees;
    options.old_map = comparison->old_map;
    options.named_types = &comparison->only.named_types;
    if (comparison->only.element)
        options.element = comparison->only.element;
    return ms_diff_create(old, new, &options, work, &comparison->diff);
}
