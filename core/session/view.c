#include "core/session/view.h"

#include "core/base/file.h"

void ms_view_free(ms_view *view)
{
    ms_array_free(&view->ignored);
    ms_array_free(&view->ignored_changes);
    ms_arena_free(&view->arena);
}

ms_report ms_view_report(const ms_view *view, ms_diff *diff, ms_sink *out)
{
    return (ms_report){.diff = diff,
                       .out = out,
                       .limit = view->limit,
                       .line_budget = view->line_budget,
                       .depth = view->depth,
                       .page = view->page,
                       .has_marks = view->has_marks};
}

ms_error *ms_view_print(ms_operation *op, const ms_view *view, ms_diff *diff)
{
    return ms_view_print_report(op, view, ms_view_report(view, diff, NULL));
}

ms_error *ms_view_print_report(ms_operation *op, const ms_view *view, ms_report report)
{
    MS_AUTO(ms_file_drop) ms_file *file = NULL;
    if (view->output)
        MS_TRY(ms_file_create(view->output, MS_FILE_ATOMIC, &file));
    report.out = file ? &file->sink : ms_operation_out(op);
    ms_error *error = view->format(&report);
    /* After Ctrl-C a JSON file is still written: it is marked incomplete, unlike a stale one. */
    if (!file || (error && (error != &ms_interrupted || view->format != ms_report_json)))
        return error;
    MS_TRY(ms_file_commit(file));
    return error;
}
