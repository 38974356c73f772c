/* What the default view says in one line: a frame that was entered since, and unnamed slots. */
#pragma once

#include "core/report/report.h"

/* Consecutive groups of the diff. */
typedef struct ms_fold {
    const ms_group *first, *end;
    uint64_t bytes; /* changed and not filtered */
} ms_fold;

/* The groups that share a line with `first`. There are none if it is not to be folded. */
ms_fold ms_fold_from(const ms_report *report, const ms_group *first);

/* These are escaped. Two spaces divide a heading's title from its details. */
void ms_format_entered_heading(ms_text *out, const ms_report *report);
/* "#0 handle", and "n = 3, name = "al", ...". */
ms_error *ms_format_entered_frame(const ms_report *report, ms_fold fold, ms_text *name,
                                  ms_text *values);
void ms_format_slots_heading(ms_text *out, const ms_report *report, ms_fold fold);
