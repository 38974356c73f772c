/* An inferior's state and memory. */
#include "plugin/gdb/target.h"

#include <inttypes.h>

#include "core/arch/arch.h"
#include "core/base/scope.h"
#include "plugin/gdb/stepper.h"

static ms_error *read_memory(ms_space *space, uint64_t address, void *bytes, size_t size,
                             size_t *got)
{
    (void)space;
    *got = 0;
    /* Ctrl-C may have cost an earlier answer, from a caller that had no way to say so. */
    if (ms_gdb_was_interrupted())
        return &ms_interrupted;
    ms_gdb_reply reply;
    MS_TRY(MS_GDB_ASK(&reply, "read_memory", MS_GDB_NUMBER(address),
                      MS_GDB_NUMBER((uintptr_t)bytes), MS_GDB_NUMBER(size)));
    *got = reply.items[0].number;
    return NULL;
}

static ms_error *write_memory(ms_space *space, uint64_t address, const void *bytes, size_t size)
{
    (void)space;
    return ms_error_wrap(MS_GDB_ASK(NULL, "write_memory", MS_GDB_NUMBER(address),
                                    MS_GDB_NUMBER((uintptr_t)bytes), MS_GDB_NUMBER(size)),
                         "cannot write memory at 0x%" PRIx64, address);
}

static ms_process_state state_of(const char *word)
{
    return strcmp(word, "stopped") == 0   ? MS_PROCESS_STOPPED
           : strcmp(word, "running") == 0 ? MS_PROCESS_RUNNING
           : strcmp(word, "exited") == 0  ? MS_PROCESS_EXITED
                                          : MS_PROCESS_NONE;
}

static ms_link link_of(const char *connection)
{
    return strcmp(connection, "native") == 0 ? MS_LINK_NATIVE
           : strcmp(connection, "core") == 0 ? MS_LINK_CORE
                                             : MS_LINK_REMOTE;
}

static ms_error *visit_inferior(uint32_t number, ms_target_visitor *visit, void *context)
{
    MS_TRY(MS_GDB_ASK(NULL, "select_inferior", MS_GDB_NUMBER(number)));
    MS_AUTO(ms_gdb_target_free) ms_gdb_target other = {0};
    MS_TRY(ms_gdb_target_fill(&other, false));
    return other.target.id ? visit(context, &other.target, number) : NULL;
}

static ms_error *each_target(ms_target *self, ms_target_visitor *visit, void *context)
{
    (void)self;
    ms_gdb_reply reply;
    MS_AUTO(ms_array_free) MS_ARRAY(uint32_t) numbers = {0};
    MS_TRY(MS_GDB_ASK(&reply, "inferiors"));
    MS_EACH (number, &reply)
        MS_TRY(MS_APPEND(&numbers, (uint32_t)number->number));
    ms_error *error = NULL;
    for (size_t i = 0; i < numbers.count && !error; i++)
        error = visit_inferior(numbers.items[i], visit, context);
    MS_GDB_INSIST("restore_inferior");
    return error;
}

ms_error *ms_gdb_target_fill(ms_gdb_target *self, bool in_callback)
{
    static const ms_space_ops ops = {.read = read_memory, .write = write_memory};
    ms_gdb_reply reply;
    MS_TRY(MS_GDB_ASK(&reply, "describe_target", MS_GDB_NUMBER(in_callback)));
    const struct {
        ms_gdb_value id, process_id, pid, state, connection, core_path, thread, frame;
        ms_gdb_value architecture, pointer_size, big_endian;
    } *is = (const void *)reply.items;

    self->memory.ops = &ops;
    self->memory.platform = (ms_platform){ms_arch_named(is->architecture.text)->machine,
                                          (uint8_t)is->pointer_size.number, is->big_endian.number};
    ms_target *target = &self->target;
    *target = (ms_target){.inspector = &ms_gdb_inspector,
                          .memory = &self->memory,
                          .each_target = each_target,
                          .id = is->id.number,
                          .process_id = is->process_id.number,
                          .pid = is->pid.number,
                          .state = state_of(is->state.text),
                          .link = link_of(is->connection.text),
                          .thread = (uint32_t)is->thread.number,
                          .frame = (uint32_t)is->frame.number};
    if (target->link != MS_LINK_CORE) {
        target->control = &ms_gdb_control;
        target->stepper = &ms_gdb_stepper;
    }
    return ms_gdb_keep_text(&is->core_path, &self->strings, &target->core_path);
}

void ms_gdb_target_free(ms_gdb_target *self)
{
    ms_arena_free(&self->strings);
}
