/* Python keeps each watchpoint's handler, and hands it back with a hit. */
#include "plugin/gdb/stepper.h"

#include "core/arch/arch.h"
#include "plugin/gdb/host.h"

static bool waits(ms_target *target)
{
    (void)target;
    return true;
}

/* GDB prints the stop by itself. */
static ms_error *move(ms_target *target, ms_move how, ms_sink *out)
{
    static const char *const commands[] = {"next", "step", "finish"};
    (void)out;
    MS_TRY(MS_GDB_ASK(NULL, "move", MS_GDB_TEXT(commands[how])));
    return ms_gdb_target_fill((ms_gdb_target *)target, false);
}

static ms_error *report_stops(ms_target *target, bool wanted)
{
    (void)target;
    return MS_GDB_ASK(NULL, "run_at_stops", MS_GDB_TEXT(wanted ? MS_STOP_COMMAND : ""));
}

static uint64_t stop_id(ms_target *target)
{
    (void)target;
    ms_gdb_reply reply;
    return ms_gdb_answered(MS_GDB_ASK(&reply, "count_stops"), &reply) ? reply.items[0].number : 0;
}

static ms_error *add_watchpoint(ms_target *target, ms_range range, ms_watch_handler *handler,
                                void *context, ms_watchpoint *out)
{
    unsigned limit = ms_arch_of(target->memory->platform)->watchpoint_count;
    ms_gdb_reply reply;
    MS_TRY(MS_GDB_ASK(&reply, "add_watchpoint", MS_GDB_NUMBER(range.start),
                      MS_GDB_NUMBER(ms_range_size(range)), MS_GDB_NUMBER(limit),
                      MS_GDB_NUMBER((uintptr_t)handler), MS_GDB_NUMBER((uintptr_t)context)));
    *out = (ms_watchpoint)reply.items[0].number;
    return NULL;
}

static void remove_watchpoint(ms_target *target, ms_watchpoint watchpoint)
{
    (void)target;
    ms_error *error;
    do
        error = MS_GDB_ASK(NULL, "remove_watchpoint", MS_GDB_NUMBER(watchpoint));
    while (error == &ms_interrupted);
    ms_error_free(error);
}

static ms_error *describe_code(ms_target *target, uint64_t address, ms_arena *arena,
                               ms_code_places *out)
{
    (void)target;
    ms_gdb_reply reply;
    MS_TRY(MS_GDB_ASK(&reply, "describe_code", MS_GDB_NUMBER(address)));
    MS_GDB_RECORDS(places, reply, function, file, module, line);
    MS_EACH (is, &places) {
        ms_code_place place = {.line = (uint32_t)is->line.number};
        MS_TRY(ms_gdb_keep_text(&is->function, arena, &place.function));
        MS_TRY(ms_gdb_keep_text(&is->file, arena, &place.file));
        MS_TRY(ms_gdb_keep_text(&is->module, arena, &place.module));
        MS_TRY(MS_APPEND(out, place));
    }
    return NULL;
}

ms_stepper ms_gdb_stepper = {.waits = waits,
                             .move = move,
                             .report_stops = report_stops,
                             .stop_id = stop_id,
                             .add_watchpoint = add_watchpoint,
                             .remove_watchpoint = remove_watchpoint,
                             .describe_code = describe_code};

static ms_error *dispatch(ms_watch_handler *handler, void *context, ms_watchpoint watchpoint)
{
    MS_AUTO(ms_gdb_host_end) ms_gdb_host gdb = {0};
    MS_TRY(ms_gdb_host_begin(&gdb, true));
    ms_target *target = gdb.host.target;
    ms_watch_hit hit = {watchpoint, target->thread, target->link == MS_LINK_NATIVE};
    pthread_mutex_lock(&gdb.session->lock);
    handler(context, target, &hit, 1);
    pthread_mutex_unlock(&gdb.session->lock);
    return NULL;
}

/* Returns whether to stop, which only Ctrl-C asks for. */
MS_GDB_ENTRY int ms_gdb_watch_hit(ms_watch_handler *handler, void *context, uint64_t watchpoint)
{
    ms_error *error = dispatch(handler, context, (ms_watchpoint)watchpoint);
    bool stop = ms_gdb_was_interrupted();
    ms_gdb_leave(error);
    return stop;
}
