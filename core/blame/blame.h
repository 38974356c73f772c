/*
 * Records which code writes to a few small objects. Hardware watchpoints cover each object, and its
 * last value is kept. So a hit yields both the old and the new value, and a change without a hit is
 * noticed too. The record holds no debugger handle, and outlives the process.
 */
#pragma once

#include "core/select/selection.h"
#include "core/target/stepper.h"

enum {
    MS_WATCHPOINT_LIMIT = 4, /* for one object */
    MS_WATCHED_SIZE_LIMIT = 8 * MS_WATCHPOINT_LIMIT,
    MS_CALL_PATH_DEPTH = 12,
    MS_SHOWN_SIZE = 64,
    MS_WRITE_LOG_LIMIT = 10000, /* the latest are kept; counts stay exact */
};

typedef struct ms_call_path {
    uint64_t addresses[MS_CALL_PATH_DEPTH]; /* within the store, then within each call; then 0 */
    ms_code_places places;                  /* innermost first, and at least one */
    size_t own;          /* the first place in the user's own code; 0 if there is none */
    size_t script_count; /* the last places are a runtime's calls, and stand for its C frames */
} ms_call_path;

typedef struct ms_write {
    uint64_t index; /* from 1 */
    const struct ms_watched *watched;
    const ms_call_path *path; /* null for a change that no watchpoint saw */
    uint32_t thread;
    bool is_raced; /* another thread trapped at the same moment: the values may span both */
    bool is_wide;  /* it changed bytes besides those that trapped, unless something unseen did */
    uint8_t old[MS_WATCHED_SIZE_LIMIT], new[MS_WATCHED_SIZE_LIMIT];
    /* For a runtime's reference, the two objects as they were then. Otherwise empty. */
    char old_shown[MS_SHOWN_SIZE], new_shown[MS_SHOWN_SIZE];
} ms_write;

/* The writes from one line of the user's code, through one function. */
typedef struct ms_writer {
    uint64_t count;
    ms_write last;
    bool has_other_paths;
    MS_ARRAY(uint32_t) threads;
} ms_writer;

typedef struct ms_watched {
    const char *name; /* as the user typed it */
    ms_range range;
    ms_object object;  /* around `range`; it may have no type */
    ms_bit_range bits; /* size 0 unless a bitfield */
    ms_platform platform;
    uint8_t value[MS_WATCHED_SIZE_LIMIT];
    /* For a runtime's reference. Its place gets another use once the one of these is gone. */
    uint64_t function, holder; /* see ms_runtime_ops.function_at and ms_runtime_holds; or 0 */
    char shown[MS_SHOWN_SIZE];
    uint64_t changes;
    MS_ARRAY(ms_writer) writers;

    bool is_awaited;   /* it was not mapped when the watch began, and counts as zeros until it is */
    const char *ended; /* why it is no longer watched; null while it is */
    ms_watchpoint watchpoints[MS_WATCHPOINT_LIMIT];
    ms_range pieces[MS_WATCHPOINT_LIMIT];
    size_t piece_count;
    /* For a local, the call that it lives in; otherwise `thread` is 0. */
    struct {
        uint32_t thread;
        uint64_t cfa, return_address;
    } call;
} ms_watched;

/* Start from `{0}`. It must not move while anything is watched. */
typedef struct ms_blame {
    MS_ARRAY(ms_watched *) watched;
    MS_ARRAY(ms_call_path *) paths;
    MS_ARRAY(ms_write) log; /* a ring; see ms_blame_write */
    uint64_t writes;
    uint64_t lost;             /* hits that could not be recorded */
    uint64_t process_id;       /* ms_target.process_id */
    const ms_snapshot *layout; /* retained; null unless the process has a runtime */
    ms_arena arena;
} ms_blame;

/* Call ms_blame_end first, unless the debugger is gone. */
void ms_blame_free(ms_blame *blame);

/*
 * Finds the call path of a thread that has just hit a watchpoint, or returned from a call. Equal
 * paths share one record.
 */
ms_error *ms_blame_find_path(ms_blame *blame, ms_target *target, uint32_t thread,
                             const ms_call_path **out);

/* Whether the hardware watchpoints could cover `range`, if none were in use. */
bool ms_blame_fits(ms_platform platform, ms_range range);
/* `selection` is what the one word `name` means in `scope`, whose evaluator is the target. */
ms_error *ms_blame_watch(ms_blame *blame, const ms_scope *scope, const char *name,
                         const ms_selection *selection);
/*
 * Stops watching the objects from index `first` on. `reason` is a string literal that follows
 * "until".
 */
void ms_blame_end(ms_blame *blame, ms_target *target, size_t first, const char *reason);
bool ms_blame_is_watching(const ms_blame *blame);

/*
 * Records changes that no watchpoint saw, and stops watching objects that are gone. The target may
 * be in any state.
 */
ms_error *ms_blame_review(ms_blame *blame, ms_target *target);

/* Returns write number `index`, or null if the log no longer holds it. */
const ms_write *ms_blame_write(const ms_blame *blame, uint64_t index);

/* The values are unescaped, and as in a diff's JSON; plain bytes are in hex. */
typedef struct ms_written_field {
    const char *path;
    const char *suffix;  /* within the watched object; "" for all of it */
    const ms_type *type; /* null for plain bytes */
    const char *old, *new;
} ms_written_field;
typedef void ms_field_taker(void *context, const ms_written_field *field);

/* Gives each field that the write changed. */
ms_error *ms_write_each_field(const ms_write *write, ms_field_taker *take, void *context);
