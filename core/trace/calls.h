/*
 * Following every call of one function from its entry to its end. A call is known by its return
 * address and the stack pointer that goes with it, which keeps recursion and threads apart. One
 * that is left by longjmp, an exception or exit is ended there, and never paired with a later one.
 */
#pragma once

#include "core/alloc/frees.h"
#include "core/target/abi.h"

typedef struct ms_calls ms_calls;

typedef enum {
    MS_END_RETURNED,
    MS_END_JUMPED,
    MS_END_THREW,
    MS_END_EXITED,
    MS_END_LOST,    /* gone, but not seen going: the process died, or its stack was reused */
    MS_END_DROPPED, /* the trace ended first */
} ms_call_ending;

typedef struct ms_open_call {
    uint32_t thread;
    ms_entry entry;
    bool was_reentered;
    bool may_have_freed; /* false only if frees are watched, and no thread has made one since */
    /* The watcher fills in the rest. */
    ms_frees *frees; /* if not null, frees are noted there until it is full, at a stop for each */
    void *data;
    uint64_t body;       /* if not 0, `at_body` is called on reaching this address */
    ms_range stack;      /* the thread's, if known */
    uint64_t descriptor; /* the C library's record of the thread, if known */
} ms_open_call;

typedef struct ms_call_watcher {
    /* False leaves this call alone. */
    bool (*begin)(void *context, const ms_hit *hit, ms_open_call *call);
    void (*at_body)(void *context, const ms_hit *hit, ms_open_call *call);
    /* Once for each call that began. `hit` is null unless it was seen to end. True stops there. */
    bool (*end)(void *context, const ms_hit *hit, ms_open_call *call, ms_call_ending ending);
    /* A call that cannot be followed. It takes over `error`. */
    void (*miss)(void *context, const ms_hit *hit, ms_error *error);
    void *context;
    bool makes_calls;   /* see ms_breakpoint_request */
    bool watches_frees; /* at the cost of at most one more stop for each call */
    bool notes_frees;   /* `begin` sets each call's `frees` */
} ms_call_watcher;

/* `functions` are the names of one function's instances, and end with null. */
ms_error *ms_calls_follow(ms_target *target, const char *const *functions,
                          const ms_call_watcher *watcher, ms_calls **out);
/* Not from within the watcher. `target` is null when the debugger is gone. */
void ms_calls_free(ms_calls *calls, ms_target *target);

/* No further call begins; those that are open still end. */
void ms_calls_close(ms_calls *calls, ms_target *target);
/* Ends the calls of a process that is no more. Debuggers do not say when that happens. */
void ms_calls_review(ms_calls *calls, ms_target *target);
/* Whether any module loaded so far has the function. */
bool ms_calls_are_located(const ms_calls *calls, ms_target *target);
