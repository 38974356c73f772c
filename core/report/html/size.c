/* The page for a footprint: flame graphs of ROM and RAM, and the table. */
#include <inttypes.h>

#include "core/report/html/page.h"
#include "core/report/size.h"

enum {
    ROW_LIMIT = 2000,
};

static uint64_t old_flash_size(const uint64_t *sums)
{
    return ms_flash_size(ms_old_sums(sums));
}

static uint64_t old_ram_size(const uint64_t *sums)
{
    return ms_ram_size(ms_old_sums(sums));
}

static void add_row(ms_sink *out, const char *label, const uint64_t *sums)
{
    ms_sink_add(out, "[");
    ms_page_add_name(out, label);
    for (unsigned i = MS_TEXT; i <= MS_BSS; i++)
        ms_sink_format(out, ",%" PRIu64 ",%" PRIu64, sums[i], ms_old_sums(sums)[i]);
    ms_sink_add(out, "]");
}

static void add_memory(const ms_size_report *report, const char *name, const ms_flame *flame,
                       uint64_t budget)
{
    ms_sink_add(report->out, "{\"tree\":");
    ms_page_add_flame(report->out, name, &report->rollup->root, flame);
    if (budget != MS_NO_BUDGET)
        ms_sink_format(report->out, ",\"budget\":%" PRIu64, budget);
    ms_sink_add(report->out, "}");
}

ms_error *ms_size_html(const ms_size_report *report)
{
    ms_sink *out = report->out;
    ms_page_begin(out);
    ms_page_open_document(out, "size");
    ms_page_add_member(out, "old", report->hides_deltas ? NULL : report->old_name);
    ms_page_add_member(out, "new", report->new_name);
    ms_sink_add(out, ",\"memories\":[");
    add_memory(report, "ROM", &(ms_flame){ms_flash_size, old_flash_size, true},
               report->flash_budget);
    ms_sink_add(out, ",");
    add_memory(report, "RAM", &(ms_flame){ms_ram_size, old_ram_size, true}, report->ram_budget);

    size_t listed = ms_min(report->rows->count, ROW_LIMIT);
    ms_sink_add(out, "],\"rows\":[");
    for (size_t i = 0; i < listed; i++) {
        ms_sink_add(out, i ? "," : "");
        add_row(out, report->rows->items[i].label, report->rows->items[i].sums);
    }
    ms_sink_format(out, "],\"omitted\":%zu,\"subtotals\":", report->rows->count - listed);
    add_row(out, "Subtotals", report->rollup->root.sums);
    ms_sink_add(out, ",\"notes\":[");
    for (size_t i = 0; i < report->note_count; i++) {
        ms_sink_add(out, i ? "," : "");
        ms_page_add_name(out, report->notes[i]);
    }
    ms_sink_add(out, "]");
    ms_page_close_document(out);
    return NULL;
}
