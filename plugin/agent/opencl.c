/*
 * OpenCL. A buffer has no address there, so each gets a made-up one that is never used again, and a
 * sub-buffer lies inside its parent.
 */
#include <stdio.h>

#include "plugin/agent/opencl.h"

#define SPACING (UINT64_C(1) << 32)

enum {
    DEVICE_LIMIT = 64,
    /* Where the wait list starts among the arguments of each kind of launch. */
    RANGE_WAITS = 6,
    TASK_WAITS = 2,
};

ocl_functions ocl;
static const agent_runtime opencl;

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

static bool describe(uint64_t handle, agent_buffer *out);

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
        if (!describe(agent_address(parent), out) ||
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
    agent_set_space(out, &opencl, number_device(ocl_device_of(context)));
    ocl.on_destruction(memory, on_destroyed, NULL);
    agent_remember(out);
    return true;
}

/* False unless the word is the handle of a buffer. */
static bool describe(uint64_t handle, agent_buffer *out)
{
    return agent_recall(&opencl, agent_match_handle, &handle, NULL, out) ||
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

/* Something that the trace does not compare may have written to this buffer, if it is one. */
static void note_write(uint64_t handle)
{
    agent_buffer buffer;
    if (handle && agent_has_uninitialised() && describe(handle, &buffer) && buffer.is_uninitialised)
        agent_note_copy(&opencl, match_identity, &buffer);
}

/* While the hooks were off, any buffer may have been written. */
static void note_missed_calls(void)
{
    static uint32_t seen;
    uint32_t epoch = memsnap_agent.settings.epoch;
    if (__atomic_exchange_n(&seen, epoch, __ATOMIC_RELAXED) != epoch)
        agent_note_copy(&opencl, match_any, NULL);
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
    int error = (to_device ? AGENT_DIRECT(ocl.write) : ocl.read)(
        queue, memory, false, offset, buffer->size, bytes, 0, NULL, &event);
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

static void add_buffer(agent_job *job, uint32_t index, const ocl_parameter *parameter,
                       const char *name, agent_buffer *buffer)
{
    bool is_news = strcmp(buffer->name, name) != 0 || strcmp(buffer->type, parameter->type) != 0;
    memcpy(buffer->name, name, sizeof buffer->name);
    memcpy(buffer->type, parameter->type, sizeof buffer->type);
    buffer->argument = index;
    if (parameter->region && is_news)
        agent_remember(buffer);
    agent_add(job, buffer);
}

/* Whether the argument is memory, covered or not. */
static bool add_memory(agent_job *job, uint32_t index, const ocl_argument *given)
{
    agent_buffer buffer;
    char name[sizeof buffer.name];
    uint64_t word = ocl_value_word(&given->value);
    if (given->parameter.name[0])
        memcpy(name, given->parameter.name, sizeof name);
    else
        AGENT_SET(name, "arg%u", index);
    if (given->value.kind == OCL_NOT_SEEN)
        agent_leave_out(
            job,
            "argument '%s' was not seen being set, so it is not covered; trace from earlier "
            "on, or name the buffer with --device",
            name);
    else if (given->value.kind == OCL_SHARED && word)
        agent_leave_out(job, "%s is shared virtual memory, which is not covered", name);
    else if (word && describe(word, &buffer))
        add_buffer(job, index, &given->parameter, name, &buffer);
    else if (memory_type(word) - OCL_MEM_OBJECT_BUFFER <=
             OCL_MEM_OBJECT_PIPE - OCL_MEM_OBJECT_BUFFER)
        agent_leave_out(job, "%s is an image or a pipe, which is not covered", name);
    else
        return false;
    return true;
}

static void add_argument(agent_job *job, void *kernel, uint32_t index)
{
    ocl_argument given;
    ocl_get_argument(kernel, index, &given);
    const ocl_parameter *parameter = &given.parameter;
    const ocl_value *value = &given.value;
    uint32_t region = parameter->region;
    bool is_memory =
        region == OCL_KERNEL_ARG_ADDRESS_GLOBAL || region == OCL_KERNEL_ARG_ADDRESS_CONSTANT;
    if ((is_memory || !region) && add_memory(job, index, &given))
        return;
    uint64_t size = value->size, null = 0;
    /* The handle of a sampler or a queue differs from run to run, and says nothing. */
    if ((!region || strcmp(parameter->type, "sampler_t") == 0 ||
         strcmp(parameter->type, "queue_t") == 0) &&
        ocl_is_object(ocl_value_word(value)))
        return;
    if (value->kind != OCL_NO_BYTES)
        agent_add_scalar(job, index, parameter->name, parameter->type, value->bytes, size);
    else if (is_memory)
        agent_add_scalar(job, index, parameter->name, parameter->type, &null, sizeof null);
    else
        agent_add_scalar(job, index, parameter->name, MS_OPENCL_LOCAL, &size, sizeof size);
}

/* clEnqueueNDRangeKernel(queue, kernel, dimensions, offsets, global sizes, local sizes, ...) */
static void set_range(agent_job *job, const uint64_t *arguments)
{
    uint32_t dimensions = (uint32_t)arguments[2];
    const size_t *global = agent_pointer(arguments[4]), *local = agent_pointer(arguments[5]);
    if (!global || dimensions > AGENT_COUNT(job->wire.grid))
        return;
    job->wire.dimensions = dimensions;
    for (uint32_t i = 0; i < dimensions; i++) {
        job->wire.grid[i] = global[i];
        job->wire.block[i] = local ? local[i] : 0;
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
    if (!job) {
        for (uint32_t i = 0; i < count && agent_has_uninitialised(); i++)
            note_write(ocl_argument_word(kernel, i));
        return agent_proceed(call);
    }
    note_missed_calls();
    job->queue = queue;
    if (first == RANGE_WAITS) {
        set_range(job, call->arguments);
    } else {
        job->wire.dimensions = 1;
        job->wire.grid[0] = job->wire.block[0] = 1;
    }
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
    return launch(call, RANGE_WAITS);
}

static uint64_t on_task_launch(agent_call *call)
{
    return launch(call, TASK_WAITS);
}

/* clSetKernelArg(kernel, index, size, value) */
static uint64_t on_argument(agent_call *call)
{
    const uint64_t *a = call->arguments;
    uint64_t result = agent_proceed(call);
    if ((int)result == 0)
        ocl_set_argument(agent_pointer(a[0]), (uint32_t)a[1], a[3] ? OCL_BYTES : OCL_NO_BYTES,
                         agent_pointer(a[3]), a[2]);
    return result;
}

/* clSetKernelArgSVMPointer(kernel, index, pointer) */
static uint64_t on_shared_argument(agent_call *call)
{
    const uint64_t *a = call->arguments;
    uint64_t result = agent_proceed(call);
    if ((int)result == 0)
        ocl_set_argument(agent_pointer(a[0]), (uint32_t)a[1], OCL_SHARED, &a[2], sizeof a[2]);
    return result;
}

static uint64_t on_new_kernel(agent_call *call)
{
    uint64_t kernel = agent_proceed(call);
    ocl_start_kernel(agent_pointer(kernel), NULL);
    return kernel;
}

/* clCreateKernelsInProgram(program, room, kernels, count) */
static uint64_t on_new_kernels(agent_call *call)
{
    uint32_t own_count = 0;
    if (!call->arguments[3])
        call->arguments[3] = agent_address(&own_count);
    uint64_t result = agent_proceed(call);
    void **kernels = agent_pointer(call->arguments[2]);
    const uint32_t *count = agent_pointer(call->arguments[3]);
    for (uint32_t i = 0; (int)result == 0 && kernels && i < *count; i++)
        ocl_start_kernel(kernels[i], NULL);
    return result;
}

static uint64_t on_clone(agent_call *call)
{
    uint64_t clone = agent_proceed(call);
    ocl_start_kernel(agent_pointer(clone), agent_pointer(call->arguments[0]));
    return clone;
}

static uint64_t create_buffer(agent_call *call, uint64_t host_pointer)
{
    agent_buffer buffer;
    uint64_t handle = agent_proceed(call);
    note_missed_calls();
    if (handle && !agent_recall(&opencl, agent_match_handle, &handle, NULL, &buffer))
        describe_new(handle, !host_pointer, &buffer);
    return handle;
}

/* clCreateBuffer(context, flags, size, host pointer, error) */
static uint64_t on_new_buffer(agent_call *call)
{
    return create_buffer(call, call->arguments[3]);
}

/* Its properties, which come before the flags, may import memory that has contents. */
static uint64_t on_new_buffer_with_properties(agent_call *call)
{
    const uint64_t *properties = agent_pointer(call->arguments[1]);
    return create_buffer(call, call->arguments[4] | (properties ? *properties : 0));
}

/* (queue, buffer, ...) */
static uint64_t on_write(agent_call *call)
{
    note_write(call->arguments[1]);
    return agent_proceed(call);
}

/* (queue, source, buffer, ...) */
static uint64_t on_copy(agent_call *call)
{
    note_write(call->arguments[2]);
    return agent_proceed(call);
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
    {{"clCreateKernel"}, on_new_kernel},
    {{"clCreateKernelsInProgram"}, on_new_kernels},
    {{"clCloneKernel"}, on_clone},
    {{"clCreateBuffer"}, on_new_buffer},
    {{"clCreateBufferWithProperties"}, on_new_buffer_with_properties},
    {{"clEnqueueWriteBuffer"}, on_write},
    {{"clEnqueueWriteBufferRect"}, on_write},
    {{"clEnqueueFillBuffer"}, on_write},
    {{"clEnqueueMapBuffer"}, on_write},
    {{"clEnqueueCopyBuffer"}, on_copy},
    {{"clEnqueueCopyBufferRect"}, on_copy},
    {{"clEnqueueCopyImageToBuffer"}, on_copy},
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
