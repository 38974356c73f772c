/* The listeners of a series, one a file. Each function adds one. */
#pragma once

#include "core/session/log.h"
#include "core/session/series.h"

/*
 * Prints each diff as the series' view asks. This creates the view's output file, if it has one.
 * `way_to_all` is for ms_report, and may be null.
 */
ms_error *ms_listen_print(ms_series *series, const char *way_to_all);

/*
 * Prints a line on the console for an interval with a problem, unless it repeats the last one. With
 * `has_reports`, diffs go to the console too and show their own problems, so those get no line.
 */
ms_error *ms_listen_problems(ms_series *series, bool has_reports);

/* Adds each interval to `log`. With `prints_on_stop`, a stop also prints the logged report. */
ms_error *ms_listen_log(ms_series *series, ms_log *log, bool prints_on_stop);

enum {
    MS_TALLY_LINES = 8,
    MS_TALLY_LINE_SIZE = 512,
};

/* The first few distinct ones. */
typedef struct ms_tally_lines {
    char lines[MS_TALLY_LINES][MS_TALLY_LINE_SIZE];
    size_t count;
} ms_tally_lines;

void ms_tally_add(ms_tally_lines *lines, const char *format, ...) MS_PRINTF(2, 3);

/* What came of one run. Other listeners add to its lines. */
typedef struct ms_tally {
    uint64_t begun; /* counted by the source; those that have no outcome yet are under way */
    uint64_t outcomes[MS_OUTCOME_COUNT];
    char first_problem[256];
    uint64_t incomplete; /* not compared in full, whatever their outcome */
    ms_tally_lines first_incomplete;
    ms_tally_lines events;  /* what was looked for, and found */
    ms_tally_lines unseen;  /* work of the program's that the trace could not see */
    ms_tally_lines doubts;  /* other reasons not to call the run clean */
    ms_tally_lines results; /* for the summary: "no new NaN" */
} ms_tally;

/* Counts outcomes in `tally`. */
ms_error *ms_listen_tally(ms_series *series, ms_tally *tally);
uint64_t ms_tally_under_way(const ms_tally *tally);
/* For a listener's `on_end`: notes an event in `tally`, and returns `reason`. */
const char *ms_tally_event(ms_tally *tally, const ms_interval *interval, const char *reason);

/* The events of --stop-on, in the order of their names. */
enum {
    MS_STOP_ON_CHANGE = 1,
    MS_STOP_ON_NAN = 2,
    MS_STOP_ON_INF = 4,
    MS_STOP_ON_CORRUPTION = 8,
};

/* Stops the program on those events and on Ctrl-C, and prints the reason for any stop. */
ms_error *ms_listen_stop(ms_series *series, unsigned events, ms_tally *tally);

/*
 * Checks the heap after each interval, and stops the program if it has new damage. Without
 * `has_reports` the console does not show the diff, so a stop prints its warnings of corruption.
 */
ms_error *ms_listen_corruption(ms_series *series, bool has_reports, ms_tally *tally);

/* Tells of NaNs in device buffers that no launch made, and stops for one that came between two. */
ms_error *ms_listen_copied_nans(ms_series *series, ms_tally *tally);

struct ms_trace;
/* The reason that --against gives for a stop. */
extern const char ms_differs_reason[];
/* Writes each interval to trace->record, afresh for each run. */
ms_error *ms_listen_record(struct ms_trace *trace);
/* Compares each with trace->against, prints those that differ as the view asks, and stops there. */
ms_error *ms_listen_against(struct ms_trace *trace, ms_operation *op);

/* Prints a line of text from the target, if there is any. */
void ms_write_line(ms_sink *out, const char *lead, const ms_text *text);
/* For the listeners: prints "LEADfunction #3 scale: TEXT". */
void ms_interval_write_line(ms_sink *out, const char *lead, const ms_interval *interval,
                            const char *text);
