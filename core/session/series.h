/*
 * A series: diffs of the same memory, one for each step, function call or kernel launch.
 *
 * A source (steps.c, trace_function.c, trace_kernels.c) takes the snapshots around an interval,
 * compares them, and hands the interval to ms_series_finish. All that becomes of it is done by
 * listeners, which do not know the source or each other: see listeners/listeners.h.
 */
#pragma once

#include "core/file/recording.h"
#include "core/session/comparison.h"

typedef enum {
    MS_OUTCOME_SAME,      /* all was compared, and nothing changed but what is hidden */
    MS_OUTCOME_DIFFERENT, /* it made a change that is not hidden */
    MS_OUTCOME_ABANDONED, /* left by longjmp, an exception, exit or a crash */
    MS_OUTCOME_FAILED,    /* not compared, or not in full */
    MS_OUTCOME_COUNT,
} ms_outcome;

/* One step, call or launch. Start from `{0}`. */
typedef struct ms_interval {
    /* From the source. The strings are borrowed. */
    ms_traced_call id;
    uint64_t process_id;
    ms_comparison comparison;
    ms_error *error;       /* owned: why there is no diff, or how a listener failed on it */
    const char *abandoned; /* how it was left; null if it returned */
    bool is_fault;         /* the device faulted */
    /* Null, or lets the program run on, for an interval whose snapshots no longer read from it. */
    void (*release)(void *context);
    void *context;

    /* From ms_series_finish. */
    ms_diff *diff;             /* the comparison's; null if there is an error */
    uint64_t nans, infinities; /* new ones; counted only if a listener needs them */
    /* Also from ms_series_finish, but only after `on_diff`. */
    ms_outcome outcome;
    bool has_changed;      /* may be true whatever the outcome */
    ms_text problem;       /* empty unless it was abandoned or failed */
    ms_call_record record; /* only if a listener needs it; it borrows `id` */
} ms_interval;

void ms_interval_free(ms_interval *interval);
/* Whether it has no diff, or one that leaves something out. `why` gets the reason. */
bool ms_interval_is_incomplete(const ms_interval *interval, ms_text *why);

/*
 * An interval goes to the listeners in rounds, each in the order in which they were added.
 * Any function may be null. The interval is borrowed for the length of the call, and the process
 * stays stopped. The snapshots of a call or a launch may still read from the process, so a listener
 * that wants their bytes must copy them then.
 */
typedef struct ms_listener {
    bool needs_nans, needs_record;
    /* Only if there is a diff. A failure ends this round, and becomes the interval's error. */
    ms_error *(*on_diff)(void *state, ms_operation *op, const ms_interval *interval);
    /*
     * Always. Returns why the program should stop, or null. `op` is null if the interval ended with
     * its process or its trace, and then there is nowhere to print.
     */
    const char *(*on_end)(void *state, ms_operation *op, const ms_interval *interval);
    /*
     * Only if the interval has `release`: work that cannot stop the program, nor print. Unless it
     * is to stop, the program may be running by now.
     */
    void (*on_release)(void *state, ms_operation *op, const ms_interval *interval);
    /* If there is a reason to stop, and an `op`. All get the first reason that was given. */
    void (*on_stop)(void *state, ms_operation *op, const ms_interval *interval, const char *reason);
    /* Only for a trace: its program is about to exit, or it is being ended at a stop. */
    void (*on_close)(void *state, ms_operation *op, bool is_exit);
    void (*destroy)(void *state);
} ms_listener;

typedef struct ms_subscription {
    const ms_listener *listener;
    void *state;
} ms_subscription;

typedef struct ms_series {
    ms_what what;
    ms_view view;
    ms_arena arena; /* for the WHAT's strings and the listeners' states */
    MS_ARRAY(ms_subscription) subscriptions;

    const ms_snapshot *last;   /* retained, or null; the next snapshot shares its pages */
    ms_address_map *last_map;  /* null until `last` has been the new side of a diff */
    uint64_t swallowed_errors; /* the session's count when that map was made */
} ms_series;

/* The caller fills in `what` and `view`. */
ms_error *ms_series_create(ms_series **out);
void ms_series_free(ms_series *series);
MS_DEFINE_DROP(ms_series, ms_series_free)

/* If this succeeds, the series destroys `state` when it is freed. */
ms_error *ms_series_listen(ms_series *series, const ms_listener *listener, void *state);
/* The same with a zeroed state of `size` bytes, which the series owns. */
ms_error *ms_series_listen_new(ms_series *series, const ms_listener *listener, size_t size,
                               void **state);

/* `snapshot` may be null. */
void ms_series_set_last(ms_series *series, const ms_snapshot *snapshot);
/*
 * For an interval that begins where the one before it ended: compares `last` with `present`. Even
 * if that fails, `present` becomes `last`. Its address map is kept for the next diff.
 */
ms_error *ms_series_advance(ms_series *series, ms_operation *op, ms_interval *interval,
                            const ms_snapshot *present);

/*
 * Hands the listeners an interval that has a diff or an error. Returns whether the program should
 * stop. `op` may be null only if there is no diff.
 */
bool ms_series_finish(ms_series *series, ms_operation *op, ms_interval *interval);
void ms_series_close(ms_series *series, ms_operation *op, bool is_exit);
