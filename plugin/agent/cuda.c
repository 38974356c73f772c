/*
 * CUDA, at the driver API, which cudart and every library on top of it go through. Copies follow a
 * launch on its own stream, so that no other stream is made to wait, and no capture is disturbed.
 */
#include "plugin/agent/cuda.h"

#include <dlfcn.h>

drv_functions drv;

static void *request_context;
static _Thread_local bool is_tracing_here;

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
    drv_relax();
    bool idle = drv_is_any_capturing()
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
        if (to_device)
            drv_note_write(buffer->address);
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
    drv_note_missed_calls();
    agent_remember(out);
    uint64_t whole_size = out->size;
    if (request->address != out->address)
        out->flags = 0;
    out->size -= request->address - out->address;
    out->address = request->address;
    memcpy(out->name, request->name, sizeof out->name);
    if (!request->size)
        agent_limit(job, out);
    else if (request->size < out->size)
        out->size = request->size;
    if (out->size != whole_size)
        out->allocation = out->is_uninitialised = 0;
    return true;
}

static void add_buffers(agent_job *job, const drv_launch *launch)
{
    drv_note_missed_calls();
    if (launch->graph) {
        drv_add_graph(job, launch->graph);
    } else if (launch->is_opaque) {
        agent_add_known(job, &agent_cuda);
        agent_leave_out(job, "this launch's parameters cannot be seen, so it is compared over the "
                             "buffers allocated or used since tracing began");
    } else {
        drv_add_buffers(job, launch);
    }
    for (size_t i = 0; launch->grid && i < 3; i++) {
        job->wire.grid[i] = launch->grid[i];
        job->wire.block[i] = launch->block[i];
        if (!i || launch->grid[i] != 1 || launch->block[i] != 1)
            job->wire.dimensions = (uint32_t)i + 1;
    }
}

/*
 * NCCL's kernels wait for their peers. Where one thread launches them all, none can finish before
 * the last is launched, so after the first has run out of time no other is waited for.
 */
static void await_kernel(agent_job *job, const char *name)
{
    static uint32_t stuck_generation;
    uint32_t generation = job->wire.generation + 1;
    bool is_collective = strstr(name, "ncclDevKernel") || strstr(name, "ncclKernel");
    if (is_collective && __atomic_load_n(&stuck_generation, __ATOMIC_RELAXED) == generation) {
        agent_fail(job,
                   "NCCL's kernels wait for each other, and an earlier one did not finish alone");
    } else if (!await(job, "the kernel did not finish", "the kernel faulted")) {
        if (drv.query_stream(job->queue) != DRV_ERROR_NOT_READY)
            job->wire.flags |= MS_JOB_FAULTED;
        else if (is_collective)
            __atomic_store_n(&stuck_generation, generation, __ATOMIC_RELAXED);
    }
}

/* Whether the job holds all that the launch may have written. */
static bool has_seen_everything(const agent_job *job)
{
    return !agent_has_failed(job) && !memsnap_agent.settings.asks_before &&
           !memchr(job->wire.notes, MS_NOTE_LEFT_OUT, job->wire.notes_size);
}

static uint64_t run_traced(agent_job *job, agent_call *call, const drv_launch *launch)
{
    int mode = drv_relax();
    uint64_t copies = drv_count_copies();
    job->queue = launch->stream;
    add_buffers(job, launch);
    if (await(job, "earlier work did not finish", "the device was already in error"))
        drv_await_other_streams(job);
    agent_launch_before(job);
    drv_restore(mode);

    is_tracing_here = true;
    uint64_t result = agent_proceed(call);
    is_tracing_here = false;
    mode = drv_relax();
    if (check(job, (int)result, "the launch was refused") && !agent_has_failed(job))
        await_kernel(job, launch->kernel.name);
    agent_launch_after(job);
    drv_restore(mode);
    drv_note_copies_since(job, copies);
    if (!has_seen_everything(job))
        drv_note_unseen_writes();
    return result;
}

static uint64_t trace_launch(agent_call *call, void *kernel, drv_launch launch)
{
    if (!kernel && !launch.graph)
        return agent_proceed(call);
    launch.stream = drv_stream_of(call, launch.stream);
    launch.kernel = kernel ? drv_describe(kernel) : (drv_kernel){.name = "graph"};
    /* A captured launch does not run now, but its buffers are those of a graph to come. */
    if (drv_is_capturing(launch.stream)) {
        int mode = drv_relax();
        if (kernel)
            drv_remember_buffers(&launch);
        drv_restore(mode);
        return agent_proceed(call);
    }
    agent_job *job = agent_launch_begin(call, launch.kernel.name);
    if (job) {
        uint64_t result = run_traced(job, call, &launch);
        agent_launch_end(job);
        return result;
    }
    uint64_t result = agent_proceed(call);
    /* The driver may serve one entry point through another, and the outer one decides. */
    if ((int)result == 0 && !is_tracing_here) {
        drv_note_unseen_writes();
        drv_note_stream(launch.stream);
    }
    return result;
}

/* (kernel, grid x y z, block x y z, shared memory, stream, parameters, extra) */
static uint64_t launch_with(agent_call *call, void **extra)
{
    unsigned sizes[6];
    for (size_t i = 0; i < AGENT_COUNT(sizes); i++)
        sizes[i] = (unsigned)call->arguments[1 + i];
    return trace_launch(
        call, DRV_ARGUMENT(0),
        (drv_launch){.stream = DRV_ARGUMENT(8), DRV_ARGUMENT(9), extra, sizes, sizes + 3});
}

static uint64_t on_launch(agent_call *call)
{
    return launch_with(call, DRV_ARGUMENT(10));
}

static uint64_t on_cooperative_launch(agent_call *call)
{
    return launch_with(call, NULL);
}

/* (configuration, kernel, parameters, extra) */
static uint64_t on_configured_launch(agent_call *call)
{
    const drv_launch_config *config = DRV_ARGUMENT(0);
    if (!config)
        return agent_proceed(call);
    return trace_launch(call, DRV_ARGUMENT(1),
                        (drv_launch){.stream = config->stream,
                                     DRV_ARGUMENT(2),
                                     DRV_ARGUMENT(3),
                                     config->grid,
                                     config->block});
}

/* (kernel, width, height, stream), or less: the parameters were set by earlier calls. */
static uint64_t on_old_launch(agent_call *call)
{
    void *stream = strstr(call->slot->hook, "Async") ? DRV_ARGUMENT(3) : NULL;
    return trace_launch(call, DRV_ARGUMENT(0), (drv_launch){.stream = stream, .is_opaque = true});
}

static uint64_t on_multiple_devices(agent_call *call)
{
    agent_job *job = agent_launch_begin(call, "multi-device launch");
    uint64_t result = agent_proceed(call);
    drv_note_unseen_writes();
    if (job) {
        agent_fail(job, "it runs on several devices at once");
        agent_launch_end(job);
    }
    return result;
}

/* (graph, stream) */
static uint64_t on_graph_launch(agent_call *call)
{
    return trace_launch(call, NULL,
                        (drv_launch){.stream = DRV_ARGUMENT(1), .graph = DRV_ARGUMENT(0)});
}

/* Functions that use a stream come in two forms, for the two meanings of stream 0. */
// clang-format off
#define LAUNCH(name, run) {{name, true}, run}, {{name "_ptsz", true}, run}
#define ON_STREAM(name, run) {{name}, run}, {{name "_ptsz"}, run}
#define BLOCKING(name, run) {{name}, run}, {{name "_ptds"}, run}
#define COPY(name, version, run) BLOCKING(name version, run), ON_STREAM(name "Async" version, run)
#define FILL(name, run) BLOCKING(name "_v2", run), ON_STREAM(name "Async", run)
// clang-format on

static const agent_hook hooks[] = {
    LAUNCH("cuLaunchKernel", on_launch),
    LAUNCH("cuLaunchCooperativeKernel", on_cooperative_launch),
    LAUNCH("cuLaunchKernelEx", on_configured_launch),
    LAUNCH("cuGraphLaunch", on_graph_launch),
    {{"cuLaunch", .launches = true}, on_old_launch},
    {{"cuLaunchGrid", .launches = true}, on_old_launch},
    {{"cuLaunchGridAsync", .launches = true}, on_old_launch},
    {{"cuLaunchCooperativeKernelMultiDevice", .launches = true}, on_multiple_devices},
    {{"cuGetProcAddress", .only_discovers = true}},
    {{"cuGetProcAddress_v2", .only_discovers = true}},

    {{"cuMemAlloc_v2"}, drv_on_allocate},
    {{"cuMemAllocPitch_v2"}, drv_on_allocate},
    {{"cuMemAllocManaged"}, drv_on_allocate},
    ON_STREAM("cuMemAllocAsync", drv_on_allocate),
    ON_STREAM("cuMemAllocFromPoolAsync", drv_on_allocate),

    {{"cuModuleLoadData"}, drv_on_load_image},
    {{"cuModuleLoadDataEx"}, drv_on_load_image},
    {{"cuModuleLoadFatBinary"}, drv_on_load_image},
    {{"cuLibraryLoadData"}, drv_on_load_image},
    {{"cuModuleLoad"}, drv_on_load_file},
    {{"cuLibraryLoadFromFile"}, drv_on_load_file},
    {{"cuModuleGetGlobal_v2"}, drv_on_variable},
    {{"cuLibraryGetGlobal"}, drv_on_variable},
    {{"cuLibraryGetManaged"}, drv_on_variable},
    {{"cuModuleUnload"}, drv_on_unload},
    {{"cuLibraryUnload"}, drv_on_unload},
    {{"cuCtxDestroy_v2"}, drv_on_destroy_context},
    {{"cuGreenCtxDestroy"}, drv_on_destroy_context},
    {{"cuDevicePrimaryCtxReset_v2"}, drv_on_destroy_context},
    {{"cuDevicePrimaryCtxRelease_v2"}, drv_on_destroy_context},
    {{"cuDevicePrimaryCtxReset"}, drv_on_destroy_context},
    {{"cuDevicePrimaryCtxRelease"}, drv_on_destroy_context},
    {{"cuStreamDestroy_v2"}, drv_on_destroy_stream},

    ON_STREAM("cuStreamBeginCapture_v2", drv_on_begin_capture),
    ON_STREAM("cuStreamBeginCaptureToGraph", drv_on_begin_capture),
    ON_STREAM("cuStreamEndCapture", drv_on_end_capture),
    {{"cuGraphInstantiate"}, drv_on_instantiate},
    {{"cuGraphInstantiate_v2"}, drv_on_instantiate},
    {{"cuGraphInstantiateWithFlags"}, drv_on_instantiate},
    ON_STREAM("cuGraphInstantiateWithParams", drv_on_instantiate),
    {{"cuGraphExecUpdate"}, drv_on_update_graph},
    {{"cuGraphExecUpdate_v2"}, drv_on_update_graph},
    {{"cuGraphExecNodeSetParams"}, drv_on_update_node},
    {{"cuGraphExecKernelNodeSetParams"}, drv_on_update_node},
    {{"cuGraphExecKernelNodeSetParams_v2"}, drv_on_update_node},
    {{"cuGraphExecMemcpyNodeSetParams"}, drv_on_update_node},
    {{"cuGraphExecMemsetNodeSetParams"}, drv_on_update_node},
    {{"cuGraphExecChildGraphNodeSetParams"}, drv_on_update_node},

    COPY("cuMemcpy", "", drv_on_copy),
    COPY("cuMemcpyHtoD", "_v2", drv_on_copy),
    COPY("cuMemcpyDtoD", "_v2", drv_on_copy),
    BLOCKING("cuMemcpyAtoD_v2", drv_on_copy),
    COPY("cuMemcpyPeer", "", drv_on_wide_copy),
    COPY("cuMemcpy2D", "_v2", drv_on_copy_2d),
    BLOCKING("cuMemcpy2DUnaligned_v2", drv_on_copy_2d),
    COPY("cuMemcpy3D", "_v2", drv_on_copy_3d),
    COPY("cuMemcpy3DPeer", "", drv_on_copy_3d),
    FILL("cuMemsetD8", drv_on_copy),
    FILL("cuMemsetD16", drv_on_copy),
    FILL("cuMemsetD32", drv_on_copy),
    FILL("cuMemsetD2D8", drv_on_wide_copy),
    FILL("cuMemsetD2D16", drv_on_wide_copy),
    FILL("cuMemsetD2D32", drv_on_wide_copy),
    ON_STREAM("cuStreamWriteValue32", drv_on_write_value),
    ON_STREAM("cuStreamWriteValue64", drv_on_write_value),
    ON_STREAM("cuStreamBatchMemOp", drv_on_unseen_writes),
    ON_STREAM("cuStreamWriteValue32_v2", drv_on_write_value),
    ON_STREAM("cuStreamWriteValue64_v2", drv_on_write_value),
    ON_STREAM("cuStreamBatchMemOp_v2", drv_on_unseen_writes),
    ON_STREAM("cuMemcpyBatchAsync", drv_on_unseen_writes),
    ON_STREAM("cuMemcpyBatchAsync_v2", drv_on_unseen_writes),
    ON_STREAM("cuMemcpy3DBatchAsync", drv_on_unseen_writes),
    ON_STREAM("cuMemcpy3DBatchAsync_v2", drv_on_unseen_writes),
    ON_STREAM("cuMemcpyWithAttributesAsync", drv_on_unseen_writes),
    ON_STREAM("cuMemcpy3DWithAttributesAsync", drv_on_unseen_writes),
    ON_STREAM("cuMemBatchDecompressAsync", drv_on_unseen_writes),
    /* These come before another process, a network card or a disk writes to device memory. */
    {{"cuIpcGetMemHandle"}, drv_on_unseen_writes},
    {{"cuMemPoolExportPointer"}, drv_on_unseen_writes},
    {{"cuMemGetHandleForAddressRange"}, drv_on_unseen_writes},
    {{"cuPointerSetAttribute"}, drv_on_unseen_writes},
    {{NULL}},
};

static bool is_exported(void *function)
{
    Dl_info info;
    return dladdr(function, &info) && info.dli_saddr == function;
}

/*
 * Reports the entry points that the driver gives cudart, where they are not its exports. The first
 * is reported in any case, which tells the debugger that this has been done.
 */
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
        uint64_t flags = strstr(full, "_pt") ? DRV_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM
                                             : DRV_GET_PROC_ADDRESS_LEGACY_STREAM;
        if (hook->run &&
            AGENT_DIRECT(drv.find_entry)(name, &function, version, flags, &status) == 0 &&
            function && (hook == hooks || !is_exported(function)))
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
    {"cuFuncGetParamCount", &drv.function.count, true},
    {"cuFuncGetModule", &drv.function.module, true},
    {"cuModuleGetGlobal_v2", &drv.function.global, true},
    {"cuModuleGetGlobal_v2", &drv.function.managed, true},
    {"cuKernelGetName", &drv.kernel.name, true},
    {"cuKernelGetParamInfo", &drv.kernel.parameter, true},
    {"cuKernelGetParamCount", &drv.kernel.count, true},
    {"cuKernelGetLibrary", &drv.kernel.module, true},
    {"cuLibraryGetGlobal", &drv.kernel.global, true},
    {"cuLibraryGetManaged", &drv.kernel.managed, true},
    {"cuGraphGetNodes", &drv.graph.nodes, true},
    {"cuGraphNodeGetType", &drv.graph.type, true},
    {"cuGraphKernelNodeGetParams_v2", &drv.graph.kernel, true},
    {"cuGraphMemcpyNodeGetParams", &drv.graph.copy, true},
    {"cuGraphMemsetNodeGetParams", &drv.graph.fill, true},
    {"cuGraphChildGraphNodeGetGraph", &drv.graph.child, true},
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
