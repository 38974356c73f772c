/*
 * CUDA, at the driver API, which cudart and every library on top of it go through. Copies follow a
 * launch on its own stream, so that no other stream is made to wait, and no capture is disturbed.
 */
#include "plugin/agent/cuda.h"

drv_functions drv;

static void *request_context;

/* Adds to the number of captures known to be under way, and returns it. */
static int count_captures(int change)
{
    static int count;
    static uint32_t epoch;
    agent_lock();
    count = (epoch == memsnap_agent.settings.epoch ? count : 0) + change;
    count = count < 0 ? 0 : count;
    epoch = memsnap_agent.settings.epoch;
    int result = count;
    agent_unlock();
    return result;
}

static bool check(agent_job *job, int error, const char *what)
{
    const char *name = NULL;
    if (!error)
        return true;
    if (!drv.error_name || drv.error_name(error, &name) != 0 || !name)
        name = "CUDA error";
    return agent_fail(job, "%s: %s (%d)", what, name, error);
}

static bool await(agent_job *job, const char *late, const char *faulty)
{
    agent_deadline deadline = agent_deadline_start();
    int error;
    while ((error = drv.query_stream(job->queue)) == DRV_ERROR_NOT_READY)
        if (!agent_deadline_wait(&deadline))
            return agent_fail_timeout(job, late);
    return check(job, error, faulty);
}

static bool is_capturing(void *stream)
{
    int status = 0;
    int error = drv.is_capturing ? drv.is_capturing(stream, &status) : 0;
    return error ? error == DRV_ERROR_STREAM_CAPTURE_IMPLICIT : status != 0;
}

/*
 * Swaps this thread's stream capture mode. In the default one, another thread's capture forbids
 * this one's queries, and is spoiled by them.
 */
static void exchange_mode(int *mode)
{
    if (drv.exchange_capture_mode)
        drv.exchange_capture_mode(mode);
}

/* Memory from a pool or from cuMemMap has no context of its own. */
void *drv_context_of(const agent_buffer *buffer)
{
    void *context = agent_pointer(buffer->handle);
    if (!context && drv.current_context(&context) != 0)
        context = NULL;
    return context ? context : request_context;
}

static bool enter_context(agent_job *job, const agent_buffer *buffer)
{
    void *context = drv_context_of(buffer);
    if (!context)
        return agent_fail(job, "select a thread that has a current CUDA context");
    return check(job, drv.push_context(context), "the buffer's context cannot be used");
}

static void leave_context(void)
{
    void *context;
    drv.pop_context(&context);
}

static bool settle(agent_job *job, const agent_buffer *buffer)
{
    if (!enter_context(job, buffer))
        return false;
    int device;
    if (!buffer->handle && !drv.current_device(&device) && device != agent_device_of(buffer))
        agent_note(job, "kernels on %s were not waited for, as the selected thread uses device %d",
                   buffer->space, device);
    int mode = DRV_STREAM_CAPTURE_MODE_RELAXED;
    exchange_mode(&mode);
    bool idle = count_captures(0) || is_capturing(NULL)
                    ? agent_fail(job, "a stream is being captured into a graph, which waiting for "
                                      "the device would spoil")
                    : check(job, drv.synchronize(), "the device is in error");
    leave_context();
    return idle;
}

static bool copy(agent_job *job, const agent_buffer *buffer, void *bytes, bool to_device)
{
    int error;
    if (job->runtime == &agent_cuda && drv.read_async) {
        error = drv.read_async(bytes, buffer->address, buffer->size, job->queue);
        if (!error && !await(job, "a buffer was not copied", "a buffer was not copied")) {
            job->is_abandoned = true;
            return false;
        }
    } else {
        if (!enter_context(job, buffer))
            return false;
        error = to_device ? drv.write(buffer->address, bytes, buffer->size)
                          : drv.read(bytes, buffer->address, buffer->size);
        /* A write from pageable memory may return before it has arrived. */
        error = !error && to_device ? drv.synchronize() : error;
        leave_context();
    }
    if (error)
        agent_note(job, "%s could not be copied: CUDA error %d", buffer->name, error);
    return !error;
}

static bool locate(agent_buffer *buffer)
{
    agent_buffer now;
    if (!drv_find_allocation(buffer->address, &now) || !agent_match_holder(&now, buffer))
        return false;
    buffer->handle = now.handle;
    return true;
}

static bool resolve(agent_job *job, const agent_buffer *request, agent_buffer *out)
{
    if ((request->flags & MS_REQUEST_ON_HOST) || !drv_find_allocation(request->address, out))
        return false;
    agent_remember(out);
    if (request->address != out->address)
        out->flags = 0;
    out->size -= request->address - out->address;
    out->address = request->address;
    memcpy(out->name, request->name, sizeof out->name);
    if (!request->size)
        agent_limit(job, out);
    else if (request->size < out->size)
        out->size = request->size;
    return true;
}

static const char *describe_kernel(drv_launch *launch)
{
    const char *name = NULL;
    if (drv.function.name && drv.function.name(&name, launch->kernel) == 0)
        launch->queries = &drv.function;
    else if (drv.kernel.name && drv.kernel.name(&name, launch->kernel) == 0)
        launch->queries = &drv.kernel;
    return launch->queries && name ? name : "kernel";
}

static uint64_t run_traced(agent_job *job, agent_call *call, const drv_launch *launch)
{
    int mode = DRV_STREAM_CAPTURE_MODE_RELAXED;
    exchange_mode(&mode);
    job->queue = launch->stream;
    if (launch->kernel && !launch->is_opaque) {
        drv_add_buffers(job, launch);
    } else {
        agent_add_known(job, &agent_cuda);
        if (!job->wire.buffer_count)
            agent_leave_out(
                job, "this launch is compared over the buffers allocated or used since tracing "
                     "began, and there are none; name them with --device");
    }
    await(job, "earlier work did not finish", "the device was already in error");
    agent_launch_before(job);
    exchange_mode(&mode);

    uint64_t result = agent_proceed(call);
    exchange_mode(&mode);
    if (check(job, (int)result, "the launch was refused") && !agent_has_failed(job) &&
        !await(job, "the kernel did not finish", "the kernel faulted") &&
        drv.query_stream(job->queue) != DRV_ERROR_NOT_READY)
        job->wire.flags |= MS_JOB_FAULTED;
    agent_launch_after(job);
    exchange_mode(&mode);
    return result;
}

/* A launch without a kernel is a graph's. */
static uint64_t trace_launch(agent_call *call, drv_launch launch)
{
    if (!launch.stream && strstr(call->slot->hook, "_ptsz"))
        launch.stream = agent_pointer(DRV_STREAM_PER_THREAD);
    launch.name = launch.kernel ? describe_kernel(&launch) : "graph";
    /* A captured launch does not run now, but its buffers are those of a graph to come. */
    if (is_capturing(launch.stream)) {
        int mode = DRV_STREAM_CAPTURE_MODE_RELAXED;
        exchange_mode(&mode);
        if (launch.kernel)
            drv_remember_buffers(&launch);
        exchange_mode(&mode);
        return agent_proceed(call);
    }
    agent_job *job = agent_launch_begin(call, launch.name);
    if (!job)
        return agent_proceed(call);
    uint64_t result = run_traced(job, call, &launch);
    agent_launch_end(job);
    return result;
}

#define ARGUMENT(index) agent_pointer(call->arguments[index])

/* (kernel, grid x y z, block x y z, shared memory, stream, parameters, extra) */
static uint64_t on_launch(agent_call *call)
{
    bool has_extra = !strstr(call->slot->hook, "Cooperative");
    if (!ARGUMENT(0))
        return agent_proceed(call);
    return trace_launch(
        call, (drv_launch){ARGUMENT(0), ARGUMENT(8), ARGUMENT(9), has_extra ? ARGUMENT(10) : NULL});
}

/* (configuration, kernel, parameters, extra) */
static uint64_t on_configured_launch(agent_call *call)
{
    void *stream;
    if (!ARGUMENT(1) ||
        !agent_peek(call->arguments[0] + DRV_LAUNCH_CONFIG_STREAM_OFFSET, &stream, sizeof stream))
        return agent_proceed(call);
    return trace_launch(call, (drv_launch){ARGUMENT(1), stream, ARGUMENT(2), ARGUMENT(3)});
}

/* (kernel, width, height, stream), or less: the parameters were set by earlier calls. */
static uint64_t on_old_launch(agent_call *call)
{
    void *stream = strstr(call->slot->hook, "Async") ? ARGUMENT(3) : NULL;
    return ARGUMENT(0) ? trace_launch(call, (drv_launch){ARGUMENT(0), stream, .is_opaque = true})
                       : agent_proceed(call);
}

static uint64_t on_multiple_devices(agent_call *call)
{
    agent_job *job = agent_launch_begin(call, "multi-device launch");
    uint64_t result = agent_proceed(call);
    if (job) {
        agent_fail(job, "it runs on several devices at once");
        agent_launch_end(job);
    }
    return result;
}

/* (graph, stream) */
static uint64_t on_graph_launch(agent_call *call)
{
    return trace_launch(call, (drv_launch){.stream = ARGUMENT(1)});
}

/* (&pointer, ...) */
static uint64_t on_allocate(agent_call *call)
{
    uint64_t result = agent_proceed(call);
    agent_buffer buffer;
    if ((int)result == 0 && drv_find_allocation(*(const uint64_t *)ARGUMENT(0), &buffer))
        agent_remember(&buffer);
    return result;
}

/* (&pointer, &size, module, name). Either result may be unwanted. */
static uint64_t on_global(agent_call *call)
{
    uint64_t address = 0, size = 0;
    if (!call->arguments[0] != !call->arguments[1]) {
        call->arguments[0] = call->arguments[0] ? call->arguments[0] : agent_address(&address);
        call->arguments[1] = call->arguments[1] ? call->arguments[1] : agent_address(&size);
    }
    uint64_t result = agent_proceed(call);
    if ((int)result == 0 && call->arguments[0])
        drv_remember_global(ARGUMENT(3), *(const uint64_t *)ARGUMENT(0),
                            *(const size_t *)ARGUMENT(1));
    return result;
}

/* cudart's __cudaRegisterVar(module, shadow, address, name, ...), before libcuda is even loaded. */
static uint64_t on_register_variable(agent_call *call)
{
    if (ARGUMENT(3))
        drv_expect_global(ARGUMENT(3));
    return agent_proceed(call);
}

static uint64_t on_begin_capture(agent_call *call)
{
    uint64_t result = agent_proceed(call);
    if ((int)result == 0)
        count_captures(1);
    return result;
}

/* Even an end that fails may end the capture, so the stream is asked. */
static uint64_t on_end_capture(agent_call *call)
{
    void *stream = !ARGUMENT(0) && strstr(call->slot->hook, "_ptsz")
                       ? agent_pointer(DRV_STREAM_PER_THREAD)
                       : ARGUMENT(0);
    bool was_capturing = is_capturing(stream);
    uint64_t result = agent_proceed(call);
    if (was_capturing && !is_capturing(stream))
        count_captures(-1);
    return result;
}

/* Functions that take a stream come in two forms, for the two meanings of stream 0. */
// clang-format off
#define BOTH(name, launches, run) {{name, launches}, run}, {{name "_ptsz", launches}, run}
// clang-format on

static const agent_hook hooks[] = {
    BOTH("cuLaunchKernel", true, on_launch),
    BOTH("cuLaunchCooperativeKernel", true, on_launch),
    BOTH("cuLaunchKernelEx", true, on_configured_launch),
    BOTH("cuGraphLaunch", true, on_graph_launch),
    BOTH("cuStreamBeginCapture_v2", false, on_begin_capture),
    BOTH("cuStreamBeginCaptureToGraph", false, on_begin_capture),
    BOTH("cuStreamEndCapture", false, on_end_capture),
    BOTH("cuMemAllocAsync", false, on_allocate),
    BOTH("cuMemAllocFromPoolAsync", false, on_allocate),
    {{"cuLaunch", .launches = true}, on_old_launch},
    {{"cuLaunchGrid", .launches = true}, on_old_launch},
    {{"cuLaunchGridAsync", .launches = true}, on_old_launch},
    {{"cuLaunchCooperativeKernelMultiDevice", .launches = true}, on_multiple_devices},
    {{"cuMemAlloc_v2"}, on_allocate},
    {{"cuMemAllocPitch_v2"}, on_allocate},
    {{"cuMemAllocManaged"}, on_allocate},
    {{"cuModuleGetGlobal_v2"}, on_global},
    {{"cuLibraryGetGlobal"}, on_global},
    {{"__cudaRegisterVar"}, on_register_variable, .needs_no_runtime = true},
    {{"cuGetProcAddress", .only_discovers = true}},
    {{"cuGetProcAddress_v2", .only_discovers = true}},
    {{NULL}},
};

/* Reports the entry points that the driver gives cudart, which need not be its exports. */
static void discover(void)
{
    int version = 0;
    if (!drv.find_entry || !drv.version || drv.version(&version) != 0)
        return;
    for (const agent_hook *hook = hooks; hook->wire.name; hook++) {
        const char *full = hook->wire.name;
        char name[MS_HOOK_NAME_SIZE];
        AGENT_SET(name, "%.*s", (int)strcspn(full, "_"), full);
        void *function = NULL;
        int status;
        uint64_t flags = strstr(full, "_ptsz") ? DRV_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM
                                               : DRV_GET_PROC_ADDRESS_LEGACY_STREAM;
        if (hook->run && name[0] &&
            AGENT_DIRECT(drv.find_entry)(name, &function, version, flags, &status) == 0 && function)
            agent_add_alias(full, function);
    }
}

static void prepare(void)
{
    if (drv.current_context(&request_context) != 0)
        request_context = NULL;
}

static const agent_import imports[] = {
    {"cuPointerGetAttributes", &drv.pointer_attributes},
    {"cuMemGetAddressRange_v2", &drv.address_range},
    {"cuMemcpyDtoH_v2", &drv.read},
    {"cuMemcpyHtoD_v2", &drv.write},
    {"cuStreamQuery", &drv.query_stream},
    {"cuCtxGetCurrent", &drv.current_context},
    {"cuCtxGetDevice", &drv.current_device},
    {"cuCtxPushCurrent_v2", &drv.push_context},
    {"cuCtxPopCurrent_v2", &drv.pop_context},
    {"cuCtxSynchronize", &drv.synchronize},
    {"cuMemcpyDtoHAsync_v2", &drv.read_async, true},
    {"cuStreamIsCapturing", &drv.is_capturing, true},
    {"cuThreadExchangeStreamCaptureMode", &drv.exchange_capture_mode, true},
    {"cuGetErrorName", &drv.error_name, true},
    {"cuDriverGetVersion", &drv.version, true},
    {"cuGetProcAddress_v2", &drv.find_entry, true},
    {"cuFuncGetName", &drv.function.name, true},
    {"cuFuncGetParamInfo", &drv.function.parameter, true},
    {"cuFuncGetModule", &drv.function.module, true},
    {"cuModuleGetGlobal_v2", &drv.function.global, true},
    {"cuKernelGetName", &drv.kernel.name, true},
    {"cuKernelGetParamInfo", &drv.kernel.parameter, true},
    {"cuKernelGetLibrary", &drv.kernel.module, true},
    {"cuLibraryGetGlobal", &drv.kernel.global, true},
    {NULL},
};

const agent_runtime agent_cuda = {
    .name = "cuda",
    .hooks = hooks,
    .imports = imports,
    .is_bound = &(bool){false},
    .may_pool = true,
    .resolve = resolve,
    .locate = locate,
    .copy = copy,
    .settle = settle,
    .prepare = prepare,
    .discover = discover,
};
AGENT_RUNTIME(agent_cuda);
