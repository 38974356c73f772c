/*
 * A stand-in for libcuda, for machines without a GPU. It is strict where a real driver is:
 *
 * - Device pointers are addresses at which the process has nothing mapped, and are reused.
 * - A launch only queues its kernel, which runs when the stream has been asked about three times.
 * - Copies that are queued on other streams arrive while a kernel runs.
 * - Waiting for anything during a capture spoils the capture, unless the thread has relaxed that.
 * - A bad access is an error from then on.
 * - A CUkernel is no CUfunction, and a managed variable is not among a library's globals.
 * - cuGetProcAddress hands out an address that is not the exported one.
 *
 * These variables of the environment change it:
 *
 *     STANDIN_LOG      prints each query about a kernel or a variable, with its result
 *     STANDIN_GARBAGE  fills new memory with this byte
 *
 * Only its queues are locked: a worker that the agent gave up on may still be running one.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "driver_api.h"

#define FIRST_ADDRESS 0x600000000000ULL
#define SPACING (1ULL << 38)
#define POINTER(address) ((void *)(uintptr_t)(address))
#define LOGGED(result) logged(__func__, result)

enum {
    LIMIT = 32,
    QUERIES_TO_FINISH = 3,
};

/* A launch, or without a kernel a copy. A copy from nowhere fills with `byte`. */
typedef struct work {
    const standin_entry *kernel;
    unsigned geometry[6];
    _Alignas(16) char parameters[256];
    void *pointers[STANDIN_PARAMETERS];
    CUdeviceptr to;
    const void *from;
    size_t size;
    unsigned char byte;
} work;

struct CUgraph_st {
    work items[LIMIT];
    size_t count;
};

struct CUstream_st {
    struct CUgraph_st queue;
    int queries;
    CUgraph capture;
    bool is_spoiled, is_destroyed;
};

static struct allocation {
    CUdeviceptr address;
    char *bytes;
    size_t size;
    unsigned long long id;
    size_t piece; /* the size of each mapping in a reserved range; 0 for a plain allocation */
    bool is_managed, is_from_pool;
} allocations[LIMIT];

/* The legacy stream, the per-thread stream, and then those created. */
static struct CUstream_st streams[LIMIT];
static size_t stream_count = 2;
static const standin_entry *module;
static CUdeviceptr variables[LIMIT];
static CUresult sticky;
static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local int context_depth;
static _Thread_local CUstreamCaptureMode capture_mode;

static CUresult logged(const char *function, CUresult result)
{
    if (getenv("STANDIN_LOG"))
        fprintf(stderr, "driver: %s %d\n", function, result);
    return result;
}

static struct allocation *find(CUdeviceptr pointer, size_t size)
{
    for (struct allocation *each = allocations; each < allocations + LIMIT; each++)
        if (pointer - each->address < each->size && pointer - each->address + size <= each->size)
            return each;
    return NULL;
}

void *standin_memory(CUdeviceptr pointer)
{
    static char nowhere[64];
    const struct allocation *found = find(pointer, 1);
    if (found)
        return found->bytes + (pointer - found->address);
    sticky = CUDA_ERROR_ILLEGAL_ADDRESS;
    return nowhere;
}

static void *on_either_side(CUdeviceptr pointer)
{
    return find(pointer, 1) ? standin_memory(pointer) : POINTER(pointer);
}

static CUstream stream_of(CUstream handle)
{
    if ((size_t)handle > 2 && handle->is_destroyed)
        abort();
    return handle == CU_STREAM_PER_THREAD ? &streams[1] : (size_t)handle < 2 ? &streams[0] : handle;
}

/* What the harness has compiled for the host from a program's kernels, or null. */
static const standin_entry *compiled_code(void)
{
    return dlsym(RTLD_DEFAULT, "standin_device_code");
}

/* Compiled kernels follow device pointers, which are mapped for only as long as one runs. */
static void expose_memory(bool is_exposed)
{
    for (const struct allocation *each = allocations; each < allocations + LIMIT; each++) {
        void *place = POINTER(each->address);
        if (each->size && each->bytes != place && is_exposed)
            mremap(each->bytes, 0, each->size, MREMAP_MAYMOVE | MREMAP_FIXED, place);
        else if (each->size && each->bytes != place)
            munmap(place, each->size);
    }
}

static bool run(const work *item)
{
    if (!item->kernel && item->from)
        memcpy(on_either_side(item->to), item->from, item->size);
    else if (!item->kernel)
        memset(standin_memory(item->to), item->byte, item->size);
    else if (item->kernel->run)
        return item->kernel->run(item->parameters);
    if (item->kernel) {
        expose_memory(true);
        if (!item->kernel->run_grid(item->parameters, item->geometry))
            sticky = CUDA_ERROR_LAUNCH_FAILED;
        expose_memory(false);
    }
    return true;
}

static bool run_first(struct CUgraph_st *queue)
{
    if (!queue->count || !run(queue->items))
        return false;
    memmove(queue->items, queue->items + 1, --queue->count * sizeof(work));
    return true;
}

static void run_copies(void)
{
    for (CUstream each = streams; each < streams + stream_count; each++)
        while (!each->queue.items[0].kernel && run_first(&each->queue)) {
        }
}

static bool run_queue(CUstream stream)
{
    struct CUgraph_st *queue = &stream->queue;
    pthread_mutex_lock(&queue_lock);
    do {
        if (queue->count && queue->items[0].kernel)
            run_copies();
    } while (run_first(queue));
    stream->queries = 0;
    bool is_empty = !queue->count;
    pthread_mutex_unlock(&queue_lock);
    return is_empty;
}

static CUresult enqueue(CUstream stream, const work *item)
{
    CUgraph list = stream->capture ? stream->capture : &stream->queue;
    if (list->count == LIMIT)
        run_queue(stream);
    pthread_mutex_lock(&queue_lock);
    list->items[list->count++] = *item;
    pthread_mutex_unlock(&queue_lock);
    return sticky;
}

/* A null stream is all of them. */
static CUresult begin_waiting(CUstream stream)
{
    for (CUstream other = streams; other < streams + stream_count; other++) {
        if (other->capture &&
            (!stream || stream == other || capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED)) {
            other->is_spoiled = true;
            return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
        }
    }
    return context_depth ? sticky : CUDA_ERROR_INVALID_CONTEXT;
}

static CUresult finish(CUstream stream)
{
    CUresult error = begin_waiting(stream);
    for (CUstream other = streams; !error && other < streams + stream_count; other++)
        while ((!stream || other == stream) && !run_queue(other)) {
        }
    return error ? error : sticky;
}

CUresult cuStreamQuery(CUstream handle)
{
    CUstream stream = stream_of(handle);
    CUresult error = begin_waiting(stream);
    if (!error && stream->queue.count &&
        (++stream->queries < QUERIES_TO_FINISH || !run_queue(stream)))
        return CUDA_ERROR_NOT_READY;
    return error ? error : sticky;
}

CUresult cuCtxSynchronize(void)
{
    return finish(NULL);
}

CUresult cuStreamSynchronize(CUstream stream)
{
    return finish(stream_of(stream));
}

CUresult cuInit(unsigned flags)
{
    return flags ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *out)
{
    *out = 13000;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **out)
{
    *out = error == CUDA_ERROR_ILLEGAL_ADDRESS ? "CUDA_ERROR_ILLEGAL_ADDRESS"
           : error == CUDA_ERROR_LAUNCH_FAILED ? "CUDA_ERROR_LAUNCH_FAILED"
                                               : NULL;
    return *out ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *out, CUdevice device)
{
    *out = (CUcontext)streams;
    return device ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent_v2(CUcontext context)
{
    context_depth += context == (CUcontext)streams;
    return context == (CUcontext)streams ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuCtxPopCurrent_v2(CUcontext *out)
{
    cuCtxGetCurrent(out);
    context_depth--;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *out)
{
    *out = context_depth ? (CUcontext)streams : NULL;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *out)
{
    *out = 0;
    return context_depth ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

/* Memory that the host can reach too is given as `bytes`. */
static CUdeviceptr add_allocation(void *bytes, size_t size)
{
    static unsigned long long last_id;
    size_t index = 0;
    while (allocations[index].size)
        index++;
    CUdeviceptr address = bytes ? (uintptr_t)bytes : FIRST_ADDRESS + index * SPACING;
    if (!bytes) {
        int flags = (compiled_code() ? MAP_SHARED : MAP_PRIVATE) | MAP_ANONYMOUS | MAP_NORESERVE;
        bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    }
    allocations[index] = (struct allocation){address, bytes, size, last_id += LIMIT};
    return address;
}

static CUdeviceptr allocate(size_t size)
{
    CUdeviceptr address = add_allocation(NULL, size);
    if (getenv("STANDIN_GARBAGE"))
        memset(standin_memory(address), atoi(getenv("STANDIN_GARBAGE")), size);
    return address;
}

CUresult cuMemAlloc_v2(CUdeviceptr *out, size_t size)
{
    *out = allocate(size);
    return sticky;
}

CUresult cuMemAllocAsync(CUdeviceptr *out, size_t size, CUstream stream)
{
    (void)stream;
    *out = allocate(size);
    find(*out, 1)->is_from_pool = true;
    return sticky;
}

CUresult cuMemAllocManaged(CUdeviceptr *out, size_t size, unsigned flags)
{
    (void)flags;
    *out = add_allocation(
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), size);
    find(*out, 1)->is_managed = true;
    return sticky;
}

CUdeviceptr standin_map_pieces(size_t count, size_t size)
{
    CUdeviceptr start = allocate(count * size);
    find(start, 1)->piece = size;
    return start;
}

CUresult cuMemGetAddressRange_v2(CUdeviceptr *start, size_t *size, CUdeviceptr pointer)
{
    const struct allocation *found = find(pointer, 1);
    if (!found || !context_depth)
        return LOGGED(found ? CUDA_ERROR_INVALID_CONTEXT : CUDA_ERROR_NOT_FOUND);
    *size = found->piece ? found->piece : found->size;
    *start = pointer - (pointer - found->address) % *size;
    return CUDA_SUCCESS;
}

CUresult cuMemFree_v2(CUdeviceptr pointer)
{
    CUresult error = finish(NULL);
    munmap(find(pointer, 1)->bytes, find(pointer, 1)->size);
    find(pointer, 1)->size = 0;
    return error;
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t size)
{
    CUresult error = find(to, size) ? finish(streams) : CUDA_ERROR_INVALID_VALUE;
    if (!error)
        memcpy(standin_memory(to), from, size);
    return error;
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream)
{
    return enqueue(stream_of(stream),
                   &(work){.to = to, .from = on_either_side(from), .size = size});
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char byte, size_t size, CUstream stream)
{
    return enqueue(stream_of(stream), &(work){.to = to, .size = size, .byte = byte});
}

CUresult cuMemsetD8_v2(CUdeviceptr to, unsigned char byte, size_t size)
{
    return enqueue(streams, &(work){.to = to, .size = size, .byte = byte});
}

CUresult cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t size, CUstream stream)
{
    CUresult error = find(from, size) ? finish(stream_of(stream)) : CUDA_ERROR_INVALID_VALUE;
    if (!error)
        memcpy(to, standin_memory(from), size);
    return error;
}

/* Other streams are non-blocking, so this does not wait for them. */
CUresult cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t size)
{
    return cuMemcpyDtoHAsync_v2(to, from, size, NULL);
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **out,
                                CUdeviceptr pointer)
{
    const struct allocation *found = find(pointer, 1);
    size_t piece = found ? found->piece : 0;
    for (unsigned i = 0; i < count; i++) {
        CUpointer_attribute wanted = attributes[i];
        if (wanted == CU_POINTER_ATTRIBUTE_CONTEXT)
            *(CUcontext *)out[i] =
                found && !piece && !found->is_from_pool ? (CUcontext)streams : NULL;
        else if (wanted == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
            *(unsigned *)out[i] = found ? CU_MEMORYTYPE_DEVICE : 0;
        else if (wanted == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
            *(int *)out[i] = found ? piece != 0 : -2;
        else if (wanted == CU_POINTER_ATTRIBUTE_BUFFER_ID)
            *(unsigned long long *)out[i] =
                found ? found->id + (piece ? (pointer - found->address) / piece : 0) : 0;
        else if (wanted == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR)
            *(CUdeviceptr *)out[i] = found ? found->address : 0;
        else if (wanted == CU_POINTER_ATTRIBUTE_IS_MANAGED)
            *(unsigned *)out[i] = found && found->is_managed;
        else if (wanted == CU_POINTER_ATTRIBUTE_MAPPED)
            *(unsigned *)out[i] = found != NULL;
        else if (wanted == CU_POINTER_ATTRIBUTE_RANGE_SIZE)
            *(size_t *)out[i] = piece ? SPACING : found ? found->size : 0;
        else
            return CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
}

static void load(const standin_entry *image)
{
    module = image;
    for (size_t i = 0; image[i].name; i++) {
        if (image[i].run || image[i].run_grid)
            continue;
        variables[i] = add_allocation(image[i].storage, image[i].sizes[0]);
        find(variables[i], 1)->is_managed = image[i].is_managed;
    }
}

/* A real image, whatever is in it, stands for the compiled code. */
CUresult cuModuleLoadData(CUmodule *out, const void *image)
{
    load(compiled_code() ? compiled_code() : image);
    *out = (CUmodule)module;
    return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule handle)
{
    (void)handle;
    return finish(NULL);
}

CUresult cuLibraryLoadData(CUlibrary *out, const void *image, CUjit_option *jit_options,
                           void **jit_values, unsigned jit_count, CUlibraryOption *options,
                           void **values, unsigned count)
{
    (void)image, (void)jit_options, (void)jit_values, (void)jit_count;
    (void)options, (void)values, (void)count;
    load(compiled_code());
    *out = (CUlibrary)module;
    return CUDA_SUCCESS;
}

static const standin_entry *look_up(CUmodule handle, const char *name)
{
    const standin_entry *entry = (const standin_entry *)handle;
    while (entry->name && strcmp(entry->name, name) != 0)
        entry++;
    return entry->name ? entry : NULL;
}

CUresult cuModuleGetFunction(CUfunction *out, CUmodule handle, const char *name)
{
    *out = (CUfunction)look_up(handle, name);
    return *out ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuLibraryGetKernel(CUkernel *out, CUlibrary library, const char *name)
{
    *out = (CUkernel)look_up((CUmodule)library, name);
    return *out ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

static CUresult tell_variable(CUdeviceptr *out, size_t *size, const standin_entry *entry)
{
    if (entry && out)
        *out = variables[entry - module];
    if (entry && size)
        *size = entry->sizes[0];
    return entry ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuModuleGetGlobal_v2(CUdeviceptr *out, size_t *size, CUmodule handle, const char *name)
{
    return LOGGED(tell_variable(out, size, look_up(handle, name)));
}

CUresult cuLibraryGetGlobal(CUdeviceptr *out, size_t *size, CUlibrary library, const char *name)
{
    const standin_entry *entry = look_up((CUmodule)library, name);
    return LOGGED(tell_variable(out, size, entry && !entry->is_managed ? entry : NULL));
}

CUresult cuLibraryGetManaged(CUdeviceptr *out, size_t *size, CUlibrary library, const char *name)
{
    const standin_entry *entry = look_up((CUmodule)library, name);
    return LOGGED(tell_variable(out, size, entry && entry->is_managed ? entry : NULL));
}

static CUresult describe(const standin_entry *kernel, size_t index, size_t *offset, size_t *size)
{
    *offset = *size = 0;
    for (size_t i = 0; i <= index; i++) {
        if (!kernel->sizes[i])
            return CUDA_ERROR_INVALID_VALUE;
        size_t alignment = kernel->alignments[i]  ? kernel->alignments[i]
                           : kernel->sizes[i] < 8 ? kernel->sizes[i]
                                                  : 8;
        *offset = (*offset + *size + alignment - 1) / alignment * alignment;
        *size = kernel->sizes[i];
    }
    return CUDA_SUCCESS;
}

#define ENTRY(handle) ((const standin_entry *)(handle))

#define IF_FUNCTION(handle, result)                                                                \
    LOGGED(ENTRY(handle)->is_library_kernel ? CUDA_ERROR_INVALID_HANDLE : (result))
#define IF_KERNEL(handle, result)                                                                  \
    LOGGED(ENTRY(handle)->is_library_kernel ? (result) : CUDA_ERROR_INVALID_HANDLE)

CUresult cuFuncGetName(const char **out, CUfunction function)
{
    *out = ENTRY(function)->name;
    return IF_FUNCTION(function, CUDA_SUCCESS);
}

CUresult cuKernelGetName(const char **out, CUkernel kernel)
{
    *out = ENTRY(kernel)->name;
    return IF_KERNEL(kernel, CUDA_SUCCESS);
}

CUresult cuFuncGetModule(CUmodule *out, CUfunction function)
{
    *out = (CUmodule)module;
    return IF_FUNCTION(function, CUDA_SUCCESS);
}

CUresult cuKernelGetLibrary(CUlibrary *out, CUkernel kernel)
{
    *out = (CUlibrary)module;
    return IF_KERNEL(kernel, CUDA_SUCCESS);
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size)
{
    return IF_FUNCTION(function, ENTRY(function)->is_undescribed
                                     ? CUDA_ERROR_NOT_SUPPORTED
                                     : describe(ENTRY(function), index, offset, size));
}

CUresult cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t *offset, size_t *size)
{
    return IF_KERNEL(kernel, describe(ENTRY(kernel), index, offset, size));
}

#ifdef COUNTS_PARAMETERS /* as drivers from 13.2 do */
CUresult cuKernelGetParamCount(CUkernel kernel, size_t *out)
{
    for (*out = 0; ENTRY(kernel)->sizes[*out];)
        ++*out;
    return IF_KERNEL(kernel, CUDA_SUCCESS);
}
#endif

CUresult cuStreamCreate(CUstream *out, unsigned flags)
{
    (void)flags;
    *out = &streams[stream_count++];
    return CUDA_SUCCESS;
}

/* Any later use of its handle is a crash. */
CUresult cuStreamDestroy_v2(CUstream stream)
{
    CUresult error = finish(stream);
    stream->is_destroyed = true;
    return error;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *out)
{
    *out = stream_of(stream)->capture ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                                      : CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode)
{
    (void)mode;
    stream_of(stream)->capture = calloc(1, sizeof(struct CUgraph_st));
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *out)
{
    *out = stream_of(stream)->capture;
    stream_of(stream)->capture = NULL;
    return stream_of(stream)->is_spoiled ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    CUstreamCaptureMode old = capture_mode;
    capture_mode = *mode;
    *mode = old;
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *out, CUgraph graph, unsigned long long flags)
{
    (void)flags;
    *out = (CUgraphExec)graph;
    return CUDA_SUCCESS;
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count)
{
    for (size_t i = 0; nodes && i < *count && i < graph->count; i++)
        nodes[i] = (CUgraphNode)&graph->items[i];
    *count = nodes && *count < graph->count ? *count : graph->count;
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType *out)
{
    const work *item = (const work *)node;
    *out = item->kernel ? CU_GRAPH_NODE_TYPE_KERNEL
           : item->from ? CU_GRAPH_NODE_TYPE_MEMCPY
                        : CU_GRAPH_NODE_TYPE_MEMSET;
    return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeGetParams_v2(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS *out)
{
    work *item = (work *)node;
    size_t offset, size;
    for (size_t i = 0; !describe(item->kernel, i, &offset, &size); i++)
        item->pointers[i] = item->parameters + offset;
    *out = (CUDA_KERNEL_NODE_PARAMS){.kernelParams = item->pointers};
    if (item->kernel->is_library_kernel)
        out->kern = (CUkernel)item->kernel;
    else
        out->func = (CUfunction)item->kernel;
    return CUDA_SUCCESS;
}

CUresult cuGraphMemsetNodeGetParams(CUgraphNode node, CUDA_MEMSET_NODE_PARAMS *out)
{
    *out = (CUDA_MEMSET_NODE_PARAMS){.dst = ((const work *)node)->to};
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec graph, CUstream stream)
{
    for (size_t i = 0; i < ((CUgraph)graph)->count; i++)
        enqueue(stream_of(stream), &((CUgraph)graph)->items[i]);
    return sticky;
}

static CUresult launch(CUfunction f, GEOMETRY, CUstream stream, void **parameters, void **extra)
{
    (void)shared;
    work item = {ENTRY(f), {gx, gy, gz, bx, by, bz}};
    size_t offset, size;
    for (size_t i = 0; parameters && !describe(item.kernel, i, &offset, &size); i++)
        memcpy(item.parameters + offset, parameters[i], size);
    if (extra)
        memcpy(item.parameters, extra[1], *(size_t *)extra[3]);
    return enqueue(stream_of(stream), &item);
}

CUresult cuLaunchKernel(CUfunction f, GEOMETRY, CUstream stream, void **parameters, void **extra)
{
    return launch(f, gx, gy, gz, bx, by, bz, shared, stream, parameters, extra);
}

CUresult cuLaunchKernel_ptsz(CUfunction f, GEOMETRY, CUstream stream, void **parameters,
                             void **extra)
{
    return launch(f, gx, gy, gz, bx, by, bz, shared, stream ? stream : CU_STREAM_PER_THREAD,
                  parameters, extra);
}

CUresult cuLaunchCooperativeKernel(CUfunction f, GEOMETRY, CUstream stream, void **parameters)
{
    /* Through another entry point, which must not make it count twice. */
    return cuLaunchKernel(f, gx, gy, gz, bx, by, bz, shared, stream, parameters, NULL);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction f, void **parameters,
                          void **extra)
{
    return launch(f, config->gridDimX, config->gridDimY, config->gridDimZ, config->blockDimX,
                  config->blockDimY, config->blockDimZ, config->sharedMemBytes, config->hStream,
                  parameters, extra);
}

static CUresult unexported_launch(CUfunction f, GEOMETRY, CUstream stream, void **parameters,
                                  void **extra)
{
    return launch(f, gx, gy, gz, bx, by, bz, shared, stream, parameters, extra);
}

CUresult cuGetProcAddress_v2(const char *name, void **out, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult *status)
{
    (void)version;
    (void)status;
    bool is_per_thread = flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
    Dl_info here;
    dladdr((void *)cuGetProcAddress_v2, &here);
    void *self = dlopen(here.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    const char *suffixes[] = {"_ptsz", "_v2", ""};
    *out = !is_per_thread && strcmp(name, "cuLaunchKernel") == 0 ? (void *)unexported_launch : NULL;
    for (size_t i = !is_per_thread; i < 3 && !*out; i++) {
        char symbol[64];
        snprintf(symbol, sizeof symbol, "%s%s", name, suffixes[i]);
        *out = dlsym(self, symbol);
    }
    dlclose(self);
    return *out ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}
