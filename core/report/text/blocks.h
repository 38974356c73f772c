/* The body of a text report: blocks of aligned rows under headings, cut to fit. */
#pragma once

#include "core/report/fields.h"
#include "core/report/report.h"
#include "core/report/text/noise.h"

#define MS_BOLD "1"
#define MS_DIM "2"
#define MS_RED "31"
#define MS_GREEN "32"
#define MS_YELLOW "33"

/* `text` is already escaped. */
void ms_report_color(ms_sink *out, const char *style, const char *text);

/* What a body left out. */
typedef struct ms_shortfall {
    uint64_t listed_bytes;
    uint64_t groups; /* not mentioned at all */
    bool has_fresh;  /* what new blocks hold was left to their previews */
    ms_marks marks;  /* on the rows that it did show */
    ms_folded_noise noise;
    ms_text unshown; /* a line that names objects with no row; may be empty */
} ms_shortfall;

void ms_shortfall_free(ms_shortfall *shortfall);

ms_error *ms_write_blocks(const ms_report *report, ms_shortfall *out);
/* The body for --raw. */
ms_error *ms_write_runs(const ms_report *report, ms_shortfall *out);

/* "+132 KiB", "heap 0x4000..0x5000 grew": for a group that was added or removed. Escaped. */
void ms_format_one_sided(ms_text *out, const ms_group *group);
