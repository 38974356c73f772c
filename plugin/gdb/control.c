/* Breakpoints and calls. Python keeps each breakpoint's handler, and hands it back with a hit. */
#include "core/elf/source_names.h"
#include "plugin/gdb/host.h"

static ms_error *add_breakpoint(ms_target *target, const ms_breakpoint_request *request,
                                ms_breakpoint *out)
{
    (void)target;
    MS_AUTO(ms_text_free) ms_text names = {0};
    for (const char *const *name = request->functions; name && *name; name++)
        ms_text_format(&names, "%s\n", *name);
    MS_TRY(ms_text_check(&names));
    ms_gdb_reply reply;
    ms_gdb_value place = {request->functions ? ms_text_string(&names) : NULL, request->address};
    MS_TRY(MS_GDB_ASK(&reply, "add_breakpoint", place, MS_GDB_NUMBER(request->makes_calls),
                      MS_GDB_NUMBER(request->are_exported), MS_GDB_NUMBER(request->counted),
                      MS_GDB_NUMBER((uintptr_t)request->handler),
                      MS_GDB_NUMBER((uintptr_t)request->context)));
    *out = (ms_breakpoint)reply.items[0].number;
    return NULL;
}

static void enable_breakpoint(ms_target *target, ms_breakpoint breakpoint, bool enabled)
{
    (void)target;
    MS_GDB_INSIST(enabled ? "enable_breakpoint" : "disable_breakpoint", MS_GDB_NUMBER(breakpoint));
}

static void remove_breakpoint(ms_target *target, ms_breakpoint breakpoint)
{
    (void)target;
    MS_GDB_INSIST("remove_breakpoint", MS_GDB_NUMBER(breakpoint));
}

static uint64_t ask_number(const char *service, ms_gdb_value argument)
{
    ms_gdb_reply reply;
    return ms_gdb_answered(MS_GDB_ASK(&reply, service, argument), &reply) ? reply.items[0].number
                                                                          : 0;
}

static size_t count_locations(ms_target *target, ms_breakpoint breakpoint)
{
    (void)target;
    return ask_number("count_locations", MS_GDB_NUMBER(breakpoint));
}

static uint64_t find_function(ms_target *target, const char *name)
{
    (void)target;
    return ask_number("find_function", MS_GDB_TEXT(name));
}

static ms_error *write_register(ms_target *target, const char *name, uint64_t value)
{
    (void)target;
    return ms_error_wrap(
        MS_GDB_ASK(NULL, "write_register", MS_GDB_TEXT(name), MS_GDB_NUMBER(value)),
        "GDB cannot write register %s", name);
}

static ms_error *call(ms_target *target, ms_other_threads others, uint64_t function,
                      const uint64_t *arguments, size_t count, uint64_t *result)
{
    (void)target;
    ms_gdb_value request[3 + MS_CALL_ARGUMENT_LIMIT] = {
        MS_GDB_TEXT("call"), MS_GDB_NUMBER(others == MS_OTHERS_WAIT), MS_GDB_NUMBER(function)};
    if (count > MS_CALL_ARGUMENT_LIMIT)
        return ms_fail("a call in the program has too many arguments");
    for (size_t i = 0; i < count; i++)
        request[3 + i] = MS_GDB_NUMBER(arguments[i]);
    ms_gdb_reply reply;
    MS_TRY(ms_error_wrap(ms_gdb_ask(request, 3 + count, &reply), "a call in the program failed"));
    *result = reply.items[0].number;
    return NULL;
}

static void show_frame(ms_target *target, uint32_t frame)
{
    (void)target;
    MS_GDB_INSIST("show_frame", MS_GDB_NUMBER(frame));
}

static void watch_breakpoints(ms_target *target, void (*notify)(void))
{
    (void)target;
    MS_GDB_INSIST("watch_breakpoints", MS_GDB_NUMBER((uintptr_t)notify));
}

static uint64_t take_ignored_hits(ms_target *target)
{
    (void)target;
    ms_gdb_reply reply;
    return ms_gdb_answered(MS_GDB_ASK(&reply, "take_ignored_hits"), &reply) ? reply.items[0].number
                                                                            : 0;
}

ms_control ms_gdb_control = {.add_breakpoint = add_breakpoint,
                             .enable_breakpoint = enable_breakpoint,
                             .remove_breakpoint = remove_breakpoint,
                             .count_locations = count_locations,
                             .write_register = write_register,
                             .find_function = find_function,
                             .call = call,
                             .show_frame = show_frame,
                             .watch_breakpoints = watch_breakpoints,
                             .take_ignored_hits = take_ignored_hits};

static ms_error *dispatch(ms_hit_handler *handler, void *context, ms_hit hit, bool *stop)
{
    MS_AUTO(ms_gdb_host_end) ms_gdb_host gdb = {0};
    MS_TRY(ms_gdb_host_begin(&gdb, true));
    hit.target = gdb.host.target;
    hit.out = gdb.host.out;
    hit.work = gdb.host.work;
    pthread_mutex_lock(&gdb.session->lock);
    *stop = handler(context, &hit);
    pthread_mutex_unlock(&gdb.session->lock);
    return NULL;
}

/* Returns whether to stop. Ctrl-C during a callback was meant for the program, so it stops it. */
MS_GDB_ENTRY int ms_gdb_hit(ms_hit_handler *handler, void *context, uint64_t pc,
                            const char *function, size_t name_index, bool is_inlined,
                            bool is_shared, bool may_call)
{
    ms_hit hit = {.pc = pc,
                  .function = function,
                  .name_index = name_index,
                  .is_inlined = is_inlined,
                  .is_shared = is_shared,
                  .may_call = may_call};
    bool stop = false;
    ms_error *error = dispatch(handler, context, hit, &stop);
    stop |= ms_gdb_was_interrupted();
    ms_gdb_leave(error);
    return stop;
}

/* For bridge.function_stem. It asks for no service, so a service may call it. */
MS_GDB_ENTRY ms_string_view ms_gdb_function_stem(const char *name)
{
    return ms_function_stem(name);
}
