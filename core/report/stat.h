/* A diff as a table by module, in each format. The figures come from core/diff/stat.h. */
#pragma once

#include "core/diff/stat.h"
#include "core/report/report.h"

ms_reporter ms_report_stat_text, ms_report_stat_json, ms_report_stat_csv;

/* By ms_stat_column, from MS_STAT_TEXT on. */
extern const char *const ms_stat_headings[MS_STAT_COLUMNS];
