/*
 * A stand-in for libcuda, for machines without a GPU. It is strict where a real driver is:
 *
 * - Device pointers are addresses at which the process has nothing mapped, and are reused.
 * - A launch only queues its kernel, which runs when the stream has been asked about three times.
 * - Waiting for anything during a capture spoils the capture, unless the thread has relaxed that.
 * - A bad access is an error from then on.
 * - cuGetProcAddress hands out an address that is not the exported one.
 *
 * Only its queues are locked: a worker that the agent gave up on may still be running one.
 */
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "driver_api.h"

#define FIRST_ADDRESS 0x600000000000ULL
#define SPACING (1ULL << 36)
#define UNUSED_GEOMETRY (void)gx, (void)gy, (void)gz, (void)bx, (void)by, (void)bz, (void)shared

enum {
    LIMIT = 32,
    QUERIES_TO_FINISH = 3,
};

typedef struct work {
    const standin_entry *kernel;
    _Alignas(8) char parameters[256];
} work;

struct CUgraph_st {
    work items[LIMIT];
    size_t count;
};

struct CUstream_st {
    struct CUgraph_st queue;
    int queries;
    CUgraph capture;
    bool is_spoiled;
};

static struct allocation {
    char *bytes;
    size_t size;
    unsigned long long id;
    size_t piece; /* the size of each mapping in a reserved range; 0 for a plain allocation */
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

static struct allocation *find(CUdeviceptr pointer, size_t size)
{
    CUdeviceptr index = (pointer - FIRST_ADDRESS) / SPACING;
    return index < LIMIT && pointer % SPACING + size <= allocations[index].size
               ? &allocations[index]
               : NULL;
}

void *standin_memory(CUdeviceptr pointer)
{
    static char nowhere[64];
    if (find(pointer, 1))
        return find(pointer, 1)->bytes + pointer % SPACING;
    sticky = CUDA_ERROR_ILLEGAL_ADDRESS;
    return nowhere;
}

static CUstream stream_of(CUstream handle)
{
    return handle == CU_STREAM_PER_THREAD ? &streams[1] : (size_t)handle < 2 ? &streams[0] : handle;
}

static bool run_queue(CUstream stream)
{
    struct CUgraph_st *queue = &stream->queue;
    pthread_mutex_lock(&queue_lock);
    while (queue->count && queue->items[0].kernel->run(queue->items[0].parameters))
        memmove(queue->items, queue->items + 1, --queue->count * sizeof(work));
    stream->queries = 0;
    bool is_empty = !queue->count;
    pthread_mutex_unlock(&queue_lock);
    return is_empty;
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
    *out = error == CUDA_ERROR_ILLEGAL_ADDRESS ? "CUDA_ERROR_ILLEGAL_ADDRESS" : NULL;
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

static CUdeviceptr allocate(size_t size)
{
    static unsigned long long last_id;
    size_t index = 0;
    while (allocations[index].size)
        index++;
    allocations[index] = (struct allocation){calloc(1, size), size, last_id += LIMIT, 0};
    return FIRST_ADDRESS + index * SPACING;
}

CUresult cuMemAlloc_v2(CUdeviceptr *out, size_t size)
{
    *out = allocate(size);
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
        return found ? CUDA_ERROR_INVALID_CONTEXT : CUDA_ERROR_NOT_FOUND;
    *size = found->piece ? found->piece : found->size;
    *start = pointer - pointer % SPACING % *size;
    return CUDA_SUCCESS;
}

CUresult cuMemFree_v2(CUdeviceptr pointer)
{
    CUresult error = finish(NULL);
    free(find(pointer, 1)->bytes);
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
            *(CUcontext *)out[i] = found && !piece ? (CUcontext)streams : NULL;
        else if (wanted == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
            *(unsigned *)out[i] = found ? CU_MEMORYTYPE_DEVICE : 0;
        else if (wanted == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
            *(int *)out[i] = found ? piece != 0 : -2;
        else if (wanted == CU_POINTER_ATTRIBUTE_BUFFER_ID)
            *(unsigned long long *)out[i] =
                found ? found->id + (piece ? pointer % SPACING / piece : 0) : 0;
        else if (wanted == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR)
            *(CUdeviceptr *)out[i] = found ? pointer - pointer % SPACING : 0;
        else if (wanted == CU_POINTER_ATTRIBUTE_RANGE_SIZE)
            *(size_t *)out[i] = piece ? SPACING : found ? found->size : 0;
        else
            return CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *out, const void *image)
{
    module = image;
    for (size_t i = 0; module[i].name; i++)
        variables[i] = module[i].run ? 0 : allocate(module[i].sizes[0]);
    *out = (CUmodule)module;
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

CUresult cuModuleGetGlobal_v2(CUdeviceptr *out, size_t *size, CUmodule handle, const char *name)
{
    const standin_entry *entry = look_up(handle, name);
    if (entry && out)
        *out = variables[entry - module];
    if (entry && size)
        *size = entry->sizes[0];
    return entry ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

static CUresult describe(const standin_entry *kernel, size_t index, size_t *offset, size_t *size)
{
    *offset = *size = 0;
    for (size_t i = 0; i <= index; i++) {
        if (!kernel->sizes[i])
            return CUDA_ERROR_INVALID_VALUE;
        size_t alignment = kernel->sizes[i] < 8 ? kernel->sizes[i] : 8;
        *offset = (*offset + *size + alignment - 1) / alignment * alignment;
        *size = kernel->sizes[i];
    }
    return CUDA_SUCCESS;
}

#define ENTRY(handle) ((const standin_entry *)(handle))

CUresult cuFuncGetName(const char **out, CUfunction function)
{
    *out = ENTRY(function)->name;
    return ENTRY(function)->is_library_kernel ? CUDA_ERROR_INVALID_HANDLE : CUDA_SUCCESS;
}

CUresult cuKernelGetName(const char **out, CUkernel kernel)
{
    *out = ENTRY(kernel)->name;
    return ENTRY(kernel)->is_library_kernel ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuFuncGetModule(CUmodule *out, CUfunction function)
{
    *out = (CUmodule)module;
    return ENTRY(function)->is_library_kernel ? CUDA_ERROR_INVALID_HANDLE : CUDA_SUCCESS;
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size)
{
    if (ENTRY(function)->is_undescribed)
        return CUDA_ERROR_NOT_SUPPORTED;
    return ENTRY(function)->is_library_kernel ? CUDA_ERROR_INVALID_HANDLE
                                              : describe(ENTRY(function), index, offset, size);
}

CUresult cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t *offset, size_t *size)
{
    return ENTRY(kernel)->is_library_kernel ? describe(ENTRY(kernel), index, offset, size)
                                            : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuStreamCreate(CUstream *out, unsigned flags)
{
    (void)flags;
    *out = &streams[stream_count++];
    return CUDA_SUCCESS;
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

CUresult cuGraphLaunch(CUgraphExec graph, CUstream stream)
{
    for (size_t i = 0; i < ((CUgraph)graph)->count; i++)
        enqueue(stream_of(stream), &((CUgraph)graph)->items[i]);
    return sticky;
}

static CUresult launch(CUfunction f, CUstream stream, void **parameters, void **extra)
{
    work item = {ENTRY(f), {0}};
    size_t offset, size;
    for (size_t i = 0; parameters && !describe(item.kernel, i, &offset, &size); i++)
        memcpy(item.parameters + offset, parameters[i], size);
    if (extra)
        memcpy(item.parameters, extra[1], *(size_t *)extra[3]);
    return enqueue(stream_of(stream), &item);
}

CUresult cuLaunchKernel(CUfunction f, GEOMETRY, CUstream stream, void **parameters, void **extra)
{
    UNUSED_GEOMETRY;
    return launch(f, stream, parameters, extra);
}

CUresult cuLaunchKernel_ptsz(CUfunction f, GEOMETRY, CUstream stream, void **parameters,
                             void **extra)
{
    UNUSED_GEOMETRY;
    return launch(f, stream ? stream : CU_STREAM_PER_THREAD, parameters, extra);
}

CUresult cuLaunchCooperativeKernel(CUfunction f, GEOMETRY, CUstream stream, void **parameters)
{
    /* Through another entry point, which must not make it count twice. */
    return cuLaunchKernel(f, gx, gy, gz, bx, by, bz, shared, stream, parameters, NULL);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction f, void **parameters,
                          void **extra)
{
    return launch(f, config->hStream, parameters, extra);
}

static CUresult unexported_launch(CUfunction f, GEOMETRY, CUstream stream, void **parameters,
                                  void **extra)
{
    UNUSED_GEOMETRY;
    return launch(f, stream, parameters, extra);
}

CUresult cuGetProcAddress_v2(const char *name, void **out, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult *status)
{
    (void)version;
    (void)status;
    bool is_per_thread = flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
    *out = strcmp(name, "cuLaunchKernel") != 0 ? NULL
           : is_per_thread                     ? (void *)cuLaunchKernel_ptsz
                                               : (void *)unexported_launch;
    return *out ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}
