#include <inttypes.h>

#include "core/base/csv.h"
#include "core/diff/stretches.h"
#include "core/report/fields.h"
#include "core/report/report.h"

typedef struct {
    const ms_report *report;
    uint64_t count;
} writer;

static ms_error *write_value(const ms_report *report, const ms_change *change, bool old_side)
{
    const ms_diff_space *space = change->group->space;
    MS_AUTO(ms_text_free) ms_text value = {0};
    ms_sink_add(report->out, ",");
    if (change->group->kind != MS_MODIFIED)
        return NULL;
    if (!ms_change_value(&value, change, old_side))
        return ms_write_hex(report->out, old_side ? space->old : space->new, change->range,
                            report->diff->work);
    /* A number's minus sign is no formula. */
    const char *text = ms_text_string(&value);
    if (ms_type_is_scalar(change->type) && text[0] == '-' && change->type->kind != MS_TYPE_ENUM)
        ms_sink_add(report->out, text);
    else
        ms_csv_text(&report->out->pending, text);
    return ms_text_check(&value);
}

static ms_error *write_row(void *context, const ms_change *change)
{
    writer *w = context;
    ms_sink *out = w->report->out;
    if (w->count++ == w->report->limit || out->error)
        return &ms_stop;
    const char *type = ms_change_type_name(change);
    ms_sink_format(out, "%s,%s,", ms_kind_name(change->group->kind), ms_class_name(change->class));
    ms_csv_text(&out->pending, change->group->space->name);
    ms_sink_format(out, ",0x%" PRIx64 ",%" PRIu64 ",", change->range.start,
                   ms_range_size(change->range));
    MS_AUTO(ms_text_free) ms_text path = {0};
    ms_path_format(&path, change->path);
    MS_TRY(ms_text_check(&path));
    ms_csv_text(&out->pending, ms_text_string(&path));
    ms_sink_add(out, ",");
    ms_csv_text(&out->pending, type ? type : "");
    MS_TRY(write_value(w->report, change, true));
    MS_TRY(write_value(w->report, change, false));
    if (w->report->call) {
        ms_sink_format(out, ",%" PRIu64 ",", w->report->call->index);
        ms_csv_text(&out->pending, w->report->call->name);
    }
    ms_marks marks = ms_change_marks(change);
    if (w->report->has_marks)
        ms_sink_format(out, ",%s,%s", marks.is_guess ? "true" : "", marks.is_fresh ? "true" : "");
    ms_sink_add(out, "\n");
    return NULL;
}

static ms_error *write_rows(void *context, const ms_change *change)
{
    const writer *w = context;
    return ms_change_each_stretch(w->report->diff, change, write_row, context);
}

ms_error *ms_report_csv(const ms_report *report)
{
    writer w = {report};
    if (!report->continues)
        ms_sink_format(report->out, "kind,class,space,address,size,path,type,old,new%s%s\n",
                       report->call ? ",call,call_name" : "",
                       report->has_marks ? ",guess,fresh" : "");
    MS_TRY(ms_diff_walk(report->diff, &(ms_visitor){write_rows, NULL, &w}));
    return ms_diff_check(report->diff);
}
