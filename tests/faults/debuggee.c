#include "tests/faults/debuggee.h"

#include "tests/faults/inject.h"

/* Fails if it is this call's turn; otherwise makes the call, with no faults inside it. */
#define FORWARD(call)                                                                              \
    ({                                                                                             \
        if (inject_fails(FAULT_DEBUGGER))                                                          \
            return ms_fail("the link to the program is down");                                     \
        UNDISTURBED(call);                                                                         \
    })

#define UNDISTURBED(call)                                                                          \
    ({                                                                                             \
        inject_pause(true);                                                                        \
        __auto_type result = (call);                                                               \
        inject_pause(false);                                                                       \
        result;                                                                                    \
    })

static ms_target *core_of(ms_target *target)
{
    return &((debuggee *)target)->core->target;
}

static ms_error *list_mappings(ms_target *target, ms_arena *arena, ms_mappings *out)
{
    return FORWARD(ms_core_inspector.mappings(core_of(target), arena, out));
}

static ms_error *list_images(ms_target *target, ms_arena *arena, ms_images *out)
{
    return FORWARD(ms_core_inspector.images(core_of(target), arena, out));
}

static ms_error *list_threads(ms_target *target, ms_thread_ids *out)
{
    return FORWARD(ms_core_inspector.threads(core_of(target), out));
}

static ms_error *list_frames(ms_target *target, uint32_t thread, size_t limit, ms_raw_frames *out)
{
    return FORWARD(ms_core_inspector.frames(core_of(target), thread, limit, out));
}

static bool read_register(ms_target *target, uint32_t thread, uint32_t frame, const char *name,
                          uint64_t *out)
{
    return UNDISTURBED(ms_core_inspector.read_register(core_of(target), thread, frame, name, out));
}

static const char *source_line(ms_target *target, ms_arena *arena)
{
    return UNDISTURBED(ms_core_inspector.source_line(core_of(target), arena));
}

static debuggee *owner_of(ms_space *memory)
{
    return (debuggee *)((char *)memory - offsetof(debuggee, memory));
}

static ms_error *read_memory(ms_space *space, uint64_t address, void *bytes, size_t size,
                             size_t *got)
{
    debuggee *self = owner_of(space);
    ms_space *core = &self->core->memory;
    MS_TRY(FORWARD(core->ops->read(core, address, bytes, size, got)));
    MS_EACH (byte, &self->written)
        if (byte->address - address < *got)
            ((uint8_t *)bytes)[byte->address - address] = byte->value;
    return NULL;
}

static ms_error *remember(debuggee *self, uint64_t address, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        MS_TRY(MS_APPEND(&self->written, (struct written_byte){address + i, bytes[i]}));
    return NULL;
}

static ms_error *write_memory(ms_space *space, uint64_t address, const void *bytes, size_t size)
{
    return FORWARD(remember(owner_of(space), address, bytes, size));
}

ms_error *debuggee_open(const char *core, uint64_t process_id, ms_module_set *module_set,
                        debuggee *out)
{
    static const ms_space_ops ops = {.read = read_memory, .write = write_memory};
    static const ms_inspector inspector = {list_mappings, list_images,   list_threads,
                                           list_frames,   read_register, source_line};
    ms_work work = {0};
    MS_AUTO(ms_input_drop) ms_input *input = NULL;
    *out = (debuggee){0};
    MS_TRY(ms_input_open(core, &work, &input));
    MS_TRY(ms_core_open(input, &(ms_core_options){0}, module_set, &work, &out->core));
    out->memory = (ms_space){&ops, out->core->memory.platform};
    out->target = out->core->target;
    out->target.inspector = &inspector;
    out->target.memory = &out->memory;
    out->target.link = MS_LINK_REMOTE;
    out->target.id = 1;
    out->target.process_id = process_id;
    return NULL;
}

void debuggee_close(debuggee *self)
{
    ms_array_free(&self->written);
    ms_core_free(self->core);
}
