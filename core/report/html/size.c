/* The page for a footprint: flame graphs of ROM and RAM, and the table. */
#include "core/report/size.h"
#include "core/report/html/page.h"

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

static void add_row(ms_json *json, const char *key, const char *label, const uint64_t *sums)
{
    ms_json_begin_array(json, key);
    ms_page_add_name(json, NULL, label);
    for (unsigned i = MS_TEXT; i <= MS_BSS; i++) {
        ms_json_unsigned(json, NULL, sums[i]);
        ms_json_unsigned(json, NULL, ms_old_sums(sums)[i]);
    }
    ms_json_end(json);
}

static void add_memory(ms_json *json, const ms_rollup_node *root, const char *name,
                       const ms_flame *flame, uint64_t budget)
{
    ms_json_begin_object(json, NULL);
    ms_page_add_flame(json, name, root, flame);
    if (budget != MS_NO_BUDGET)
        ms_json_unsigned(json, "budget", budget);
    ms_json_end(json);
}

ms_error *ms_size_html(const ms_size_report *report)
{
    const ms_rollup_node *root = &report->rollup->root;
    ms_page_begin(report->out);
    ms_json json = ms_page_open_document(report->out, "size");
    ms_page_add_name(&json, "old", report->hides_deltas ? NULL : report->old_name);
    ms_page_add_name(&json, "new", report->new_name);
    ms_json_begin_array(&json, "memories");
    add_memory(&json, root, "ROM", &(ms_flame){ms_flash_size, old_flash_size, true},
               report->flash_budget);
    add_memory(&json, root, "RAM", &(ms_flame){ms_ram_size, old_ram_size, true},
               report->ram_budget);
    ms_json_end(&json);

    size_t listed = ms_min(report->rows->count, ROW_LIMIT);
    ms_json_begin_array(&json, "rows");
    for (size_t i = 0; i < listed; i++)
        add_row(&json, NULL, report->rows->items[i].label, report->rows->items[i].sums);
    ms_json_end(&json);
    ms_json_unsigned(&json, "omitted", report->rows->count - listed);
    add_row(&json, "subtotals", "Subtotals", root->sums);
    ms_json_begin_array(&json, "notes");
    for (size_t i = 0; i < report->note_count; i++)
        ms_page_add_name(&json, NULL, report->notes[i]);
    ms_json_end(&json);
    ms_page_close_document(&json);
    return NULL;
}
