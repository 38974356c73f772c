/*
 * Taking a snapshot of a stopped process, in three steps:
 *
 *     ms_capture_begin    mappings, modules, threads, and the selected thread's frames
 *     ms_select           the user's words, against ms_capture_scope
 *     ms_capture_host     the bytes, and the frames of the threads whose stacks they touch
 *
 * Nothing here writes to the process or runs code in it.
 */
#pragma once

#include "core/base/work.h"
#include "core/capture/callers.h"
#include "core/capture/module_file.h"
#include "core/select/selection.h"

/* What is worth remembering about a process between captures. Start from `{0}`. */
typedef struct ms_process_memo {
    uint64_t target_process_id; /* the process that the rest is about */
    uint64_t image;             /* tells one program from the next across exec */
    uint64_t canary;            /* likewise; 0 until it is known */
    uint64_t process_id;        /* for ms_snapshot.process_id */
    ms_ranges debugger_pages;
    uint64_t mappings_hash; /* when the debugger was last asked for its pages */
    bool has_agreed;        /* a direct read has matched the debugger's */
    ms_callers callers;
    ms_module_memo modules;
} ms_process_memo;
void ms_process_memo_free(ms_process_memo *memo);

typedef struct ms_capture_setup {
    ms_target *target;
    ms_module_set *module_set;
    ms_store *store;
    ms_process_memo *memo;
    ms_work *work;
    bool debugger_reader; /* never read directly */
    const ms_ranges *never_read;
    bool is_step; /* one of a quick series, which may share the callers that it unwinds */
} ms_capture_setup;

typedef struct ms_capture {
    ms_capture_setup setup;
    ms_snapshot *snapshot; /* retain it to keep it */
    ms_space *reader;      /* the fastest correct one; it honours never_read */
    ms_space *careful;     /* the debugger's, for code; it honours never_read too */
    ms_ranges devices;     /* may be registers: read only if named, and never by `reader` */
    ms_ranges misread;     /* modules that the debugger has the wrong file for */
    bool is_local;         /* the pid is proven to be this very process, on this machine */
    uint64_t tid;          /* if it is: a thread by which to find it in /proc */
    bool is_direct;
    bool skips_registers;    /* of a whole process; a series sets it, unless it looks for leaks */
    bool has_unsound_frames; /* and a note says so */
    const char *reader_reason;
} ms_capture;

/* Explains why a target that is not stopped cannot be read. `target` may be null. */
ms_error *ms_require_stopped(const ms_target *target);

/* Start from `{0}`, and call ms_capture_end whatever happens. */
ms_error *ms_capture_begin(ms_capture *capture, const ms_capture_setup *setup);
ms_scope ms_capture_scope(const ms_capture *capture);
void ms_capture_end(ms_capture *capture);

typedef struct ms_capture_options {
    const ms_snapshot *base;    /* shares pages with it; may be null */
    const ms_ranges *unchanged; /* see ms_fill */
    const ms_ranges *within;    /* if not null, read nothing outside it */
    const ms_ranges *also;      /* if not null, read these too where they are still mapped */
    bool transient;             /* used only while the process stays stopped; see ms_fill */
} ms_capture_options;

ms_error *ms_capture_host(ms_capture *capture, const ms_selection *selection,
                          const ms_capture_options *options);

/* The frames of every thread whose stack `ranges` touch, for a caller that fills in the bytes. */
ms_error *ms_capture_frames(ms_capture *capture, const ms_ranges *ranges);
/* Likewise one thread's general registers. It gets none if any cannot be read. */
void ms_capture_registers(const ms_capture *capture, ms_thread *thread);

/* A layout that has only modules, and none from a JIT. The process need not be stopped. */
ms_error *ms_list_running_modules(ms_target *target, ms_module_set *module_set, ms_store *store,
                                  ms_snapshot **out);

/* Adds to `out` what `snapshot` was asked for, so that it can be taken again. */
ms_error *ms_selection_repeat(const ms_snapshot *snapshot, ms_selection *out);
/* The same in another process: names are resolved afresh, and ranges move with their modules. */
ms_error *ms_selection_carry_over(const ms_snapshot *snapshot, const ms_scope *scope,
                                  ms_selection *out);
