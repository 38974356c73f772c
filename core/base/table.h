/*
 * A table of text in Markdown's layout, as Mbed's memap prints it: a name on the left and figures
 * to its right. Start from `{.columns = N}`, add the cells in reading order, headings first.
 */
#pragma once

#include "core/base/array.h"
#include "core/base/sink.h"

enum {
    MS_TABLE_COLUMN_LIMIT = 12,
};

typedef struct ms_cell {
    size_t start, width; /* its offset in the table's text, and its screen columns */
    int trend;           /* above 0 for growth, below for shrinkage */
} ms_cell;

typedef struct ms_table {
    unsigned columns;
    MS_ARRAY(ms_cell) cells;
    ms_text text;
} ms_table;

/* Running out of memory is remembered until the table is printed. */
void ms_table_add(ms_table *table, const char *name);
void ms_table_add_figure(ms_table *table, uint64_t value);
/* As "120(+8)". */
void ms_table_add_growth(ms_table *table, uint64_t value, uint64_t old);

/* If the sink is too narrow, a path loses its start and any other name its end. */
ms_error *ms_table_print(const ms_table *table, ms_sink *out);
void ms_table_free(ms_table *table);
