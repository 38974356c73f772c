/* The page for a diff: a flame graph of changed bytes, heat maps, the changes, and the modules. */
#include "core/report/html/html.h"

#include <inttypes.h>

#include "core/report/encode.h"
#include "core/report/fields.h"
#include "core/report/html/heat.h"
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
    ms_sink *out;
    uint64_t count, listed_bytes;
    const ms_group *group;           /* of the latest change */
    uint64_t group_start, group_end; /* counts: where it began, and where it has had its share */
    ms_text rows;
} lister;

static void lister_free(lister *state)
{
    ms_text_free(&state->rows);
}

static void add_cell(ms_sink *out, const char *text)
{
    ms_sink_add(out, ",");
    ms_page_add_name(out, text);
}

static ms_error *list_change(void *context, const ms_change *change)
{
    lister *state = context;
    ms_sink *out = state->out;
    const ms_group *group = change->group;
    if (state->count >= state->group_end ||
        state->rows.length + out->pending.length > CHANGES_BUDGET)
        return &ms_stop;
    if (group != state->group)
        state->group_start = state->count;
    state->group = group;
    MS_AUTO(ms_change_text_free) ms_change_text words = {change->range};
    if (group->kind == MS_MODIFIED)
        MS_TRY(ms_format_change(state->report->diff, change, &words));
    else
        ms_text_add(&words.note,
                    group->detail ? ms_group_detail_text(group) : ms_kind_name(group->kind));
    MS_AUTO(ms_text_free) ms_text name = {0}, area = {0};
    ms_text_format(&name, "%s%s", change->path ? change->path : "", ms_text_string(&words.part));
    ms_format_area(&area, group);

    ms_sink_format(out, "%s[%" PRIu64, state->count++ ? "," : "", ms_range_size(words.range));
    add_cell(out, ms_text_string(&name));
    add_cell(out, ms_text_string(&words.old));
    add_cell(out, ms_text_string(&words.new));
    add_cell(out, ms_change_type_name(change));
    add_cell(out, ms_text_string(&area));
    ms_sink_format(out, ",\"0x%" PRIx64 "\"", words.range.start);
    add_cell(out, ms_text_string(&words.note));
    /* The page puts what is marked after the first few of every other group. */
    ms_sink_add(out, state->count - state->group_start > FEWEST_OF_A_GROUP ? ",1]" : "]");
    state->listed_bytes += change->changed;
    return name.failed || area.failed ? &ms_no_memory : NULL;
}

/* Each group may take an equal share of what is left, so one large array does not take it all. */
static ms_error *walk_fairly(lister *state)
{
    ms_diff *diff = state->report->diff;
    ms_visitor visitor = {.change = list_change, .context = state};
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

static ms_error *add_changes(const ms_report *report)
{
    MS_AUTO(lister_free) lister state = {report};
    MS_AUTO(ms_sink_free) ms_sink buffer = ms_sink_to_text(&state.rows);
    state.out = &buffer;
    MS_TRY(walk_fairly(&state));
    MS_TRY(ms_sink_flush(&buffer));
    uint64_t visible = ms_diff_visible(report->diff);
    ms_sink_format(report->out, ",\"changes\":[%s],\"omitted_bytes\":%" PRIu64,
                   ms_text_string(&state.rows), visible - ms_min(visible, state.listed_bytes));
    return NULL;
}

static uint64_t changed_of(const uint64_t *sums)
{
    return sums[MS_STAT_CHANGED];
}

static uint64_t size_of(const uint64_t *sums)
{
    return sums[MS_STAT_SIZE];
}

static void add_stat_row(ms_sink *out, const char *label, const uint64_t *sums)
{
    ms_sink_add(out, "[");
    ms_page_add_name(out, label);
    for (unsigned column = 0; column < MS_STAT_COLUMNS; column++)
        ms_sink_format(out, ",%" PRIu64, sums[column]);
    ms_sink_add(out, "]");
}

static ms_error *add_stat(const ms_report *report)
{
    ms_sink *out = report->out;
    MS_AUTO(ms_rollup_free) ms_rollup rollup = {0};
    MS_AUTO(ms_array_free) ms_rollup_rows rows = {0};
    MS_TRY(ms_stat_roll_up(report->diff, true, &rollup));
    MS_TRY(ms_stat_rows(&rollup, report->depth ? report->depth : 1, &rows));
    MS_TRY(ms_stat_fold(&rollup, &rows, MODULE_LIMIT, report->depth > 1));

    ms_sink_add(out, ",\"tree\":");
    ms_page_add_flame(out, "all", &rollup.root, &(ms_flame){changed_of, size_of});
    ms_sink_add(out, ",\"stat\":{\"columns\":[");
    for (unsigned column = MS_STAT_TEXT; column < MS_STAT_COLUMNS; column++)
        ms_sink_format(out, "%s\"%s\"", column > MS_STAT_TEXT ? "," : "", ms_stat_headings[column]);
    ms_sink_add(out, "],\"rows\":[");
    MS_EACH (row, &rows) {
        ms_sink_add(out, row > rows.items ? "," : "");
        add_stat_row(out, row->label, row->sums);
    }
    ms_sink_add(out, "],\"subtotals\":");
    add_stat_row(out, "Subtotals", rollup.root.sums);
    ms_sink_add(out, "}");
    return NULL;
}

/* The lines that a text report has around its body. */
static ms_error *add_account(const ms_report *report)
{
    MS_AUTO(ms_text_free) ms_text text = {0};
    MS_AUTO(ms_sink_free) ms_sink buffer = ms_sink_to_text(&text);
    ms_write_heading(&(ms_report){.diff = report->diff, .out = &buffer});
    ms_format_gaps(&buffer.pending, report->diff);
    MS_TRY(ms_sink_flush(&buffer));
    ms_sink_add(report->out, ",\"account\":[");
    unsigned count = 0;
    for (char *rest = text.data; rest && *rest && count < WARNING_LIMIT; count++) {
        ms_sink_add(report->out, count ? "," : "");
        ms_json_string(&report->out->pending, strsep(&rest, "\n"));
    }
    ms_sink_add(report->out, "]");
    return NULL;
}

ms_error *ms_report_html(const ms_report *report)
{
    if (report->call)
        return ms_report_html_call(report);
    ms_page_begin(report->out);
    ms_page_open_document(report->out, "diff");
    ms_page_add_member(report->out, "old", report->diff->old->name);
    ms_page_add_member(report->out, "new", report->diff->new->name);
    MS_TRY(add_account(report));
    MS_TRY(add_stat(report));
    MS_TRY(ms_page_add_heat(report->out, report->diff, heat_limits));
    MS_TRY(add_changes(report));
    MS_TRY(ms_diff_check(report->diff));
    ms_page_close_document(report->out);
    return NULL;
}
