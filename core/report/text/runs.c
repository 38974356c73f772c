/* The text of --raw: one line for each maximal run. */
#include <inttypes.h>

#include "core/report/text/blocks.h"
#include "core/report/text/rows.h"
#include "core/report/text/value.h"

enum {
    BYTES_SHOWN = 16,
    BYTES_SHOWN_WITH_ALL = 4096,
};

typedef struct {
    const ms_report *report;
    uint64_t lines_left;
    ms_shortfall *shortfall;
} writer;

static ms_error *write_run(void *context, const ms_change *change)
{
    writer *w = context;
    ms_sink *out = w->report->out;
    const ms_group *group = change->group;
    if (!w->lines_left-- || out->error)
        return &ms_stop;
    if (group->kind != MS_MODIFIED) {
        ms_format_one_sided(&out->pending, group);
        ms_sink_add(out, "\n");
        return NULL;
    }
    MS_AUTO(ms_text_free) ms_text place = {0}, name = {0}, old = {0}, new = {0};
    ms_path_format(&place, change->path);
    if (!ms_path_is_named(change->path)) {
        ms_format_area(&place, group);
        ms_text_format(&place, "+0x%" PRIx64, change->range.start - ms_group_origin(group));
    }
    ms_text_add_name(&name, ms_text_string(&place));
    ms_marks marks = ms_change_marks(change);
    ms_text_add(&name, marks.is_guess ? " ?" : "");
    marks.is_fresh = false; /* these are bytes, and not values */
    ms_marks_add(&w->shortfall->marks, marks);
    size_t shown = w->report->line_budget ? BYTES_SHOWN : BYTES_SHOWN_WITH_ALL;
    ms_format_bytes(&old, group->space->old, change->range, shown);
    ms_format_bytes(&new, group->space->new, change->range, shown);
    ms_sink_format(out, "0x%" PRIx64 " %4" PRIu64 "  %-24s  ", change->range.start,
                   ms_range_size(change->range), ms_text_string(&name));
    ms_report_color(out, MS_RED, ms_text_string(&old));
    ms_sink_add(out, " -> ");
    ms_report_color(out, MS_GREEN, ms_text_string(&new));
    ms_sink_add(out, "\n");
    w->shortfall->listed_bytes += change->changed;
    return place.failed || name.failed || old.failed || new.failed ? &ms_no_memory : NULL;
}

ms_error *ms_write_runs(const ms_report *report, ms_shortfall *out)
{
    writer w = {report, report->line_budget ? report->line_budget : report->limit, out};
    return ms_diff_walk(report->diff, &(ms_visitor){write_run, NULL, &w});
}
