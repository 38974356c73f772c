/* memdiff's options, for every command that shows a diff: what to compare, and how to print it. */
#pragma once

#include "core/report/report.h"
#include "core/session/session.h"

/* It owns its strings, so a trace can keep it. Start from `{0}`. */
typedef struct ms_view {
    ms_diff_options diff; /* without its selections */
    ms_reporter *format;
    bool is_text;
    uint64_t limit;
    unsigned line_budget;
    unsigned depth;
    struct ms_page_memo *page; /* for --html */
    const char *output;        /* -o, or null */
    ms_what ignored;           /* --ignore */
    ms_words ignored_changes;  /* --ignore-changed, each "A..B" */
    ms_arena arena;
} ms_view;

void ms_view_free(ms_view *view);

/* A diff together with the selections that it borrows. Start from `{0}`. */
typedef struct ms_comparison {
    ms_selection only, ignored;
    ms_ranges ignored_in_old; /* see ms_diff_options */
    bool is_narrowed;         /* `only` applies */
    ms_diff *diff;
} ms_comparison;

/*
 * Resolves --ignore in `scope`. With a null scope, names are looked up in `new` and then in `old`,
 * and pointers are followed through their saved bytes.
 */
ms_error *ms_view_resolve(ms_operation *op, const ms_view *view, const ms_scope *scope,
                          ms_snapshot *old, ms_snapshot *new, ms_comparison *comparison);
/* The same for a WHAT that narrows a diff of two snapshots. It may be empty. */
ms_error *ms_view_narrow(const ms_what *what, ms_snapshot *old, ms_snapshot *new,
                         ms_comparison *comparison);
/* Selects the device buffers that `words` name in `snapshot`, and takes those words out. */
ms_error *ms_view_take_buffers(const ms_snapshot *snapshot, ms_words *words, ms_selection *out);
ms_error *ms_view_compare(ms_operation *op, const ms_view *view, ms_snapshot *old, ms_snapshot *new,
                          ms_comparison *comparison);
void ms_comparison_free(ms_comparison *comparison);

/* The settings for view->format. A trace adds its `call`. */
ms_report ms_view_report(const ms_view *view, ms_diff *diff, ms_sink *out);
/* Prints to the console, or replaces the file that -o names. */
ms_error *ms_view_print(ms_operation *op, const ms_view *view, ms_diff *diff);

/* MS_ERROR_DIFFERENT on a change that is not hidden; another error if coverage was unequal. */
ms_error *ms_diff_verdict(const ms_diff *diff);
