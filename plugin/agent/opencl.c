/*
 * OpenCL. A buffer has no address there, so each gets a made-up one that is never used again, and a
 * sub-buffer lies inside its parent. A kernel's arguments cannot be queried, so they are recorded
 * as they are set.
 */
#include <stdio.h>

#include "plugin/agent/opencl.h"

#define SPACING (UINT64_C(1) << 32)

enum {
    DEVICE_LIMIT = 64,
    ARGUMENT_SLOTS = 1 << 16,
    ARGUMENT_PROBES = 8,
};

ocl_functions ocl;
static const agent_runtime opencl;

typedef struct argument {
    void *kernel;
    uint32_t index;
    bool is_shared; /* a pointer to shared virtual memory */
    uint64_t value; /* 0 unless it has the size of a handle */
    uint32_t epoch;
} argument;

/* Under agent_lock. A cache: what drops out of it is reported as unknown. */
static argument *arguments;
static size_t arguments_size;

static argument *argument_slot(void *kernel, uint32_t index)
{
    if (!agent_reserve(&arguments, &arguments_size, ARGUMENT_SLOTS, sizeof *arguments))
        return NULL;
    size_t home = (agent_address(kernel) * UINT64_C(0x9e3779b97f4a7c15) >> 40) + index;
    for (size_t i = 0; i < ARGUMENT_PROBES; i++) {
        argument *slot = &arguments[(home + i * 257) % ARGUMENT_SLOTS];
        if (!slot->kernel || (slot->kernel == kernel && slot->index == index))
            return slot;
    }
    return &arguments[home % ARGUMENT_SLOTS];
}

static void store_argument(argument given)
{
    agent_lock();
    given.epoch = memsnap_agent.settings.epoch;
    argument *slot = argument_slot(given.kernel, given.index);
    if (slot)
        *slot = given;
    agent_unlock();
}

static bool recall_argument(void *kernel, uint32_t index, argument *out)
{
    agent_lock();
    const argument *slot = argument_slot(kernel, index);
    *out = slot ? *slot : (argument){0};
    agent_unlock();
    return out->kernel == kernel && out->index == index &&
           out->epoch == memsnap_agent.settings.epoch;
}

static int number_device(void *device)
{
    static void *seen[DEVICE_LIMIT];
    int number = 0;
    agent_lock();
    while (number + 1 < DEVICE_LIMIT && seen[number] && seen[number] != device)
        number++;
    seen[number] = device;
    agent_unlock();
    return number;
}

static void on_destroyed(void *memory, void *data)
{
    (void)data;
    agent_forget(&opencl, agent_match_handle, &(uint64_t){agent_address(memory)});
}

static uint32_t memory_type(uint64_t handle)
{
    uint32_t type = 0;
    return ocl_is_object(handle) &&
                   OCL_GET(ocl.memory_info, agent_pointer(handle), OCL_MEM_TYPE, &type)
               ? type
               : 0;
}

/* False unless the word is the handle of a buffer. */
static bool describe(uint64_t handle, agent_buffer *out)
{
    static uint64_t used;
    void *memory = agent_pointer(handle);
    void *context, *parent = NULL;
    size_t size, offset = 0;
    if (agent_recall(&opencl, agent_match_handle, &handle, NULL, out))
        return true;
    if (memory_type(handle) != OCL_MEM_OBJECT_BUFFER ||
        !OCL_GET(ocl.memory_info, memory, OCL_MEM_SIZE, &size) ||
        !OCL_GET(ocl.memory_info, memory, OCL_MEM_CONTEXT, &context))
        return false;
    if (OCL_GET(ocl.memory_info, memory, OCL_MEM_ASSOCIATED_MEMOBJECT, &parent) && parent) {
        if (!describe(agent_address(parent), out) ||
            !OCL_GET(ocl.memory_info, memory, OCL_MEM_OFFSET, &offset))
            return false;
        *out = (agent_buffer){.address = out->address + offset, .identity = out->identity};
    } else {
        uint64_t place = __atomic_fetch_add(&used, size / SPACING + 1, __ATOMIC_RELAXED) + 1;
        *out = (agent_buffer){.address = place * SPACING, .identity = place};
    }
    out->size = size;
    out->handle = handle;
    agent_set_space(out, &opencl, number_device(ocl_device_of(context)));
    ocl.on_destruction(memory, on_destroyed, NULL);
    agent_remember(out);
    return true;
}

static bool locate(agent_buffer *buffer)
{
    agent_buffer holder;
    if (!agent_recall(&opencl, agent_match_holder, buffer, NULL, &holder))
        return false;
    if (!buffer->handle)
        buffer->handle = holder.handle;
    return true;
}

static bool resolve(agent_job *job, const agent_buffer *request, agent_buffer *out)
{
    (void)job;
    if (!(request->flags & MS_REQUEST_HANDLE) || !describe(request->address, out))
        return false;
    if (request->size && request->size < out->size)
        out->size = request->size;
    return true;
}

static bool transfer(agent_job *job, void *queue, void *memory, size_t offset,
                     const agent_buffer *buffer, void *bytes, bool to_device)
{
    void *event;
    int error = (to_device ? ocl.write : ocl.read)(queue, memory, false, offset, buffer->size,
                                                   bytes, 0, NULL, &event);
    if (error) {
        agent_note(job, "%s could not be copied: OpenCL error %d", buffer->name, error);
        return false;
    }
    bool done = ocl_await(job, queue, event, "a buffer was not copied");
    job->is_abandoned |= !done;
    return done;
}

static bool copy_on_device(agent_job *job, void *queue, void *from, void *to, size_t from_offset,
                           size_t to_offset, size_t size)
{
    void *event;
    int error = ocl.copy(queue, from, to, from_offset, to_offset, size, 0, NULL, &event);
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
                transfer(job, queue, relay, 0, buffer, bytes, to_device) &&
                (!to_device || copy_on_device(job, queue, relay, memory, 0, offset, buffer->size));
    ocl.release_memory(relay);
    return done;
}

static bool copy(agent_job *job, const agent_buffer *buffer, void *bytes, bool to_device)
{
    void *memory = agent_pointer(buffer->handle);
    void *context, *launch_context = NULL;
    uint64_t flags;
    agent_buffer whole;
    if (!agent_recall(&opencl, agent_match_handle, &buffer->handle, NULL, &whole) ||
        !OCL_GET(ocl.memory_info, memory, OCL_MEM_CONTEXT, &context) ||
        !OCL_GET(ocl.memory_info, memory, OCL_MEM_FLAGS, &flags)) {
        agent_note(job, "%s was released", buffer->name);
        return false;
    }
    bool borrows = job->runtime == &opencl &&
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

static bool settle(agent_job *job, const agent_buffer *buffer)
{
    void *context;
    return OCL_GET(ocl.memory_info, agent_pointer(buffer->handle), OCL_MEM_CONTEXT, &context) &&
           ocl_drain_context(job, context);
}

#define ARGUMENT_INFO(kernel, index, what, out)                                                    \
    (ocl.argument_info(kernel, index, what, sizeof *(out), out, NULL) == 0)

static void add_argument(agent_job *job, void *kernel, uint32_t index)
{
    uint32_t region = 0;
    bool has_info = ARGUMENT_INFO(kernel, index, OCL_KERNEL_ARG_ADDRESS_QUALIFIER, &region);
    if (has_info && region != OCL_KERNEL_ARG_ADDRESS_GLOBAL &&
        region != OCL_KERNEL_ARG_ADDRESS_CONSTANT)
        return;
    agent_buffer buffer;
    char name[sizeof buffer.name];
    if (!has_info || !ARGUMENT_INFO(kernel, index, OCL_KERNEL_ARG_NAME, &name) || !name[0])
        AGENT_SET(name, "arg%u", index);

    argument given;
    if (!recall_argument(kernel, index, &given)) {
        agent_leave_out(
            job,
            "argument '%s' was not seen being set, so it is not covered; trace from earlier "
            "on, or name the buffer with --device",
            name);
    } else if (given.is_shared) {
        agent_leave_out(job, "%s is shared virtual memory, which is not covered", name);
    } else if (describe(given.value, &buffer)) {
        memcpy(buffer.name, name, sizeof name);
        if (!has_info || !ARGUMENT_INFO(kernel, index, OCL_KERNEL_ARG_TYPE_NAME, &buffer.type))
            buffer.type[0] = 0;
        if (has_info)
            agent_remember(&buffer);
        agent_add(job, &buffer);
    } else if (memory_type(given.value) - OCL_MEM_OBJECT_BUFFER <=
               OCL_MEM_OBJECT_PIPE - OCL_MEM_OBJECT_BUFFER) {
        agent_leave_out(job, "%s is an image or a pipe, which is not covered", name);
    }
}

/* The wait list's length, the list and the event are the last three arguments, from `first`. */
static uint64_t launch(agent_call *call, size_t first)
{
    void *queue = agent_pointer(call->arguments[0]);
    void *kernel = agent_pointer(call->arguments[1]);
    char name[1024];
    uint32_t count = 0;
    if (!queue || !kernel || !OCL_GET(ocl.kernel_info, kernel, OCL_KERNEL_NUM_ARGS, &count))
        return agent_proceed(call);
    if (!OCL_GET(ocl.kernel_info, kernel, OCL_KERNEL_FUNCTION_NAME, &name))
        AGENT_SET(name, "kernel");
    ocl_remember_queue(queue);
    agent_job *job = agent_launch_begin(call, name);
    if (!job)
        return agent_proceed(call);
    job->queue = queue;
    for (uint32_t i = 0; i < count; i++)
        add_argument(job, kernel, i);
    ocl_drain(job, queue, (uint32_t)call->arguments[first],
              agent_pointer(call->arguments[first + 1]));
    agent_launch_before(job);

    uint64_t result = agent_proceed(call);
    void *marker = NULL;
    if ((int)result)
        agent_fail(job, "the launch was refused with OpenCL error %d", (int)result);
    else if (!agent_has_failed(job) && ocl.mark(queue, 0, NULL, &marker) != 0)
        agent_fail(job, "its queue cannot be waited for");
    else if (!agent_has_failed(job))
        ocl_await(job, queue, marker, "the kernel did not finish");
    agent_launch_after(job);
    agent_launch_end(job);
    return result;
}

static uint64_t on_range_launch(agent_call *call)
{
    return launch(call, 6);
}

static uint64_t on_task_launch(agent_call *call)
{
    return launch(call, 2);
}

/* clSetKernelArg(kernel, index, size, value) */
static uint64_t on_argument(agent_call *call)
{
    const uint64_t *a = call->arguments;
    uint64_t result = agent_proceed(call);
    argument given = {agent_pointer(a[0]), (uint32_t)a[1]};
    if ((int)result == 0 && a[2] == sizeof given.value && a[3])
        memcpy(&given.value, agent_pointer(a[3]), sizeof given.value);
    if ((int)result == 0)
        store_argument(given);
    return result;
}

static uint64_t on_shared_argument(agent_call *call)
{
    store_argument(
        (argument){agent_pointer(call->arguments[0]), (uint32_t)call->arguments[1], true});
    return agent_proceed(call);
}

static uint64_t on_clone(agent_call *call)
{
    void *original = agent_pointer(call->arguments[0]);
    void *clone = agent_pointer(agent_proceed(call));
    uint32_t count = 0;
    argument given;
    if (clone && !OCL_GET(ocl.kernel_info, clone, OCL_KERNEL_NUM_ARGS, &count))
        count = 0;
    for (uint32_t i = 0; i < count; i++)
        if (recall_argument(original, i, &given))
            store_argument((argument){clone, i, given.is_shared, given.value});
    return agent_address(clone);
}

static uint64_t on_new_buffer(agent_call *call)
{
    agent_buffer buffer;
    uint64_t handle = agent_proceed(call);
    describe(handle, &buffer);
    return handle;
}

static uint64_t on_new_queue(agent_call *call)
{
    uint64_t queue = agent_proceed(call);
    if (queue)
        ocl_remember_queue(agent_pointer(queue));
    return queue;
}

static uint64_t on_new_user_event(agent_call *call)
{
    uint64_t event = agent_proceed(call);
    ocl_remember_user_event(agent_pointer(event));
    return event;
}

static const agent_hook hooks[] = {
    {{"clEnqueueNDRangeKernel", .launches = true}, on_range_launch},
    {{"clEnqueueTask", .launches = true}, on_task_launch},
    {{"clSetKernelArg"}, on_argument},
    {{"clSetKernelArgSVMPointer"}, on_shared_argument},
    {{"clCloneKernel"}, on_clone},
    {{"clCreateBuffer"}, on_new_buffer},
    {{"clCreateBufferWithProperties"}, on_new_buffer},
    {{"clCreateCommandQueue"}, on_new_queue},
    {{"clCreateCommandQueueWithProperties"}, on_new_queue},
    {{"clCreateUserEvent"}, on_new_user_event},
    {{NULL}},
};

static const agent_import imports[] = {
    {"clGetPlatformIDs", &ocl.platforms},
    {"clGetPlatformInfo", &ocl.platform_info},
    {"clGetDeviceInfo", &ocl.device_info},
    {"clGetContextInfo", &ocl.context_info},
    {"clGetCommandQueueInfo", &ocl.queue_info},
    {"clGetMemObjectInfo", &ocl.memory_info},
    {"clGetKernelInfo", &ocl.kernel_info},
    {"clGetKernelArgInfo", &ocl.argument_info},
    {"clGetEventInfo", &ocl.event_info},
    {"clFlush", &ocl.flush},
    {"clRetainEvent", &ocl.retain_event},
    {"clReleaseEvent", &ocl.release_event},
    {"clReleaseMemObject", &ocl.release_memory},
    {"clReleaseCommandQueue", &ocl.release_queue},
    {"clEnqueueReadBuffer", &ocl.read},
    {"clEnqueueWriteBuffer", &ocl.write},
    {"clEnqueueCopyBuffer", &ocl.copy},
    {"clEnqueueMarkerWithWaitList", &ocl.mark},
    {"clCreateBuffer", &ocl.create_buffer},
    {"clCreateCommandQueue", &ocl.create_queue},
    {"clSetMemObjectDestructorCallback", &ocl.on_destruction},
    {NULL},
};

static const agent_runtime opencl = {
    .name = "opencl",
    .hooks = hooks,
    .imports = imports,
    .is_bound = &(bool){false},
    .resolve = resolve,
    .locate = locate,
    .copy = copy,
    .settle = settle,
};
AGENT_RUNTIME(opencl);
