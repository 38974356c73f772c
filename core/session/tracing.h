/*
 * The traces of one target, and what becomes of each traced call: its report, its line in the log,
 * and perhaps a stop. trace_function.c and trace_kernels.c supply the calls.
 */
#pragma once

#include <regex.h>

#include "core/base/file.h"
#include "core/device/hooks.h"
#include "core/session/comparison.h"
#include "core/session/log.h"

/* In the present run. A call that is in none of the last four is still under way. */
typedef struct ms_trace_tally {
    uint64_t calls;     /* that began, and were not skipped */
    uint64_t same;      /* returned, and all was compared and found unchanged */
    uint64_t differing; /* returned, with a change that is not hidden */
    uint64_t abandoned; /* left by longjmp, an exception, exit or a crash */
    uint64_t failed;    /* inlined, or not compared in full */
    char first_problem[256];
} ms_trace_tally;

/* Takes the place of printing. `diff` is null if there is none; `problem` if there is none. */
typedef ms_error *ms_trace_observer(void *context, ms_operation *op, const ms_traced_call *traced,
                                    ms_diff *diff, const char *problem);

typedef struct ms_trace {
    const char *function; /* null for kernels */
    ms_what what;
    ms_view view;
    regex_t pattern;
    bool has_pattern, stops_on_change, stops_on_nan, is_quiet;
    uint64_t skip, last; /* calls with an index above `skip`, up to `last`, are traced */
    ms_trace_observer *observer;
    void *observer_context;

    ms_session *session;
    ms_front_end front_end;
    struct ms_traces *traces;
    ms_arena arena;
    ms_file *file;
    bool is_pending; /* no module had the function when it began */
    bool has_written, has_warned, has_ended;
    bool is_replaced; /* by another of the same thing, which takes over its hooks */
    uint64_t process_id, matched;
    ms_trace_tally tally;
    ms_text last_problem;

    /* What supplies the calls. `target` is null when the debugger is gone. */
    void *source;
    void (*review)(void *source, ms_target *target); /* may be null */
    void (*destroy)(void *source, ms_target *target);
} ms_trace;

typedef struct ms_traces {
    MS_ARRAY(ms_trace *) all;
    ms_log log;
    ms_hooks *hooks; /* null until kernels are traced */
} ms_traces;

/* A trace that has not started. A null `function` means kernels. */
ms_error *ms_trace_create(const char *function, ms_trace **out);
/* For one that has not started. */
void ms_trace_free(ms_trace *trace);
MS_DEFINE_DROP(ms_trace, ms_trace_free)
/* Only names that match this extended regular expression are traced. */
ms_error *ms_trace_set_pattern(ms_trace *trace, const char *pattern);

/* Brought up to date with a process that has died meanwhile. */
ms_error *ms_traces_of(ms_operation *op, ms_traces **out);
/* A null `function` means kernels. The result is null if there is no such trace. */
ms_trace *ms_traces_find(const ms_traces *traces, const char *function);
ms_error *ms_trace_require_traceable(const ms_target *target);
/*
 * Starts it on a traceable target, in place of any trace of the same thing. The target's traces
 * then own it. If that fails, it is freed.
 */
ms_error *ms_trace_start(ms_operation *op, ms_trace *trace);
void ms_trace_remove(ms_operation *op, ms_trace *trace);

/* For the sources. */
ms_error *ms_trace_function(ms_operation *op, ms_trace *trace);
ms_error *ms_trace_kernels(ms_operation *op, ms_trace *trace);

/* Start `op` from `{0}`, and end it whatever happens. Counting starts afresh in each run. */
ms_error *ms_trace_enter(ms_trace *trace, const ms_hit *hit, ms_operation *op);
bool ms_trace_matches(const ms_trace *trace, const char *name);

typedef struct ms_trace_result {
    ms_traced_call traced;
    ms_diff *diff;         /* null if nothing was compared */
    ms_error *error;       /* taken over */
    const char *abandoned; /* how it was left, unless it returned */
    bool is_fault;
} ms_trace_result;

/* True if the program should stop. `op` is null outside callbacks, and then it only logs. */
bool ms_trace_finish_call(ms_trace *trace, ms_operation *op, ms_trace_result result);
