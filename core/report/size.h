/* The footprint of a build, and its growth since another, in each format. All is borrowed. */
#pragma once

#include "core/footprint/growth.h"

#define MS_NO_BUDGET UINT64_MAX

typedef struct ms_size_report {
    ms_sink *out;
    const ms_rollup *rollup; /* from ms_growth_roll_up */
    const ms_rollup_rows *rows;
    size_t unchanged_rows; /* left out of `rows` */
    const char *old_name;  /* null if there is nothing to compare with */
    const char *new_name;
    bool hides_deltas;
    uint64_t flash_budget, ram_budget;
    const char *const *notes;
    size_t note_count;
} ms_size_report;

typedef ms_error *ms_size_reporter(const ms_size_report *report);

ms_size_reporter ms_size_text, ms_size_csv, ms_size_json, ms_size_html;

/* MS_ERROR_DIFFERENT if a budget is exceeded. */
ms_error *ms_size_verdict(const ms_size_report *report);
