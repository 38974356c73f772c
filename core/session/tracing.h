/*
 * The traces of one target. A trace is a series whose intervals are the calls of a function, or
 * kernel launches.
 */
#pragma once

#include <regex.h>

#include "core/device/hooks.h"
#include "core/session/listeners/listeners.h"

/* The snapshot that holds what a call or a launch began with, after a stop. */
#define MS_INPUTS_NAME "_prev"

typedef struct ms_trace {
    /* What the user asked for. Set it between ms_trace_create and ms_trace_start. */
    const char *function; /* null for kernels */
    ms_series *series;    /* its `what` and `view` */
    regex_t pattern;
    bool has_pattern;
    uint64_t skip, last; /* calls with an index above `skip`, up to `last`, are traced */
    unsigned stop_on;    /* MS_STOP_ON_* */
    bool is_quiet;       /* no reports on the console, except at a stop */
    bool is_silent;      /* no reports and no problems: the caller adds a listener of its own */
    bool notes_frees;    /* see core/alloc/frees.h */
    const char *pattern_text;     /* as it was typed, or null */
    const char *record, *against; /* paths, before ms_expand_run_path; or null */
    /* If set, it gets what the console would, only from callbacks, and no summary at the exit. */
    ms_sink *console;

    ms_session *session;
    ms_front_end front_end;
    struct ms_traces *traces;
    bool is_pending;  /* no module had the function when it began */
    bool has_ended;   /* it has reached `last`, or failed */
    bool is_replaced; /* by another of the same thing, which takes over its hooks */
    uint64_t process_id, pid;
    uint64_t matched;      /* calls in that process, skipped ones included */
    ms_tally tally;        /* for that process */
    bool has_exited;       /* that process has been seen to */
    char open_launch[160]; /* "kernel #5 f", if it is under way or the program died in it */
    ms_breakpoint at_exit;

    /* What supplies the calls. `target` is null when the debugger is gone. */
    void *source;
    void (*review)(void *source, ms_target *target); /* notices that the process has died */
    void (*on_exit)(void *source, ms_operation *op); /* before the listeners'; may be null */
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

/* What a recording says of it. The WHAT goes into the series' arena. */
ms_error *ms_trace_describe(const ms_trace *trace, ms_recorded_trace *out);
/* Whether the pattern, if there is one, matches this name. */
bool ms_trace_matches(const ms_trace *trace, const char *name);
/* The same for any of a kernel's names. */
bool ms_trace_matches_kernel(const ms_trace *trace, const char *linkage_name);

/*
 * Sums the latest run up in one line, unescaped. The error is MS_ERROR_DIFFERENT if it met an event
 * or a difference, and any other if the run is not known to be clean.
 */
ms_error *ms_trace_conclude(ms_trace *trace, ms_text *summary);

/*
 * Appends `path` with %p as the pid of the process, %r as its MPI rank and %% as %. The rank is in
 * the environment: that of the process if it is local, and otherwise ours.
 */
ms_error *ms_expand_run_path(const char *path, uint64_t pid, ms_text *out);
