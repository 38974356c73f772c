#include "core/report/size.h"

#include <inttypes.h>

#include "core/base/csv.h"
#include "core/base/json.h"
#include "core/base/scope.h"
#include "core/base/table.h"

static const char *const column_names[] = {".text", ".data", ".bss"};

static int64_t delta(uint64_t value, uint64_t old)
{
    return (int64_t)(value - old);
}

static bool shows_deltas(const ms_size_report *report)
{
    return report->old_name && !report->hides_deltas;
}

static void add_row(const ms_size_report *report, ms_table *table, const char *label,
                    const uint64_t *sums)
{
    ms_table_add(table, label);
    for (unsigned i = MS_TEXT; i <= MS_BSS; i++)
        if (shows_deltas(report))
            ms_table_add_growth(table, sums[i], ms_old_sums(sums)[i]);
        else
            ms_table_add_figure(table, sums[i]);
}

static void print_total(const ms_size_report *report, const char *label, uint64_t value,
                        uint64_t old)
{
    ms_sink_format(report->out, "%s: %" PRIu64, label, value);
    if (shows_deltas(report))
        ms_sink_format(report->out, "(%+" PRId64 ")", delta(value, old));
    ms_sink_add(report->out, " bytes\n");
}

static void print_part(const ms_size_report *report, const char *label, ms_measure measure)
{
    const uint64_t *sums = report->rollup->root.sums, *old = ms_old_sums(sums);
    if (sums[measure] || (old[measure] && shows_deltas(report)))
        print_total(report, label, sums[measure], old[measure]);
}

static void print_budget(ms_sink *out, const char *label, uint64_t used, uint64_t budget)
{
    if (budget == MS_NO_BUDGET)
        return;
    ms_sink_format(out, "%s budget: %" PRIu64 " bytes, ", label, budget);
    if (used > budget)
        ms_sink_format(out, "EXCEEDED by %" PRIu64 "\n", used - budget);
    else
        ms_sink_format(out, "%" PRIu64 " left (%.0f%% used)\n", budget - used,
                       budget ? 100.0 * (double)used / (double)budget : 0.0);
}

ms_error *ms_size_text(const ms_size_report *report)
{
    ms_sink *out = report->out;
    const uint64_t *sums = report->rollup->root.sums, *old = ms_old_sums(sums);
    MS_AUTO(ms_table_free) ms_table table = {.columns = 1 + MS_COUNT(column_names)};
    ms_table_add(&table, "Module");
    for (unsigned i = MS_TEXT; i <= MS_BSS; i++)
        ms_table_add(&table, column_names[i]);
    MS_EACH (row, report->rows)
        add_row(report, &table, row->label, row->sums);
    add_row(report, &table, "Subtotals", sums);
    MS_TRY(ms_table_print(&table, out));

    print_total(report, "Total Static RAM memory (data + bss)", ms_ram_size(sums),
                ms_ram_size(old));
    print_total(report, "Total Flash memory (text + data)", ms_flash_size(sums),
                ms_flash_size(old));
    print_part(report, "Left out of RAM, because overlays share it", MS_OVERLAID);
    print_part(report, "Left out of flash, because it is NOLOAD text", MS_UNLOADED);
    print_part(report, "Text that is copied to RAM, on top of static RAM", MS_COPIED);
    print_budget(out, "RAM", ms_ram_size(sums), report->ram_budget);
    print_budget(out, "Flash", ms_flash_size(sums), report->flash_budget);
    if (report->unchanged_rows)
        ms_sink_format(out, "Not shown: %zu unchanged row%s\n", report->unchanged_rows,
                       ms_plural(report->unchanged_rows));
    for (size_t i = 0; i < report->note_count; i++)
        ms_sink_format(out, "Note: %s\n", report->notes[i]);
    return NULL;
}

ms_error *ms_size_csv(const ms_size_report *report)
{
    ms_sink *out = report->out;
    ms_sink_add(out, "module,.text,.data,.bss");
    ms_sink_add(out, report->hides_deltas ? "\n" : ",.text-delta,.data-delta,.bss-delta\n");
    MS_EACH (row, report->rows) {
        ms_csv_text(&out->pending, row->label);
        for (unsigned i = MS_TEXT; i <= MS_BSS; i++)
            ms_sink_format(out, ",%" PRIu64, row->sums[i]);
        for (unsigned i = MS_TEXT; i <= MS_BSS && !report->hides_deltas; i++)
            ms_sink_format(out, ",%" PRId64, delta(row->sums[i], ms_old_sums(row->sums)[i]));
        ms_sink_add(out, "\n");
    }
    return NULL;
}

static void write_figure(const ms_size_report *report, ms_json *json, const char *key,
                         const char *delta_key, uint64_t value, uint64_t old)
{
    ms_json_unsigned(json, key, value);
    if (!report->hides_deltas)
        ms_json_signed(json, delta_key, delta(value, old));
}

static void write_module(const ms_size_report *report, ms_json *json, const ms_rollup_row *row)
{
    static const char *const delta_keys[] = {".text-delta", ".data-delta", ".bss-delta"};
    ms_json_begin_object(json, NULL);
    ms_json_string(json, "module", row->label);
    ms_json_begin_object(json, "size");
    for (unsigned i = MS_TEXT; i <= MS_BSS; i++)
        write_figure(report, json, column_names[i], delta_keys[i], row->sums[i],
                     ms_old_sums(row->sums)[i]);
    ms_json_end(json);
    ms_json_end(json);
}

static void write_summary(const ms_size_report *report, ms_json *json)
{
    const uint64_t *sums = report->rollup->root.sums, *old = ms_old_sums(sums);
    unsigned depth = json->depth;
    ms_json_begin_object(json, NULL);
    ms_json_begin_object(json, "summary");
    write_figure(report, json, "static_ram", "static_ram_delta", ms_ram_size(sums),
                 ms_ram_size(old));
    write_figure(report, json, "total_flash", "total_flash_delta", ms_flash_size(sums),
                 ms_flash_size(old));
    ms_json_unsigned(json, "overlaid_ram", sums[MS_OVERLAID]);
    ms_json_unsigned(json, "unloaded_text", sums[MS_UNLOADED]);
    ms_json_unsigned(json, "copied_text", sums[MS_COPIED]);
    ms_json_bool(json, "compared", report->old_name != NULL);
    ms_json_begin_array(json, "notes");
    for (size_t i = 0; i < report->note_count; i++)
        ms_json_string(json, NULL, report->notes[i]);
    ms_json_end_to(json, depth);
}

ms_error *ms_size_json(const ms_size_report *report)
{
    ms_json json = {report->out, MS_JSON_LINES};
    ms_json_begin_array(&json, NULL);
    MS_EACH (row, report->rows) {
        ms_json_break(&json);
        write_module(report, &json, row);
    }
    ms_json_break(&json);
    write_summary(report, &json);
    ms_sink_add(report->out, "\n");
    ms_json_end(&json);
    ms_sink_add(report->out, "\n");
    return NULL;
}

static void add_excess(ms_text *out, const char *label, uint64_t used, uint64_t budget)
{
    if (used > budget)
        ms_text_format(out, "%s%s is %" PRIu64 " byte%s over its budget of %" PRIu64,
                       out->length ? ", and " : "", label, used - budget, ms_plural(used - budget),
                       budget);
}

ms_error *ms_size_verdict(const ms_size_report *report)
{
    const uint64_t *sums = report->rollup->root.sums;
    MS_AUTO(ms_text_free) ms_text excess = {0};
    add_excess(&excess, "flash", ms_flash_size(sums), report->flash_budget);
    add_excess(&excess, "static RAM", ms_ram_size(sums), report->ram_budget);
    MS_TRY(ms_text_check(&excess));
    return excess.length ? ms_fail_as(MS_ERROR_DIFFERENT, "%s", excess.data) : NULL;
}
