/*
 * From a view and two snapshots to a diff. What to narrow it to and what to ignore are resolved
 * first, possibly at an earlier stop: a trace resolves a function's parameters as the call begins.
 */
#pragma once

#include "core/session/view.h"

/* A diff together with the selections that it borrows. Start from `{0}`. */
typedef struct ms_comparison {
    ms_selection only, ignored;
    bool is_narrowed;             /* `only` applies */
    ms_ranges ignored_in_old;     /* see ms_diff_options */
    ms_address_map *old_map;      /* likewise; borrowed */
    bool freed_nothing;           /* likewise */
    const struct ms_frees *frees; /* likewise; borrowed */
    bool has_bad_ignore;          /* ms_comparison_ignore_words failed on one of the words */
    ms_snapshot *views[2];        /* of the two sides, if arrays were paired */
    ms_diff *diff;
} ms_comparison;

void ms_comparison_free(ms_comparison *comparison);

/* Narrows it to a WHAT, which may be empty, as ms_select_saved resolves it. */
ms_error *ms_comparison_narrow(ms_comparison *comparison, const ms_what *what,
                               ms_named_snapshot old, ms_named_snapshot new);
/*
 * The same for two snapshots that the user named. If they can only be compared array by array (see
 * array_pairs.h), both are replaced with views, which the comparison holds.
 */
ms_error *ms_comparison_select(ms_comparison *comparison, const ms_what *what,
                               ms_named_snapshot *old, ms_named_snapshot *new);

/* The view's --ignore, as ms_select_ignored resolves it. `scope` may be null. */
ms_error *ms_comparison_ignore_words(ms_comparison *comparison, const ms_view *view,
                                     const ms_scope *scope, ms_named_snapshot old,
                                     ms_named_snapshot new);
/* Ignores what changed between the two snapshots of `noise`. */
ms_error *ms_comparison_ignore_changed(ms_comparison *comparison, const ms_named_snapshot noise[2],
                                       ms_named_snapshot old, ms_named_snapshot new, ms_work *work);
/* The view's --ignore-changed, whose names are those of the workspace's snapshots. */
ms_error *ms_comparison_ignore_kept(ms_comparison *comparison, ms_operation *op,
                                    const ms_view *view, ms_named_snapshot old,
                                    ms_named_snapshot new);
/* Both --ignore and --ignore-changed. */
ms_error *ms_comparison_ignore(ms_comparison *comparison, ms_operation *op, const ms_view *view,
                               const ms_scope *scope, ms_named_snapshot old, ms_named_snapshot new);

/* Makes comparison->diff. */
ms_error *ms_comparison_diff(ms_comparison *comparison, const ms_view *view, ms_named_snapshot old,
                             ms_named_snapshot new, ms_work *work);
