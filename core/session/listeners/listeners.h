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

/* The events of --stop-on. */
enum {
    MS_STOP_ON_CHANGE = 1,
    MS_STOP_ON_NAN = 2,
};

/* Stops the program on those events and on Ctrl-C, and prints the reason for any stop. */
ms_error *ms_listen_stop(ms_series *series, unsigned events);

typedef struct ms_tally {
    uint64_t begun; /* counted by the source; those that have no outcome yet are under way */
    uint64_t outcomes[MS_OUTCOME_COUNT];
    char first_problem[256];
} ms_tally;

/* Counts outcomes in `tally`. */
ms_error *ms_listen_tally(ms_series *series, ms_tally *tally);
uint64_t ms_tally_under_way(const ms_tally *tally);

/* For the listeners: prints "LEADfunction #3 scale: TEXT". */
void ms_interval_write_line(ms_sink *out, const char *lead, const ms_interval *interval,
                            const char *text);
