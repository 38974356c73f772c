/*
 * OpenCL's buffers, and copying them. A buffer has no address there, so each gets a made-up one
 * that is never used again, and a sub-buffer lies inside its parent.
 */
#include "plugin/agent/opencl.h"

#define SPACING (UINT64_C(1) << 32)

static int number_device(void *device)
{
    static void *seen[OCL_DEVICE_LIMIT];
    int number = 0;
    agent_lock();
    while (number + 1 < OCL_DEVICE_LIMIT && seen[number] && seen[number] != device)
        number++;
    seen[number] = device;
    agent_unlock();
    return number;
}

static void on_destroyed(void *memory, void *data)
{
    (void)data;
    agent_forget(&ocl_runtime, agent_match_handle, &(uint64_t){agent_address(memory)});
}

static uint32_t memory_type(uint64_t handle)
{
    uint32_t type = 0;
    return ocl_is_object(handle) &&
                   OCL_GET(ocl.memory_info, agent_pointer(handle), OCL_MEM_TYPE, &type)
               ? type
               : 0;
}

bool ocl_is_image_or_pipe(uint64_t handle)
{
    uint32_t type = memory_type(handle);
    return type > OCL_MEM_OBJECT_BUFFER && type <= OCL_MEM_OBJECT_PIPE;
}

static bool describe_new(uint64_t handle, bool is_uninitialised, agent_buffer *out)
{
    static uint64_t used;
    void *memory = agent_pointer(handle);
    void *context, *parent = NULL;
    size_t size, offset = 0;
    if (memory_type(handle) != OCL_MEM_OBJECT_BUFFER ||
        !OCL_GET(ocl.memory_info, memory, OCL_MEM_SIZE, &size) ||
        !OCL_GET(ocl.memory_info, memory, OCL_MEM_CONTEXT, &context))
        return false;
    if (OCL_GET(ocl.memory_info, memory, OCL_MEM_ASSOCIATED_MEMOBJECT, &parent) && parent) {
        if (!ocl_describe(agent_address(parent), out) ||
            !OCL_GET(ocl.memory_info, memory, OCL_MEM_OFFSET, &offset))
            return false;
        *out = (agent_buffer){.address = out->address + offset,
                              .identity = out->identity,
                              .allocation = out->allocation,
                              .is_uninitialised = out->is_uninitialised};
    } else {
        uint64_t place = __atomic_fetch_add(&used, size / SPACING + 1, __ATOMIC_RELAXED) + 1;
        *out = (agent_buffer){.address = place * SPACING,
                              .identity = place,
                              .allocation = agent_count_allocation(size),
                              .is_uninitialised = is_uninitialised};
    }
    out->size = size;
    out->handle = handle;
    agent_set_space(out, &ocl_runtime, number_device(ocl_device_of(context)));
    ocl.on_destruction(memory, on_destroyed, NULL);
    agent_remember(out);
    return true;
}

bool ocl_describe(uint64_t handle, agent_buffer *out)
{
    return agent_recall(&ocl_runtime, agent_match_handle, &handle, NULL, out) ||
           describe_new(handle, false, out);
}

static bool match_identity(const agent_buffer *known, const void *key)
{
    return known->identity == ((const agent_buffer *)key)->identity;
}

static bool match_any(const agent_buffer *known, const void *key)
{
    (void)known;
    (void)key;
    return true;
}

void ocl_note_write(uint64_t handle)
{
    agent_buffer buffer;
    if (handle && agent_has_uninitialised() && ocl_describe(handle, &buffer) &&
        buffer.is_uninitialised)
        agent_note_copy(&ocl_runtime, match_identity, &buffer);
}

void ocl_note_missed_calls(void)
{
    static uint32_t seen;
    uint32_t epoch = memsnap_agent.settings.epoch;
    if (__atomic_exchange_n(&seen, epoch, __ATOMIC_RELAXED) != epoch)
        agent_note_copy(&ocl_runtime, match_any, NULL);
}

void ocl_note_new_buffer(uint64_t handle, bool has_contents)
{
    agent_buffer buffer;
    ocl_note_missed_calls();
    if (handle && !agent_recall(&ocl_runtime, agent_match_handle, &handle, NULL, &buffer))
        describe_new(handle, !has_contents, &buffer);
}

static bool transfer(agent_job *job, void *queue, void *memory, size_t offset,
                     const agent_buffer *buffer, void *bytes, bool to_device)
{
    void *event;
    int error = (to_device ? AGENT_DIRECT(ocl.write) : ocl.read)(
        queue, memory, false, offset, buffer->size, bytes, 0, NULL, &event);
    if (error) {
        agent_note(job, "%s could not be copied: OpenCL error %d", buffer->name, error);
        return false;
    }
    const char *what = "a buffer was not copied";
    bool done = queue == job->queue && job->runtime == &ocl_runtime
                    ? ocl_await_later(job, event, what)
                    : ocl_await(job, queue, event, what);
    job->is_abandoned |= !done;
    return done;
}

static bool copy_on_device(agent_job *job, void *queue, void *from, void *to, size_t from_offset,
                           size_t to_offset, size_t size)
{
    void *event;
    if (!ocl_await_batch(job))
        return false;
    int error =
        AGENT_DIRECT(ocl.copy)(queue, from, to, from_offset, to_offset, size, 0, NULL, &event);
    if (error)
        agent_note(job, "a buffer that the host may not touch could not be copied: OpenCL error %d",
                   error);
    return !error && ocl_await(job, queue, event, "a buffer was not copied");
}

/* For a buffer that the host may not touch. */
static bool transfer_indirectly(agent_job *job, void *queue, void *context, size_t offset,
                                const agent_buffer *buffer, void *bytes, bool to_device)
{
    void *memory = agent_pointer(buffer->handle);
    int error;
    void *relay =
        AGENT_DIRECT(ocl.create_buffer)(context, OCL_MEM_READ_WRITE, buffer->size, NULL, &error);
    if (!relay) {
        agent_note(job, "there is no room on the device to copy %s: OpenCL error %d", buffer->name,
                   error);
        return false;
    }
    bool done = (to_device || copy_on_device(job, queue, memory, relay, offset, 0, buffer->size)) &&
                transfer(job, queue, relay, 0, buffer, bytes, to_device) && ocl_await_batch(job) &&
                (!to_device || copy_on_device(job, queue, relay, memory, 0, offset, buffer->size));
    ocl.release_memory(relay);
    return done;
}

bool ocl_copy(agent_job *job, const agent_buffer *buffer, void *bytes, bool to_device)
{
    void *memory = agent_pointer(buffer->handle);
    void *context, *launch_context = NULL;
    uint64_t flags;
    agent_buffer whole;
    if (!agent_recall(&ocl_runtime, agent_match_handle, &buffer->handle, NULL, &whole) ||
        !OCL_GET(ocl.memory_info, memory, OCL_MEM_CONTEXT, &context) ||
        !OCL_GET(ocl.memory_info, memory, OCL_MEM_FLAGS, &flags)) {
        agent_note(job, "%s was released", buffer->name);
        return false;
    }
    bool borrows = job->runtime == &ocl_runtime &&
                   OCL_GET(ocl.queue_info, job->queue, OCL_QUEUE_CONTEXT, &launch_context) &&
                   launch_context == context;
    int error = 0;
    void *queue = borrows
                      ? job->queue
                      : AGENT_DIRECT(ocl.create_queue)(context, ocl_device_of(context), 0, &error);
    if (!queue)
        return agent_fail(job, "no command queue could be made: OpenCL error %d", error);
    size_t offset = buffer->address - whole.address;
    bool done = flags & (OCL_MEM_HOST_NO_ACCESS |
                         (to_device ? OCL_MEM_HOST_READ_ONLY : OCL_MEM_HOST_WRITE_ONLY))
                    ? transfer_indirectly(job, queue, context, offset, buffer, bytes, to_device)
                    : transfer(job, queue, memory, offset, buffer, bytes, to_device);
    if (!borrows && !job->is_abandoned)
        ocl.release_queue(queue);
    return done;
}
