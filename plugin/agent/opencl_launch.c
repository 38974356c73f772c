/* A traced OpenCL launch: its arguments, the memory that they reach, and waiting for it. */
#include "plugin/agent/opencl.h"

enum {
    /* Where the wait list's length is among the arguments. The list and the event follow it. */
    RANGE_WAITS = 6,
    TASK_WAITS = 2,
    MARGIN = 64 << 10,     /* what is watched of a parent on each side of a sub-buffer */
    BATCH_LIMIT = 1 << 20, /* bytes, past which a wait for each copy costs nothing to speak of */
};

static void add_buffer(agent_job *job, uint32_t index, const ocl_parameter *parameter,
                       const char *name, agent_buffer *buffer)
{
    uint64_t source = agent_address(parameter->program.source);
    bool is_news = strcmp(buffer->name, name) != 0 || strcmp(buffer->type, parameter->type) != 0 ||
                   buffer->base != source;
    buffer->base = source;
    buffer->flags = parameter->program.is_unasked ? MS_BUFFER_UNASKED : 0;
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
    else if (word && ocl_describe(word, &buffer))
        add_buffer(job, index, &given->parameter, name, &buffer);
    else if (ocl_is_image_or_pipe(word))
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

/* The part of `parent` next to a sub-buffer that is in no other buffer of the job. */
static void add_margin(agent_job *job, const agent_buffer *inner, const agent_buffer *parent,
                       bool is_after)
{
    uint64_t edge = inner->address + (is_after ? inner->size : 0);
    uint64_t size = is_after ? parent->address + parent->size - edge : edge - parent->address;
    size = size < MARGIN ? size : MARGIN;
    for (const agent_buffer *other = job->buffers; other < job->buffers + job->wire.buffer_count;
         other++) {
        uint64_t start = other->address, end = start + other->size;
        if (other->identity != inner->identity || (is_after ? end <= edge : start >= edge))
            continue;
        uint64_t gap = is_after ? (start > edge ? start - edge : 0) : (end < edge ? edge - end : 0);
        size = gap < size ? gap : size;
    }
    agent_buffer margin = *inner;
    margin.address = is_after ? edge : edge - size;
    margin.size = size;
    margin.handle = parent->handle;
    margin.flags |= MS_BUFFER_MARGIN;
    AGENT_SET(margin.name, "(%s %.100s)", is_after ? "after" : "before", inner->name);
    agent_add(job, &margin);
}

static void add_margins(agent_job *job)
{
    for (uint32_t i = 0, count = job->wire.buffer_count; i < count; i++) {
        void *handle = NULL;
        agent_buffer parent;
        if (!OCL_GET(ocl.memory_info, agent_pointer(job->buffers[i].handle),
                     OCL_MEM_ASSOCIATED_MEMOBJECT, &handle) ||
            !handle || !ocl_describe(agent_address(handle), &parent))
            continue;
        add_margin(job, &job->buffers[i], &parent, true);
        add_margin(job, &job->buffers[i], &parent, false);
    }
}

/* A margin is no input or output of the kernel's, unless it changed. */
static void drop_unchanged_margins(agent_job *job)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < job->wire.buffer_count; i++) {
        const agent_buffer *buffer = &job->buffers[i];
        if (buffer->flags & MS_BUFFER_MARGIN) {
            if (!buffer->before || !buffer->after ||
                memcmp(agent_pointer(buffer->before), agent_pointer(buffer->after), buffer->size) ==
                    0)
                continue;
            agent_note(job,
                       "%s lies outside a sub-buffer, and changed: the kernel wrote out of bounds, "
                       "unless another queue was writing there",
                       buffer->name);
        }
        if (kept++ != i)
            job->buffers[kept - 1] = *buffer;
    }
    job->wire.buffer_count = kept;
}

static bool is_small(const agent_job *job)
{
    uint64_t size = 0;
    for (uint32_t i = 0; i < job->wire.buffer_count; i++)
        size += job->buffers[i].size;
    return size && size <= BATCH_LIMIT;
}

/* Makes the call, and sees to the wait for its kernel. */
static uint64_t run_kernel(agent_job *job, const agent_call *call, size_t first)
{
    void *own_event = NULL, **event = agent_pointer(call->arguments[first + 2]);
    agent_call changed = *call;
    if (!event && !agent_has_failed(job))
        changed.arguments[first + 2] = agent_address(&own_event);
    uint64_t result = agent_proceed(&changed);
    if ((int)result)
        agent_fail(job, "the launch was refused with OpenCL error %d", (int)result);
    if (agent_has_failed(job))
        return result;
    if (event ? ocl.retain_event(*event) != 0 : !own_event)
        agent_fail(job, "it cannot be waited for");
    else
        ocl_await_later(job, event ? *event : own_event, "the kernel did not finish");
    return result;
}

static uint64_t trace_launch(agent_job *job, const agent_call *call, size_t first, uint32_t count)
{
    void *kernel = agent_pointer(call->arguments[1]);
    uint32_t wait_count = (uint32_t)call->arguments[first];
    void *const *waits = agent_pointer(call->arguments[first + 1]);
    bool has_what = memsnap_agent.settings.asks_before;
    ocl_note_missed_calls();
    for (uint32_t i = 0; i < count; i++)
        add_argument(job, kernel, i);
    if (ocl_argument_word(kernel, OCL_INDIRECT_POINTERS))
        agent_leave_out(job, "it was given shared virtual memory through clSetKernelExecInfo, "
                             "which is not covered");
    if (!has_what)
        add_margins(job);
    bool is_batch = !has_what && is_small(job) && ocl_is_flowing(job->queue, wait_count, waits);
    if (!is_batch)
        ocl_drain(job, job->queue, wait_count, waits);
    ocl_set_batching(is_batch);
    agent_launch_before(job);
    uint64_t result = run_kernel(job, call, first);
    agent_launch_after(job);
    ocl_await_batch(job);
    ocl_set_batching(false);
    drop_unchanged_margins(job);
    /* No report shows what a launch that was not compared has written. */
    for (uint32_t i = 0; i < count && agent_has_failed(job); i++)
        ocl_note_write(ocl_argument_word(kernel, i));
    agent_launch_end(job);
    return result;
}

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
            ocl_note_write(ocl_argument_word(kernel, i));
        return agent_proceed(call);
    }
    job->queue = queue;
    if (first == RANGE_WAITS) {
        set_range(job, call->arguments);
    } else {
        job->wire.dimensions = 1;
        job->wire.grid[0] = job->wire.block[0] = 1;
    }
    return trace_launch(job, call, first, count);
}

uint64_t ocl_on_range_launch(agent_call *call)
{
    return launch(call, RANGE_WAITS);
}

uint64_t ocl_on_task_launch(agent_call *call)
{
    return launch(call, TASK_WAITS);
}
