/*
 * A stand-in for cudart, under the host code that nvcc generates. The real one cannot run on the
 * stand-in driver, since it needs private tables. Like the real one, this has no debug info, finds
 * the driver's functions through cuGetProcAddress, loads a library at its first use, launches by
 * CUkernel, and puts several frames between a kernel's stub and the driver.
 *
 * A program may have one .cu file.
 */
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>

#define DRIVER(name) ((decltype(&name))entry_point<__COUNTER__>(#name))

namespace
{

struct symbol {
    const void *on_host;
    const char *name;
    bool is_managed;
};

struct launch {
    cudaKernel_t kernel;
    dim3 grid, block;
    void **arguments;
    size_t shared;
    cudaStream_t stream;
    bool is_per_thread;
};

const void *image;
symbol symbols[256];
size_t symbol_count;
thread_local launch configured;
thread_local cudaError_t last_error;

void *look_up(const char *name, bool is_per_thread = false)
{
    static auto find =
        (decltype(&cuGetProcAddress))dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2");
    void *function = nullptr;
    find(name, &function, CUDA_VERSION, is_per_thread ? 2 : 1, nullptr);
    return function;
}

void make_context_current()
{
    static thread_local CUcontext context;
    if (context)
        return;
    ((decltype(&cuDevicePrimaryCtxRetain))look_up("cuDevicePrimaryCtxRetain"))(&context, 0);
    ((decltype(&cuCtxPushCurrent))look_up("cuCtxPushCurrent"))(context);
}

template <int use> void *entry_point(const char *name)
{
    static void *function = look_up(name);
    make_context_current();
    return function;
}

cudaError_t keep(CUresult result)
{
    if (result)
        last_error = (cudaError_t)result;
    return (cudaError_t)result;
}

CUlibrary library()
{
    static CUlibrary loaded;
    if (loaded)
        return loaded;
    DRIVER(cuLibraryLoadData)(&loaded, image, nullptr, nullptr, 0, nullptr, nullptr, 0);
    for (const symbol *each = symbols; each < symbols + symbol_count; each++)
        if (each->is_managed)
            DRIVER(cuLibraryGetManaged)((CUdeviceptr *)each->on_host, nullptr, loaded, each->name);
    return loaded;
}

const char *name_of(const void *on_host)
{
    for (const symbol *each = symbols; each < symbols + symbol_count; each++)
        if (each->on_host == on_host)
            return each->name;
    return "";
}

} // namespace

/* The real library's own functions have names like these, or none. */
extern "C" {
static CUresult __cudart1003(const launch &l)
{
    static void *entries[] = {look_up("cuLaunchKernel"), look_up("cuLaunchKernel", true)};
    make_context_current();
    return ((decltype(&cuLaunchKernel))entries[l.is_per_thread])(
        (CUfunction)l.kernel, l.grid.x, l.grid.y, l.grid.z, l.block.x, l.block.y, l.block.z,
        l.shared, l.stream, l.arguments, nullptr);
}

static cudaError_t __cudart1002(const launch &l)
{
    return keep(__cudart1003(l));
}

static cudaError_t __cudart1001(const launch &l)
{
    return l.kernel ? __cudart1002(l) : cudaErrorInvalidDeviceFunction;
}

void **__cudaRegisterFatBinary(void *wrapper)
{
    image = wrapper;
    return (void **)&image;
}

void __cudaRegisterFatBinaryEnd(void **) {}

void __cudaUnregisterFatBinary(void **) {}

void __cudaRegisterFunction(void **, const char *stub, char *, const char *name, int, uint3 *,
                            uint3 *, dim3 *, dim3 *, int *)
{
    symbols[symbol_count++] = {stub, name, false};
}

void __cudaRegisterVar(void **, char *shadow, char *, const char *name, int, size_t, int, int)
{
    symbols[symbol_count++] = {shadow, name, false};
}

void __cudaRegisterManagedVar(void **, void **pointer, char *, const char *name, int, size_t, int,
                              int)
{
    symbols[symbol_count++] = {pointer, name, true};
}

char __cudaInitModule(void **)
{
    return library() != nullptr;
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream)
{
    configured = {nullptr, grid, block, nullptr, shared, stream};
    return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared, void *stream)
{
    *grid = configured.grid;
    *block = configured.block;
    *shared = configured.shared;
    *(cudaStream_t *)stream = configured.stream;
    return cudaSuccess;
}

cudaError_t __cudaGetKernel(cudaKernel_t *out, const void *stub)
{
    return keep(DRIVER(cuLibraryGetKernel)(out, library(), name_of(stub)));
}

cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void **arguments,
                               size_t shared, cudaStream_t stream)
{
    return __cudart1001({kernel, grid, block, arguments, shared, stream, false});
}

cudaError_t __cudaLaunchKernel_ptsz(cudaKernel_t kernel, dim3 grid, dim3 block, void **arguments,
                                    size_t shared, cudaStream_t stream)
{
    return __cudart1001({kernel, grid, block, arguments, shared, stream, true});
}

/* What nvcc before 13 calls. */
cudaError_t cudaLaunchKernel(const void *stub, dim3 grid, dim3 block, void **arguments,
                             size_t shared, cudaStream_t stream)
{
    cudaKernel_t kernel = nullptr;
    __cudaGetKernel(&kernel, stub);
    return __cudart1001({kernel, grid, block, arguments, shared, stream, false});
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *stub,
                                void **arguments)
{
    cudaKernel_t kernel = nullptr;
    __cudaGetKernel(&kernel, stub);
    dim3 grid = config->gridDim, block = config->blockDim;
    CUlaunchConfig own = {grid.x, grid.y, grid.z, block.x, block.y, block.z, 0, config->stream};
    return keep(DRIVER(cuLaunchKernelEx)(&own, (CUfunction)kernel, arguments, nullptr));
}

cudaError_t cudaGetLastError()
{
    cudaError_t error = last_error;
    last_error = cudaSuccess;
    return error;
}

const char *cudaGetErrorName(cudaError_t error)
{
    return error ? "cudaErrorUnknown" : "cudaSuccess";
}

cudaError_t cudaDeviceSynchronize()
{
    return keep(DRIVER(cuCtxSynchronize)());
}

cudaError_t cudaMalloc(void **out, size_t size)
{
    return keep(DRIVER(cuMemAlloc)((CUdeviceptr *)out, size));
}

cudaError_t cudaMallocAsync(void **out, size_t size, cudaStream_t stream)
{
    return keep(DRIVER(cuMemAllocAsync)((CUdeviceptr *)out, size, stream));
}

cudaError_t cudaMallocManaged(void **out, size_t size, unsigned flags)
{
    return keep(DRIVER(cuMemAllocManaged)((CUdeviceptr *)out, size, flags));
}

cudaError_t cudaFree(void *pointer)
{
    return keep(DRIVER(cuMemFree)((CUdeviceptr)pointer));
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size, cudaMemcpyKind,
                            cudaStream_t stream)
{
    return keep(DRIVER(cuMemcpyAsync)((CUdeviceptr)to, (CUdeviceptr)from, size, stream));
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t size, cudaMemcpyKind kind)
{
    if (kind == cudaMemcpyHostToDevice)
        return keep(DRIVER(cuMemcpyHtoD)((CUdeviceptr)to, from, size));
    if (kind == cudaMemcpyDeviceToHost)
        return keep(DRIVER(cuMemcpyDtoH)(to, (CUdeviceptr)from, size));
    cudaMemcpyAsync(to, from, size, kind, nullptr);
    return cudaStreamSynchronize(nullptr);
}

cudaError_t cudaMemcpyToSymbol(const void *shadow, const void *from, size_t size, size_t offset,
                               cudaMemcpyKind)
{
    CUdeviceptr to;
    CUresult error = DRIVER(cuLibraryGetGlobal)(&to, nullptr, library(), name_of(shadow));
    return keep(error ? error : DRIVER(cuMemcpyHtoD)(to + offset, from, size));
}

cudaError_t cudaMemset(void *to, int byte, size_t size)
{
    return keep(DRIVER(cuMemsetD8)((CUdeviceptr)to, byte, size));
}

cudaError_t cudaMemsetAsync(void *to, int byte, size_t size, cudaStream_t stream)
{
    return keep(DRIVER(cuMemsetD8Async)((CUdeviceptr)to, byte, size, stream));
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *out, unsigned flags)
{
    return keep(DRIVER(cuStreamCreate)(out, flags));
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    return keep(DRIVER(cuStreamDestroy)(stream));
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    return keep(DRIVER(cuStreamSynchronize)(stream));
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode)
{
    return keep(DRIVER(cuStreamBeginCapture)(stream, (CUstreamCaptureMode)mode));
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *out)
{
    return keep(DRIVER(cuStreamEndCapture)(stream, out));
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *out, cudaGraph_t graph,
                                          unsigned long long flags)
{
    return keep(DRIVER(cuGraphInstantiateWithFlags)(out, graph, flags));
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream)
{
    return keep(DRIVER(cuGraphLaunch)(graph, stream));
}

/* With --default-stream per-thread. Only a launch gives stream 0 its other meaning here. */
#define PER_THREAD(name, suffix) decltype(name) name##suffix __attribute__((alias(#name)))
PER_THREAD(cudaMemcpy, _ptds);
PER_THREAD(cudaStreamSynchronize, _ptsz);
PER_THREAD(cudaStreamBeginCapture, _ptsz);
PER_THREAD(cudaStreamEndCapture, _ptsz);
PER_THREAD(cudaGraphLaunch, _ptsz);
}
