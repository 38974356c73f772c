/*
 * Stepping the program, reporting its stops, and hardware watchpoints. An adapter points
 * `ms_target.stepper` at one table of these, and holds the session's lock around each callback.
 */
#pragma once

#include "core/base/sink.h"
#include "core/target/target.h"

/* The words after "memsnap" that an adapter runs at each stop that it reports. */
#define MS_STOP_COMMAND "auto --stopped"

typedef enum {
    MS_MOVE_NEXT,
    MS_MOVE_STEP,
    MS_MOVE_FINISH,
} ms_move;

/* Never 0. */
typedef uint32_t ms_watchpoint;

typedef struct ms_watch_hit {
    ms_watchpoint watchpoint;
    uint32_t thread; /* it stands just after the instruction that wrote */
    bool others_run; /* GDB leaves a local process's other threads running meanwhile */
    /* Not a hit: the debugger may detach, and has to disarm it. The handler gets no target. */
    bool is_abandoned;
} ms_watch_hit;

/* Threads can trap at the same moment, so there may be several hits. The program then runs on. */
typedef void ms_watch_handler(void *context, ms_target *target, const ms_watch_hit *hits,
                              size_t count);

/* Each is null or 0 if it is unknown. */
typedef struct ms_code_place {
    const char *function, *file, *module; /* the last two are whole paths */
    uint32_t line;
} ms_code_place;
typedef MS_ARRAY(ms_code_place) ms_code_places;

typedef struct ms_stepper {
    /* Whether `move` waits for the stop. At its prompt and under an IDE, LLDB does not. */
    bool (*waits)(ms_target *target);
    /*
     * The debugger's own command, on the selected thread; `out` gets what it prints. Call it
     * without the session's lock. If it waits, `target` is up to date afterwards.
     */
    ms_error *(*move)(ms_target *target, ms_move how, ms_sink *out);
    /* Whether to run MS_STOP_COMMAND at the stops that the user sees, in later processes too. */
    ms_error *(*report_stops)(ms_target *target, bool wanted);
    /* Differs for each of those stops. LLDB reports one stop once for each thread with a reason. */
    uint64_t (*stop_id)(ms_target *target);

    /* `range` is 1, 2, 4 or 8 bytes, and aligned. Fails if the processor has no register left. */
    ms_error *(*add_watchpoint)(ms_target *target, ms_range range, ms_watch_handler *handler,
                                void *context, ms_watchpoint *out);
    /* A handler may call this. */
    void (*remove_watchpoint)(ms_target *target, ms_watchpoint watchpoint);
    /* Appends at least one place: the functions inlined at `address`, outwards, then the real one.
     */
    ms_error *(*describe_code)(ms_target *target, uint64_t address, ms_arena *arena,
                               ms_code_places *out);
    /* What the user must do so that watchpoints cannot harm this process, or null. May be null. */
    const char *(*watch_hazard)(ms_target *target);
} ms_stepper;
