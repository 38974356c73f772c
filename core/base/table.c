#include "core/base/table.h"

#include <inttypes.h>
#include <string.h>

#include "core/base/number.h"

enum {
    NARROWEST_NAME = 32,
    WIDEST_PADDING = 100, /* one very long name does not push every figure off the page */
};

static bool starts_character(char byte)
{
    return (byte & 0xc0) != 0x80;
}

static void end_cell(ms_table *table, size_t start, int trend)
{
    ms_cell cell = {start, 0, trend};
    for (size_t at = start; at < table->text.length; at++)
        cell.width += starts_character(table->text.data[at]);
    ms_text_add_bytes(&table->text, "", 1);
    table->text.failed |= MS_APPEND(&table->cells, cell) != NULL;
}

void ms_table_add(ms_table *table, const char *name)
{
    size_t start = table->text.length;
    ms_text_add_name(&table->text, name);
    end_cell(table, start, 0);
}

void ms_table_add_figure(ms_table *table, uint64_t value)
{
    size_t start = table->text.length;
    ms_text_format(&table->text, "%" PRIu64, value);
    end_cell(table, start, 0);
}

void ms_table_add_growth(ms_table *table, uint64_t value, uint64_t old)
{
    size_t start = table->text.length;
    ms_text_format(&table->text, "%" PRIu64 "(%+" PRId64 ")", value, (int64_t)(value - old));
    end_cell(table, start, MS_ORDER(value, old));
}

static void measure(const ms_table *table, unsigned screen, size_t *widths)
{
    for (size_t i = 0; i < table->cells.count; i++)
        widths[i % table->columns] =
            ms_max(widths[i % table->columns], table->cells.items[i].width);
    size_t figures = strlen("|  |");
    for (unsigned column = 1; column < table->columns; column++)
        figures += widths[column] + strlen("  |");
    size_t room = screen ? ms_max(screen, figures + NARROWEST_NAME) - figures : WIDEST_PADDING;
    widths[0] = ms_min(widths[0], room);
}

static const char *skip_characters(const char *text, size_t count)
{
    for (; count; count--)
        do
            text++;
        while (!starts_character(*text));
    return text;
}

static void print_name(ms_sink *out, const char *name, size_t width, size_t room)
{
    if (width <= room || !out->width) {
        ms_sink_format(out, "| %s%*s |", name, (int)(room - ms_min(room, width)), "");
        return;
    }
    size_t kept = room - strlen("...");
    if (strpbrk(name, "/:"))
        ms_sink_format(out, "| ...%s |", skip_characters(name, width - kept));
    else
        ms_sink_format(out, "| %.*s... |", (int)(skip_characters(name, kept) - name), name);
}

static void print_figure(ms_sink *out, const char *figure, const ms_cell *cell, size_t room)
{
    bool colored = out->color && cell->trend;
    const char *color = cell->trend > 0 ? "\033[31m" : "\033[36m";
    ms_sink_format(out, " %*s%s%s%s |", (int)(room - cell->width), "", colored ? color : "", figure,
                   colored ? "\033[0m" : "");
}

static void print_rule(ms_sink *out, const size_t *widths, unsigned columns)
{
    for (unsigned column = 0; column < columns; column++) {
        ms_sink_add(out, "|");
        for (size_t i = 0; i < widths[column] + 2; i++)
            ms_sink_add(out, "-");
    }
    ms_sink_add(out, "|\n");
}

ms_error *ms_table_print(const ms_table *table, ms_sink *out)
{
    MS_TRY(ms_text_check(&table->text));
    size_t widths[MS_TABLE_COLUMN_LIMIT] = {0};
    measure(table, out->width, widths);
    for (size_t i = 0; i < table->cells.count; i++) {
        const ms_cell *cell = &table->cells.items[i];
        size_t column = i % table->columns;
        if (column)
            print_figure(out, table->text.data + cell->start, cell, widths[column]);
        else
            print_name(out, table->text.data + cell->start, cell->width, widths[0]);
        if (column + 1 == table->columns)
            ms_sink_add(out, "\n");
        if (i + 1 == table->columns)
            print_rule(out, widths, table->columns);
    }
    return NULL;
}

void ms_table_free(ms_table *table)
{
    ms_array_free(&table->cells);
    ms_text_free(&table->text);
}
