/* Writes the headings and rows of a text report. */
#pragma once

#include "core/base/sink.h"
#include "core/report/text/rows.h"

/* Two spaces divide the title from its details. It is already escaped. */
void ms_write_block_heading(ms_sink *out, const char *heading);
/* With their columns aligned. */
void ms_write_rows(ms_sink *out, const ms_row *rows, size_t count);
