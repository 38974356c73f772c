/*
 * A recording of a good run, and the search for the first call at which another run leaves it. That
 * run is fed in a call at a time, from a trace or from a second recording.
 */
#pragma once

#include "core/device/sightings.h"
#include "core/file/recording.h"
#include "core/session/comparison.h"

/* What came of comparing one call. Start from `{0}`. */
typedef struct ms_call_finding {
    ms_divergence divergence; /* of kind MS_DIVERGENCE_NONE if the call is the same */
    ms_traced_call id;        /* may borrow from the call that was fed in */
    ms_call_record good;
    ms_comparison comparison; /* has a diff if there is a divergence, from the good result */
    ms_arena arena;
} ms_call_finding;

void ms_call_finding_free(ms_call_finding *finding);
/* For view->format. */
ms_report ms_finding_report(const ms_call_finding *finding, const ms_view *view, ms_sink *out);

/* What is known of the two runs so far. */
typedef struct ms_reference_progress {
    size_t place;             /* of the recording's next call */
    uint64_t matched;         /* of the calls before that, by `filter` */
    uint64_t same, tolerated; /* calls; the second are among the first */
    uint64_t compared;        /* bytes of results */
    uint64_t incomplete;      /* calls that were not compared in full */
    uint64_t first_inexact;   /* the first call whose results differed at all, or 0 */
    bool has_parted;          /* no later call has a counterpart */
    char doubt[512];          /* the first reason not to call the runs the same */
    /* Of device buffers. */
    ms_sightings sightings;
    MS_ARRAY(uint32_t) partners[2]; /* by a good or a bad allocation, the other run's; or 0 */
    bool is_reordered;              /* the runs were seen to allocate in different orders */
    /* Of host memory: the last call, and whether all that was compared was the same after it. */
    uint64_t last_index;
    bool was_same;
} ms_reference_progress;

typedef bool ms_call_filter(const void *context, const ms_traced_call *call);

/* Fill in the first part, and start the rest from 0. */
typedef struct ms_reference {
    const ms_recording *good;
    const char *good_name, *bad_name;
    const ms_view *view;
    ms_recorded_trace bad;
    /* Stands for the bad run's pattern, where the recording has none. May be null. */
    ms_call_filter *filter;
    const void *context;

    ms_reference_progress progress;
} ms_reference;

/* Fails if the two traces are not of the same thing. */
ms_error *ms_reference_check(const ms_reference *reference);
/* Forgets the bad run. */
void ms_reference_rewind(ms_reference *reference);

/* `ignored` is what the view's --ignore meant in the bad run; if null, it is resolved here. */
ms_error *ms_reference_compare(ms_reference *reference, ms_operation *op, const ms_call_record *bad,
                               const ms_selection *ignored, ms_call_finding *out);
/* After the bad run's last call. The good one may have more. */
ms_error *ms_reference_end(ms_reference *reference, ms_operation *op, ms_run_ending ending,
                           ms_call_finding *out);
/* If no call differed: "the same results as good.msnap", and how closely. */
void ms_reference_format_result(ms_text *out, const ms_reference *reference);
/* Makes a finding that says so. */
ms_error *ms_reference_sum_up(const ms_reference *reference, ms_operation *op,
                              ms_call_finding *out);
