/* memdiff's options, for every command that shows a diff: what to compare, and how to print it. */
#pragma once

#include "core/report/report.h"
#include "core/session/session.h"

/* It owns its strings, so a trace can keep it. Start from `{0}`. */
typedef struct ms_view {
    ms_diff_options diff; /* without its selections */
    ms_reporter *format;
    bool is_text;
    bool has_marks;     /* --marks */
    bool pairs_by_name; /* --by-name, for a recording's buffers */
    uint64_t limit;
    unsigned line_budget;
    unsigned depth;
    struct ms_page_memo *page; /* for --html */
    const char *output;        /* -o, or null */
    ms_words ignored;          /* --ignore */
    const char *ignore_option; /* what errors call that option */
    ms_words ignored_changes;  /* --ignore-changed, each "A..B" */
    ms_arena arena;
} ms_view;

void ms_view_free(ms_view *view);

/* The settings for view->format. A trace adds its `call`. */
ms_report ms_view_report(const ms_view *view, ms_diff *diff, ms_sink *out);
/* Prints to the console, or replaces the file that -o names. */
ms_error *ms_view_print(ms_operation *op, const ms_view *view, ms_diff *diff);
ms_error *ms_view_print_report(ms_operation *op, const ms_view *view, ms_report report);
