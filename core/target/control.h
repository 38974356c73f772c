/*
 * Breakpoints that call back, and running code in the debuggee. An adapter points
 * `ms_target.control` at one table of these. Registers are read through the inspector, and memory
 * is written through `ms_target.memory`; abi.h says which of them hold a call's arguments.
 *
 * GDB hangs if a function is called from inside Breakpoint.stop(), so a callback may call none,
 * unless its breakpoint asked for that with `makes_calls`. Any callback may read and write memory
 * and registers, the program counter included, and add, enable and remove breakpoints, its own
 * included. The adapter holds the session's lock around each callback.
 */
#pragma once

#include "core/base/sink.h"
#include "core/base/work.h"
#include "core/target/target.h"

/* Never 0, and never reused. */
typedef uint32_t ms_breakpoint;

/* Lent for the length of a callback, with the whole process stopped. */
typedef struct ms_hit {
    ms_target *target; /* its state is "stopped", and its selected frame is frame 0 of the thread */
    ms_sink *out;      /* the console; the adapter flushes it */
    ms_work *work;
    uint64_t pc;
    const char *function; /* for a breakpoint by name, the full one: "ns::f(int)"; else null */
    size_t name_index;    /* which of the request's names that is */
    /*
     * Hits since the last call of the handler for which the debugger did not call it. LLDB swallows
     * one that Ctrl-C coincides with, and one on a function that `step` enters through a PLT stub.
     */
    uint64_t missed;
    uint64_t missed_names; /* a bit for each name_index among those; the last for all from 63 on */
    bool is_inlined;    /* a copy of the named function inside another one, so there is no call */
    bool is_shared;     /* a breakpoint of the user's is at this very address too */
    bool must_not_step; /* onto another breakpoint of ours: the debugger would stop there */
    bool may_call;      /* `call` works here; always so with `makes_calls` */
} ms_hit;

/* True stops the program there, as a user's breakpoint would. False leaves any stepping alone. */
typedef bool ms_hit_handler(void *context, const ms_hit *hit);

typedef struct ms_breakpoint_request {
    /*
     * The very first instruction, before the prologue, of every function with one of these names,
     * which end with null: in modules loaded later, and in later processes, too. One hit is one
     * call of the handler, even if two names are aliases. Asked for only by commands, never by
     * callbacks.
     */
    const char *const *functions;
    uint64_t address; /* if `functions` is null; it is never hit in a later process */
    bool makes_calls; /* GDB then has to stop, run the handler, and resume */
    ms_hit_handler *handler;
    void *context;
    bool are_exported; /* only a module's exports need be found, which GDB does far sooner */
    size_t counted;    /* so many of its first names, or its address, count for take_ignored_hits */
} ms_breakpoint_request;

enum {
    MS_CALL_ARGUMENT_LIMIT = 4,
};

/* What the other threads do during a call in the program. */
typedef enum {
    MS_OTHERS_RUN,
    MS_OTHERS_WAIT,
    /* They run if the call seems to be waiting for one. GDB cannot tell, so there they always do.
     */
    MS_OTHERS_RUN_IF_NEEDED,
} ms_other_threads;

typedef struct ms_control {
    /* It starts enabled, and is kept out of the user's lists and bulk deletions where possible. */
    ms_error *(*add_breakpoint)(ms_target *target, const ms_breakpoint_request *request,
                                ms_breakpoint *out);
    /* Once disabled or removed, its handler is not called again, even for the present stop. */
    void (*enable_breakpoint)(ms_target *target, ms_breakpoint breakpoint, bool enabled);
    void (*remove_breakpoint)(ms_target *target, ms_breakpoint breakpoint);
    /* In how many places its function has been found so far. */
    size_t (*count_locations)(ms_target *target, ms_breakpoint breakpoint);

    /* In frame 0 of the selected thread. "pc" and "sp" are understood on every processor. */
    ms_error *(*write_register)(ms_target *target, const char *name, uint64_t value);
    /* Where a loaded module defines this linkage name (not a PLT stub); 0 if none does. */
    uint64_t (*find_function)(ms_target *target, const char *name);

    /*
     * Calls `unsigned long function(unsigned long, ...)` on the selected thread. No breakpoint
     * stops it and no handler runs meanwhile. A call that blocks is never unwound, since it may
     * hold locks: call only what returns by itself.
     */
    ms_error *(*call)(ms_target *target, ms_other_threads others, uint64_t function,
                      const uint64_t *arguments, size_t count, uint64_t *result);
    /*
     * Whether a callback that may use `call` should do so, and not send its thread into the
     * function and resume. That makes LLDB lose a step in progress.
     */
    bool prefers_calls;

    /*
     * For a callback at a return address: whether the user has just stepped out to here, and the
     * debugger would forget that step and run on unless the handler stops. May be null.
     */
    bool (*ends_step)(ms_target *target);

    /* For a callback that stops the program: the frame that the user is to find selected. */
    void (*show_frame)(ms_target *target, uint32_t frame);
    /*
     * From now on, `notify` is called whenever the user may have set or enabled a breakpoint. That
     * can be on any thread, and without the session's lock.
     */
    void (*watch_breakpoints)(ms_target *target, void (*notify)(void));
    /* The counted hits, during calls, since this was last asked. */
    uint64_t (*take_ignored_hits)(ms_target *target);
} ms_control;
