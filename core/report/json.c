/* JSON, written as it is found: a document tree for millions of changes would not fit. */
#include <inttypes.h>

#include "core/diff/pair/pair.h"
#include "core/report/encode.h"
#include "core/report/fields.h"
#include "core/report/json_heap.h"

enum {
    SCHEMA = 1,
    /* With -c, an array of structs that each hold a small array must not undo the limit. */
    ARRAYS_UNDER_A_LIMIT = 1000,
};

typedef struct {
    const ms_report *report;
    ms_sink *out;
    ms_text value;
    const char *line_break; /* none in a trace, which has one document a line */
    uint64_t count, listed_bytes, member_count;
} writer;

static void free_writer(writer *w)
{
    ms_text_free(&w->value);
}

static void string_field(writer *w, const char *key, const char *value)
{
    ms_sink_format(w->out, ", \"%s\": ", key);
    ms_json_string(&w->out->pending, value);
}

static void number_field(writer *w, const char *key, uint64_t value)
{
    ms_sink_format(w->out, ", \"%s\": %" PRIu64, key, value);
}

static void value_field(writer *w, const char *key)
{
    ms_sink_format(w->out, ", \"%s\": ", key);
    ms_json_bytes(&w->out->pending, ms_text_string(&w->value), w->value.length);
    w->out->pending.failed |= w->value.failed;
    ms_text_truncate(&w->value, 0);
}

/* The string is closed even after Ctrl-C. */
static ms_error *hex_field(writer *w, const char *key, const ms_change *change, bool old_side)
{
    const ms_diff_space *space = change->group->space;
    ms_sink_format(w->out, ", \"%s\": \"", key);
    ms_error *error = ms_write_hex(w->out, old_side ? space->old : space->new, change->range,
                                   w->report->diff->work);
    ms_sink_add(w->out, "\"");
    return error;
}

static ms_error *write_values(writer *w, const ms_change *change)
{
    for (int is_old = 1; is_old >= 0; is_old--) {
        const char *key = is_old ? "old" : "new";
        if (ms_change_value(&w->value, change, is_old))
            value_field(w, key);
        else
            MS_TRY(hex_field(w, key, change, is_old));
    }
    if (change->bit_size) {
        number_field(w, "bit_offset", change->bit_offset);
        number_field(w, "bit_size", change->bit_size);
    }
    return NULL;
}

static ms_error *write_member(void *context, const ms_change *member)
{
    writer *w = context;
    ms_sink_add(w->out, w->member_count++ ? ", {\"path\": " : "{\"path\": ");
    ms_json_string(&w->out->pending, member->path);
    string_field(w, "type", ms_change_type_name(member));
    ms_error *error = write_values(w, member);
    ms_sink_add(w->out, "}");
    return error;
}

static ms_error *write_pointer_targets(writer *w, const ms_change *change)
{
    ms_values values;
    if (!change->type || change->type->kind != MS_TYPE_POINTER ||
        !ms_change_values(change, &values))
        return NULL;
    for (int is_old = 1; is_old >= 0; is_old--) {
        MS_TRY(ms_diff_name_pointer(w->report->diff, is_old,
                                    ms_scalar_integer(is_old ? &values.old : &values.new),
                                    ms_type_pointee(change->type), &w->value));
        if (w->value.length)
            value_field(w, is_old ? "old_target" : "new_target");
    }
    return NULL;
}

static ms_error *write_modification(writer *w, const ms_change *change)
{
    if (ms_diff_is_paired(w->report->diff))
        ms_sink_format(w->out, ", \"old_address\": \"0x%" PRIx64 "\"",
                       ms_old_address(change->group->space, change->range.start));
    if (!w->report->diff->options.raw)
        MS_TRY(write_values(w, change));
    MS_TRY(hex_field(w, "old_hex", change, true));
    MS_TRY(hex_field(w, "new_hex", change, false));
    MS_TRY(write_pointer_targets(w, change));
    if (change->is_padding)
        ms_sink_add(w->out, ", \"padding\": true");
    if (!change->type || change->type->kind != MS_TYPE_UNION)
        return NULL;
    ms_sink_add(w->out, ", \"members\": [");
    w->member_count = 0;
    ms_error *error = ms_union_walk(w->report->diff, change, &(ms_visitor){write_member, NULL, w});
    ms_sink_add(w->out, "]");
    return error;
}

static void write_place(writer *w, const ms_change *change)
{
    const ms_place *place = &change->group->place;
    if (place->thread)
        number_field(w, "thread", place->thread->id.number);
    if (place->frame) {
        number_field(w, "frame", place->frame->number);
        string_field(w, "function", place->frame->function);
    }
    if (place->module)
        string_field(w, "module", place->module->module->name);
    if (place->module && place->section) {
        string_field(w, "section", place->section->name);
        number_field(w, "section_offset",
                     change->range.start - place->module->bias - place->section->range.start);
    }
    if (place->mapping && *place->mapping->name && !place->module && !place->thread)
        string_field(w, "mapping", place->mapping->name);
    if (change->group->detail)
        string_field(w, "detail", ms_group_detail_text(change->group));
}

static ms_error *write_change(void *context, const ms_change *change)
{
    writer *w = context;
    if (w->count == w->report->limit || w->out->error)
        return &ms_stop;
    ms_sink_format(w->out, "%s%s{\"kind\": \"%s\", \"class\": \"%s\"", w->count++ ? "," : "",
                   w->line_break, ms_kind_name(change->group->kind), ms_class_name(change->class));
    string_field(w, "space", change->group->space->name);
    ms_sink_format(w->out, ", \"address\": \"0x%" PRIx64 "\", \"size\": %" PRIu64,
                   change->range.start, ms_range_size(change->range));
    string_field(w, "path", change->path);
    string_field(w, "type", ms_change_type_name(change));
    ms_error *error = change->group->kind == MS_MODIFIED ? write_modification(w, change) : NULL;
    error = error ? error : ms_json_heap_fields(w->report, change);
    ms_format_added_value(&w->value, change->group);
    if (w->value.length)
        value_field(w, "new");
    write_place(w, change);
    ms_sink_add(w->out, "}");
    w->listed_bytes += change->changed;
    return error;
}

static ms_error *write_array(void *context, const ms_changed_array *array, bool *enter)
{
    writer *w = context;
    ms_diff *diff = w->report->diff;
    *enter = false;
    if (w->count == ms_max(w->report->limit, ARRAYS_UNDER_A_LIMIT))
        return &ms_stop;
    ms_summary summary;
    MS_TRY(ms_numbers_summarize(&array->numbers, &diff->options.tolerance, diff->work, &summary));
    ms_sink_format(w->out, "%s%s{\"path\": ", w->count++ ? "," : "", w->line_break);
    ms_json_string(&w->out->pending, array->path);
    string_field(w, "space", array->group->space->name);
    string_field(w, "type", array->type->name);
    number_field(w, "elements", summary.elements);
    number_field(w, "changed", summary.changed);
    number_field(w, "tolerated", summary.tolerated);
    number_field(w, "new_nan", summary.new_nan);
    number_field(w, "new_inf", summary.new_inf);
    string_field(w, "where", summary.where);
    if (summary.has_max) {
        const ms_type *element = array->numbers.element;
        ms_format_float(&w->value, summary.max_abs,
                        element->kind == MS_TYPE_FLOAT ? element->float_format : MS_FLOAT_X87);
        value_field(w, "max_abs");
        number_field(w, "max_index", summary.max_index);
    } else {
        string_field(w, "max_abs", NULL);
    }
    ms_sink_add(w->out, "}");
    return NULL;
}

static void write_totals(writer *w)
{
    const ms_diff *diff = w->report->diff;
    const ms_totals *totals = &diff->totals;
    ms_sink_format(w->out, ",%s\"totals\": {\"compared\": %" PRIu64, w->line_break,
                   totals->compared);
    number_field(w, "changed", totals->changed);
    number_field(w, "runs", totals->runs);
    number_field(w, "omitted",
                 ms_diff_visible(diff) - ms_min(ms_diff_visible(diff), w->listed_bytes));
    ms_sink_add(w->out, ", \"hidden\": {");
    for (int i = 0, written = 0; i < MS_CLASS_COUNT; i++)
        if (totals->hidden[i])
            ms_sink_format(w->out, "%s\"%s\": %" PRIu64, written++ ? ", " : "",
                           ms_class_name((ms_class)i), totals->hidden[i]);
    ms_sink_add(w->out, "}");
    number_field(w, "added", totals->added);
    number_field(w, "removed", totals->removed);
    number_field(w, "hidden_mappings", totals->hidden_mappings);
    number_field(w, "unreadable", totals->unreadable);
    number_field(w, "not_captured", totals->not_captured);
    ms_sink_add(w->out, "}");
}

static void write_side(writer *w, const char *key, const ms_snapshot *snapshot)
{
    ms_sink_format(w->out, ", \"%s\": {\"pid\": %" PRIu64, key, snapshot->pid);
    string_field(w, "name", snapshot->name);
    string_field(w, "location", snapshot->location);
    ms_sink_add(w->out, "}");
}

static ms_error *write_list(writer *w, const char *key, const ms_visitor *visitor, bool walk)
{
    ms_sink_format(w->out, ",%s\"%s\": [", w->line_break, key);
    w->count = 0;
    ms_error *error = walk ? ms_diff_walk(w->report->diff, visitor) : NULL;
    ms_sink_add(w->out, "]");
    return error;
}

static ms_error *write_lists(writer *w)
{
    ms_error *error = write_list(w, "changes", &(ms_visitor){write_change, NULL, w}, true);
    ms_error *later = write_list(w, "arrays", &(ms_visitor){NULL, write_array, w}, !error);
    return error ? error : later;
}

ms_error *ms_write_json(const ms_report *report, ms_reporter *body)
{
    const ms_diff *diff = report->diff;
    MS_AUTO(free_writer) writer w = {report, report->out, .line_break = report->call ? " " : "\n "};
    ms_sink_format(w.out, "{\"schema\": %d", SCHEMA);
    if (report->call) {
        ms_sink_format(w.out, ", \"call\": {\"kind\": \"%s\"", report->call->kind);
        string_field(&w, "name", report->call->name);
        number_field(&w, "index", report->call->index);
        ms_sink_add(w.out, "}");
    }
    write_side(&w, "old", diff->old);
    write_side(&w, "new", diff->new);
    w.listed_bytes = body ? ms_diff_visible(diff) : 0;
    ms_error *error = body ? body(report) : write_lists(&w);
    error = error ? error : ms_diff_check(diff);
    write_totals(&w);
    ms_json_block_totals(report);
    ms_sink_format(w.out, ",%s\"warnings\": [", w.line_break);
    MS_EACH (warning, &diff->warnings) {
        ms_sink_format(w.out, "%s{\"code\": \"%s\"", warning > diff->warnings.items ? ", " : "",
                       ms_warning_name(warning->code));
        string_field(&w, "text", warning->text);
        ms_sink_add(w.out, "}");
    }
    ms_sink_format(w.out, "], \"complete\": %s}\n", error ? "false" : "true");
    return error;
}

ms_error *ms_report_json(const ms_report *report)
{
    return ms_write_json(report, NULL);
}
