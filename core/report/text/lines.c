#include "core/report/text/lines.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/report/text/blocks.h"

enum {
    NAME_COLUMN_LIMIT = 36,
};

void ms_report_color(ms_sink *out, const char *style, const char *text)
{
    if (out->color && *text)
        ms_sink_format(out, "\033[%sm%s\033[0m", style, text);
    else
        ms_sink_add(out, text);
}

void ms_write_block_heading(ms_sink *out, const char *heading)
{
    const char *details = strstr(heading, "  ");
    int length = (int)(details ? (size_t)(details - heading) : strlen(heading));
    ms_sink_format(out, out->color ? "\033[" MS_BOLD "m%.*s\033[0m" : "%.*s", length, heading);
    ms_report_color(out, MS_DIM, heading + length);
    ms_sink_add(out, "\n");
}

/* The two columns before a row. */
static void write_margin(ms_sink *out, const ms_row *row)
{
    ms_report_color(out, MS_YELLOW, row->marks.is_guess ? "?" : "");
    ms_sink_add(out, row->marks.is_guess ? " " : "  ");
}

/* Ends the line, after the row's note if it is given. */
static void end_row(ms_sink *out, const ms_row *row, const char *note)
{
    bool is_fresh = row->marks.is_fresh;
    if (is_fresh || *note)
        ms_sink_format(out, "  (%s%s%s)", is_fresh ? "new" : "", is_fresh && *note ? "; " : "",
                       note);
    ms_sink_add(out, "\n");
}

/* Writes a row that has only a name and a note. A long note breaks between its clauses. */
static void write_remark(ms_sink *out, const ms_row *row)
{
    ms_sink_format(out, "%s%s", row->name, *row->name ? "  " : "");
    size_t column = 2 + strlen(row->name) + (*row->name ? 2 : 0);
    for (const char *clause = row->note; *clause;) {
        const char *next = strstr(clause, "; ");
        size_t length = next ? (size_t)(next - clause) + 1 : strlen(clause);
        bool breaks = out->width && column + 1 + length > out->width;
        if (clause != row->note) {
            ms_sink_add(out, breaks ? "\n    " : " ");
            column = breaks ? 4 : column + 1;
        }
        ms_sink_add_bytes(out, clause, length);
        column += length;
        clause += length + (next != NULL);
    }
    end_row(out, row, "");
}

static void write_row(ms_sink *out, const ms_row *row, int offset_width, int name_width)
{
    write_margin(out, row);
    if (!row->old && !row->size) {
        write_remark(out, row);
        return;
    }
    char position[64];
    snprintf(position, sizeof position, "%c0x%0*" PRIx64 " %5" PRIu64 "  ",
             (int64_t)row->offset < 0 ? '-' : '+', offset_width,
             (int64_t)row->offset < 0 ? -row->offset : row->offset, row->size);
    ms_report_color(out, MS_DIM, position);
    ms_sink_format(out, "%-*s%s", name_width, row->name, name_width || *row->name ? "  " : "");
    if (!row->old) {
        ms_sink_add(out, row->note);
        end_row(out, row, "");
        return;
    }
    ms_report_color(out, MS_RED, row->old);
    ms_sink_add(out, row->marks.is_fresh ? "= " : " -> ");
    ms_report_color(out, MS_GREEN, row->new);
    end_row(out, row, row->note);
}

void ms_write_rows(ms_sink *out, const ms_row *rows, size_t count)
{
    uint64_t offset_width = 2, name_width = 0;
    for (const ms_row *row = rows; row < rows + count; row++) {
        while ((int64_t)row->offset > 0 && offset_width < 16 && row->offset >> (4 * offset_width))
            offset_width++;
        if (row->size && strlen(row->name) <= NAME_COLUMN_LIMIT)
            name_width = ms_max(name_width, strlen(row->name));
    }
    for (const ms_row *row = rows; row < rows + count; row++)
        write_row(out, row, (int)offset_width, (int)name_width);
}
