#include "core/report/stat.h"

#include <inttypes.h>

#include "core/base/csv.h"
#include "core/base/table.h"

const char *const ms_stat_headings[MS_STAT_COLUMNS] = {[MS_STAT_TEXT] = ".text",
                                                       [MS_STAT_DATA] = ".data",
                                                       [MS_STAT_BSS] = ".bss",
                                                       [MS_STAT_OTHER] = "other",
                                                       [MS_STAT_CHANGED] = "Changed"};

typedef struct figures {
    ms_rollup rollup;
    ms_rollup_rows rows;
} figures;

static void figures_free(figures *table)
{
    ms_array_free(&table->rows);
    ms_rollup_free(&table->rollup);
}

static ms_error *gather(const ms_report *report, bool is_text, figures *out)
{
    unsigned depth = report->depth ? report->depth : 1;
    uint64_t limit = is_text && report->line_budget ? report->line_budget : MS_NO_LIMIT;
    MS_TRY(ms_stat_roll_up(report->diff, depth > 1, &out->rollup));
    MS_TRY(ms_diff_check(report->diff));
    MS_TRY(ms_stat_rows(&out->rollup, depth, &out->rows));
    bool is_crowded = is_text && (depth > 1 || out->rows.count > limit);
    return ms_stat_fold(&out->rollup, &out->rows, ms_min(limit, report->limit), is_crowded);
}

static int64_t growth_of(const uint64_t *sums)
{
    return (int64_t)(sums[MS_STAT_SIZE] - sums[MS_STAT_OLD_SIZE]);
}

static void add_row(ms_table *table, unsigned first_column, const char *label, const uint64_t *sums)
{
    ms_table_add(table, label);
    ms_table_add_growth(table, sums[MS_STAT_SIZE], sums[MS_STAT_OLD_SIZE]);
    for (unsigned column = first_column; column < MS_STAT_COLUMNS; column++)
        ms_table_add_figure(table, sums[column]);
}

ms_error *ms_report_stat_text(const ms_report *report)
{
    MS_AUTO(figures_free) figures found = {0};
    MS_TRY(gather(report, true, &found));
    const uint64_t *totals = found.rollup.root.sums;
    /* Code hardly ever changes. */
    unsigned first_column = totals[MS_STAT_TEXT] ? MS_STAT_TEXT : MS_STAT_DATA;
    MS_AUTO(ms_table_free) ms_table table = {.columns = 2 + MS_STAT_COLUMNS - first_column};
    ms_table_add(&table, "Module");
    ms_table_add(&table, "Size");
    for (unsigned column = first_column; column < MS_STAT_COLUMNS; column++)
        ms_table_add(&table, ms_stat_headings[column]);
    MS_EACH (row, &found.rows)
        add_row(&table, first_column, row->label, row->sums);
    add_row(&table, first_column, "Subtotals", totals);

    ms_write_heading(report);
    MS_TRY(ms_table_print(&table, report->out));
    ms_format_gaps(&report->out->pending, report->diff);
    return NULL;
}

static void write_json_figures(ms_json *json, const uint64_t *sums)
{
    ms_json_unsigned(json, "size", sums[MS_STAT_SIZE]);
    ms_json_signed(json, "growth", growth_of(sums));
    ms_json_unsigned(json, "changed", sums[MS_STAT_CHANGED]);
    ms_json_begin_object(json, "sections");
    for (unsigned column = MS_STAT_TEXT; column < MS_STAT_CHANGED; column++)
        ms_json_unsigned(json, ms_stat_headings[column], sums[column]);
    ms_json_end(json);
}

static ms_error *write_json_rows(const ms_report *report, ms_json *json)
{
    MS_AUTO(figures_free) figures found = {0};
    MS_TRY(gather(report, false, &found));
    ms_json_break(json);
    ms_json_begin_array(json, "stat");
    MS_EACH (row, &found.rows) {
        ms_json_break(json);
        ms_json_begin_object(json, NULL);
        ms_json_string(json, "module", row->label);
        write_json_figures(json, row->sums);
        ms_json_end(json);
    }
    ms_json_end(json);
    ms_json_break(json);
    ms_json_begin_object(json, "subtotals");
    write_json_figures(json, found.rollup.root.sums);
    ms_json_end(json);
    return NULL;
}

ms_error *ms_report_stat_json(const ms_report *report)
{
    return ms_write_json(report, write_json_rows);
}

ms_error *ms_report_stat_csv(const ms_report *report)
{
    ms_sink *out = report->out;
    MS_AUTO(figures_free) figures found = {0};
    MS_TRY(gather(report, false, &found));
    if (!report->continues)
        ms_sink_format(out, "module,size,growth,.text,.data,.bss,other,changed%s\n",
                       report->call ? ",call,call_name" : "");
    MS_EACH (row, &found.rows) {
        ms_csv_text(&out->pending, row->label);
        ms_sink_format(out, ",%" PRIu64 ",%" PRId64, row->sums[MS_STAT_SIZE], growth_of(row->sums));
        for (unsigned column = MS_STAT_TEXT; column < MS_STAT_COLUMNS; column++)
            ms_sink_format(out, ",%" PRIu64, row->sums[column]);
        if (report->call) {
            ms_sink_format(out, ",%" PRIu64 ",", report->call->index);
            ms_csv_text(&out->pending, report->call->name);
        }
        ms_sink_add(out, "\n");
    }
    return NULL;
}
