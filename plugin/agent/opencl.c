/* OpenCL: the functions that are hooked, and what the agent learns from the simple ones. */
#include "plugin/agent/opencl.h"

ocl_functions ocl;

static bool locate(agent_buffer *buffer)
{
    agent_buffer holder;
    if (!agent_recall(&ocl_runtime, agent_match_holder, buffer, NULL, &holder))
        return false;
    if (!buffer->handle)
        buffer->handle = holder.handle;
    return true;
}

static bool resolve(agent_job *job, const agent_buffer *request, agent_buffer *out)
{
    (void)job;
    if (!(request->flags & MS_REQUEST_HANDLE) || !ocl_describe(request->address, out))
        return false;
    if (request->size && request->size < out->size)
        out->size = request->size;
    return true;
}

static bool settle(agent_job *job, const agent_buffer *buffer)
{
    void *context;
    return OCL_GET(ocl.memory_info, agent_pointer(buffer->handle), OCL_MEM_CONTEXT, &context) &&
           ocl_drain_context(job, context);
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

/* clSetKernelExecInfo(kernel, what, size, value) */
static uint64_t on_kernel_info(agent_call *call)
{
    const uint64_t *a = call->arguments;
    uint64_t result = agent_proceed(call);
    if ((int)result == 0 && (uint32_t)a[1] == OCL_KERNEL_EXEC_INFO_SVM_PTRS)
        ocl_set_argument(agent_pointer(a[0]), OCL_INDIRECT_POINTERS, OCL_SHARED, &a[2],
                         sizeof a[2]);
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

static uint64_t create_buffer(agent_call *call, bool has_contents)
{
    uint64_t handle = agent_proceed(call);
    ocl_note_new_buffer(handle, has_contents);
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
    return create_buffer(call, call->arguments[4] || (properties && *properties));
}

/* (queue, buffer, ...) */
static uint64_t on_write(agent_call *call)
{
    ocl_note_write(call->arguments[1]);
    return agent_proceed(call);
}

/* (queue, source, buffer, ...) */
static uint64_t on_copy(agent_call *call)
{
    ocl_note_write(call->arguments[2]);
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
    {{"clEnqueueNDRangeKernel", .launches = true}, ocl_on_range_launch},
    {{"clEnqueueTask", .launches = true}, ocl_on_task_launch},
    {{"clSetKernelArg"}, on_argument},
    {{"clSetKernelArgSVMPointer"}, on_shared_argument},
    {{"clSetKernelExecInfo"}, on_kernel_info},
    {{"clBuildProgram"}, ocl_on_build},
    {{"clCompileProgram"}, ocl_on_compile},
    {{"clLinkProgram"}, ocl_on_link},
    {{"clGetProgramBuildInfo"}, ocl_on_build_info},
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
    {"clGetProgramInfo", &ocl.program_info},
    {"clGetProgramBuildInfo", &ocl.build_info},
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

const agent_runtime ocl_runtime = {
    .name = "opencl",
    .hooks = hooks,
    .imports = imports,
    .is_bound = &(bool){false},
    .resolve = resolve,
    .locate = locate,
    .copy = ocl_copy,
    .settle = settle,
};
AGENT_RUNTIME(ocl_runtime);
