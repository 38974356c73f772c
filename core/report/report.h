/* A diff in each format. Output streams, so its size costs no memory. */
#pragma once

#include "core/base/json.h"
#include "core/diff/changes.h"
#include "core/report/divergence.h"
#include "core/snapshot/call.h"

#define MS_NO_LIMIT UINT64_MAX

typedef struct ms_report {
    ms_diff *diff;
    ms_sink *out;
    uint64_t limit;             /* of changes listed */
    unsigned line_budget;       /* if not 0, text shares this many lines fairly among the groups */
    unsigned depth;             /* of --stat and --html; 0 for the default */
    const ms_traced_call *call; /* may be null */
    const ms_divergence *divergence; /* null unless two runs were compared */
    struct ms_page_memo *page;       /* what an HTML trace remembers between calls; may be null */
    bool *has_explained_guess;       /* a series explains that mark once; may be null */
    const char *way_to_all;          /* how to see what text leaves out; null for -A */
    const char *verdict; /* what the headline says after its colon; null for the bytes changed */
    bool continues;      /* it follows another in the same output, so CSV needs no header */
    bool has_marks;      /* CSV gets the columns `guess` and `fresh` */
} ms_report;

/* After Ctrl-C, JSON is closed properly with `complete` false, and the error is still returned. */
typedef ms_error *ms_reporter(const ms_report *report);

ms_reporter ms_report_text, ms_report_json, ms_report_csv, ms_report_replay;

/* Parts of the text and JSON reports, for other views of a diff. */
void ms_write_heading(const ms_report *report);
/* A line each for what was unreadable or not captured. */
void ms_format_gaps(ms_text *out, const ms_diff *diff);
/* A JSON document in which `body` writes its own members in place of the changes and arrays. */
typedef ms_error *ms_json_body(const ms_report *report, ms_json *json);
ms_error *ms_write_json(const ms_report *report, ms_json_body *body);
