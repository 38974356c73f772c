/* The page for a diff: a flame graph of changed bytes, heat maps, the changes, and the modules. */
#include "core/report/html/html.h"

#include "core/diff/stretches.h"
#include "core/report/fields.h"
#include "core/report/html/page.h"
#include "core/report/stat.h"
#include "core/report/text/value.h"

enum {
    CHANGES_BUDGET = 1000000, /* bytes */
    TYPICAL_CHANGES = 8000,   /* that fit in it */
    FEWEST_OF_A_GROUP = 8,
    MODULE_LIMIT = 1000,
    WARNING_LIMIT = 100,
};

static const ms_heat_limits heat_limits = {.maps = 60, .side = 128, .bytes = 1000000};

typedef struct lister {
    const ms_report *report;
    ms_json *json;
    uint64_t start; /* the position in the sink of the first row */
    uint64_t count, listed_bytes;
    const ms_group *group;           /* of the latest change */
    uint64_t group_start, group_end; /* the values of `count` at its first row, and at its limit */
    ms_marks marks;
} lister;

static ms_error *list_change(void *context, const ms_change *change)
{
    lister *state = context;
    ms_json *json = state->json;
    const ms_group *group = change->group;
    if (state->count >= state->group_end ||
        ms_sink_position(json->out) - state->start > CHANGES_BUDGET)
        return &ms_stop;
    if (group != state->group)
        state->group_start = state->count;
    state->group = group;
    MS_AUTO(ms_change_text_free) ms_change_text text = {change->range};
    if (group->kind == MS_MODIFIED)
        MS_TRY(ms_format_change(state->report->diff, change, &text));
    else
        ms_text_add(&text.note,
                    group->detail ? ms_group_detail_text(group) : ms_kind_name(group->kind));
    MS_AUTO(ms_text_free) ms_text name = {0}, area = {0};
    ms_path_format(&name, change->path);
    ms_text_add(&name, ms_text_string(&text.part));
    ms_format_area(&area, group);
    ms_marks marks = ms_change_marks(change);
    ms_marks_add(&state->marks, marks);
    ms_text_add(&name, marks.is_guess ? " ?" : "");
    ms_text_add(&text.old, marks.is_fresh ? "(new)" : "");

    state->count++;
    ms_json_begin_array(json, NULL);
    ms_json_unsigned(json, NULL, ms_range_size(text.range));
    ms_page_add_name(json, NULL, ms_text_string(&name));
    ms_page_add_name(json, NULL, ms_text_string(&text.old));
    ms_page_add_name(json, NULL, ms_text_string(&text.new));
    ms_page_add_name(json, NULL, ms_change_type_name(change));
    ms_page_add_name(json, NULL, ms_text_string(&area));
    ms_json_address(json, NULL, text.range.start);
    ms_page_add_name(json, NULL, ms_text_string(&text.note));
    /* A trailing 1 makes the page list this row after the first few rows of every group. */
    if (state->count - state->group_start > FEWEST_OF_A_GROUP)
        ms_json_unsigned(json, NULL, 1);
    ms_json_end(json);
    state->listed_bytes += change->changed;
    return name.failed || area.failed ? &ms_no_memory : NULL;
}

static ms_error *split_change(void *context, const ms_change *change)
{
    const lister *state = context;
    return change->is_whole
               ? list_change(context, change)
               : ms_change_each_stretch(state->report->diff, change, list_change, context);
}

/* Each group may take an equal share of what is left, so one large array does not take it all. */
static ms_error *walk_fairly(lister *state)
{
    ms_diff *diff = state->report->diff;
    ms_visitor visitor = {.change = split_change, .context = state};
    uint64_t limit = ms_min(state->report->limit, TYPICAL_CHANGES);
    state->group_end = limit;
    if (diff->options.raw)
        return ms_diff_walk(diff, &visitor);
    for (size_t i = 0; i < diff->groups.count && state->count < limit; i++) {
        uint64_t share =
            ms_max(FEWEST_OF_A_GROUP, (limit - state->count) / (diff->groups.count - i));
        state->group_end = ms_min(limit, state->count + share);
        MS_TRY(
            ms_error_except(ms_group_walk(diff, &diff->groups.items[i], &visitor), MS_ERROR_STOP));
    }
    return NULL;
}

/* Takes `text` apart. */
static void add_lines(ms_json *json, const char *key, ms_text *text)
{
    ms_json_begin_array(json, key);
    unsigned count = 0;
    for (char *rest = text->data; rest && *rest && count < WARNING_LIMIT; count++)
        ms_json_string(json, NULL, strsep(&rest, "\n"));
    ms_json_end(json);
}

static ms_error *add_changes(const ms_report *report, ms_json *json)
{
    ms_json_begin_array(json, "changes");
    lister state = {report, json, ms_sink_position(json->out)};
    MS_TRY(walk_fairly(&state));
    ms_json_end(json);
    uint64_t visible = ms_diff_visible(report->diff);
    ms_json_unsigned(json, "omitted_bytes", visible - ms_min(visible, state.listed_bytes));
    MS_AUTO(ms_text_free) ms_text legend = {0};
    ms_format_legend(&legend, report->diff, state.marks);
    add_lines(json, "legend", &legend);
    return ms_text_check(&legend);
}

static uint64_t changed_of(const uint64_t *sums)
{
    return sums[MS_STAT_CHANGED];
}

static uint64_t size_of(const uint64_t *sums)
{
    return sums[MS_STAT_SIZE];
}

static void add_stat_row(ms_json *json, const char *key, const char *label, const uint64_t *sums)
{
    ms_json_begin_array(json, key);
    ms_page_add_name(json, NULL, label);
    for (unsigned column = 0; column < MS_STAT_COLUMNS; column++)
        ms_json_unsigned(json, NULL, sums[column]);
    ms_json_end(json);
}

static ms_error *add_stat(const ms_report *report, ms_json *json)
{
    MS_AUTO(ms_rollup_free) ms_rollup rollup = {0};
    MS_AUTO(ms_array_free) ms_rollup_rows rows = {0};
    MS_TRY(ms_stat_roll_up(report->diff, true, &rollup));
    MS_TRY(ms_stat_rows(&rollup, report->depth ? report->depth : 1, &rows));
    MS_TRY(ms_stat_fold(&rollup, &rows, MODULE_LIMIT, report->depth > 1));

    ms_page_add_flame(json, "all", &rollup.root, &(ms_flame){changed_of, size_of});
    ms_json_begin_object(json, "stat");
    ms_json_begin_array(json, "columns");
    for (unsigned column = MS_STAT_TEXT; column < MS_STAT_COLUMNS; column++)
        ms_json_string(json, NULL, ms_stat_headings[column]);
    ms_json_end(json);
    ms_json_begin_array(json, "rows");
    MS_EACH (row, &rows)
        add_stat_row(json, NULL, row->label, row->sums);
    ms_json_end(json);
    add_stat_row(json, "subtotals", "Subtotals", rollup.root.sums);
    ms_json_end(json);
    return NULL;
}

/* The lines that a text report has around its body. */
static ms_error *add_account(const ms_report *report, ms_json *json)
{
    MS_AUTO(ms_text_free) ms_text text = {0};
    MS_AUTO(ms_sink_free) ms_sink buffer = ms_sink_to_text(&text);
    ms_write_heading(&(ms_report){.diff = report->diff, .out = &buffer});
    ms_format_gaps(&buffer.pending, report->diff);
    MS_TRY(ms_sink_flush(&buffer));
    add_lines(json, "account", &text);
    return NULL;
}

ms_error *ms_report_html(const ms_report *report)
{
    if (report->call)
        return ms_report_html_call(report);
    ms_page_begin(report->out);
    ms_json json = ms_page_open_document(report->out, "diff");
    ms_page_add_name(&json, "old", report->diff->old_name);
    ms_page_add_name(&json, "new", report->diff->new_name);
    MS_TRY(add_account(report, &json));
    MS_TRY(add_stat(report, &json));
    MS_TRY(ms_page_add_heat(&json, report->diff, heat_limits));
    MS_TRY(add_changes(report, &json));
    MS_TRY(ms_diff_check(report->diff));
    ms_page_close_document(&json);
    return NULL;
}
