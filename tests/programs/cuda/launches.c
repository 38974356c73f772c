/* Launches through every entry point of the stand-in driver. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "driver_api.h"

#define CHECK(call)                                                                                \
    do {                                                                                           \
        CUresult status = (call);                                                                  \
        if (status) {                                                                              \
            printf("line %d: CUDA error %d\n", __LINE__, status);                                  \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)
#define ONE_THREAD 1, 1, 1, 1, 1, 1, 0

typedef struct put_parameters {
    int at;
    CUdeviceptr out;
    float value;
} put_parameters;

typedef struct view {
    long at;
    CUdeviceptr data;
} view;

int hits[4]; /* the host's shadow of a __device__ variable, as nvcc leaves it */
static CUdeviceptr device_hits;
static volatile int is_released;

static int run_put(const void *parameters)
{
    const put_parameters *p = parameters;
    *(float *)standin_memory(p->out + p->at * sizeof(float)) = p->value;
    return 1;
}

static int run_tally(const void *parameters)
{
    const view *v = parameters;
    *(float *)standin_memory(v->data + v->at * sizeof(float)) = 12;
    ++*(int *)standin_memory(device_hits + sizeof(int));
    return 1;
}

static int run_wait(const void *parameters)
{
    (void)parameters;
    return is_released;
}

static const standin_entry image[] = {
    {"_Z3putiPff", run_put, {4, 8, 4}, 0, 0},  {"tally", run_tally, {sizeof(view)}, 1, 0},
    {"wait_for_host", run_wait, {8}, 0, 0},    {"hits", NULL, {sizeof hits}, 0, 0},
    {"undescribed", run_put, {4, 8, 4}, 0, 1}, {NULL, NULL, {0}, 0, 0},
};

#define PUT(at, out, value)                                                                        \
    (void *[])                                                                                     \
    {                                                                                              \
        &(int){at}, &(CUdeviceptr){out}, &(float){value},                                          \
    }

static void use_every_entry(CUfunction put, CUstream stream, CUdeviceptr d_y)
{
    __typeof__(cuLaunchKernel) *looked_up;
    CHECK(cuGetProcAddress_v2("cuLaunchKernel", (void **)&looked_up, 13000, 0, NULL));
    put_parameters packed = {5, d_y, 6};
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE,
                     &(size_t){sizeof packed}, NULL};
    CHECK(cuLaunchKernel(put, ONE_THREAD, stream, PUT(1, d_y, 2), NULL));    // LOOKED_UP
    CHECK(cuLaunchKernel_ptsz(put, ONE_THREAD, NULL, PUT(2, d_y, 3), NULL)); // FIRST_QUEUED
    CHECK(cuLaunchCooperativeKernel(put, ONE_THREAD, stream, PUT(3, d_y, 4)));
    CHECK(cuLaunchKernelEx(&(CUlaunchConfig){.hStream = stream}, put, PUT(4, d_y, 5), NULL));
    CHECK(cuLaunchKernel(put, ONE_THREAD, NULL, NULL, extra));
    CHECK(looked_up(put, ONE_THREAD, stream, PUT(6, d_y, 7), NULL));
}

static void use_a_graph(CUfunction put, CUstream stream, CUdeviceptr d_y, CUdeviceptr d_z)
{
    CUgraph graph;
    CUgraphExec ready;
    CHECK(cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CHECK(cuLaunchKernel(put, ONE_THREAD, stream, PUT(8, d_y, 9), NULL));
    CHECK(cuLaunchKernel(put, ONE_THREAD, NULL, PUT(7, d_y, 8), NULL)); // CAPTURING
    CHECK(cuLaunchKernel(put, ONE_THREAD, stream, PUT(0, d_z, 10), NULL));
    CHECK(cuStreamEndCapture(stream, &graph));
    CHECK(cuGraphInstantiateWithFlags(&ready, graph, 0));
    CHECK(cuGraphLaunch(ready, stream));
}

static void use_virtual_memory(CUmodule module, CUfunction put)
{
    CUfunction undescribed;
    CHECK(cuModuleGetFunction(&undescribed, module, "undescribed"));
    CUdeviceptr start = standin_map_pieces(4, 256), middle = start + 256;
    CHECK(cuLaunchKernel(put, ONE_THREAD, NULL, PUT(130, middle, 1), NULL)); // MAPPED
    CHECK(cuLaunchKernel(put, ONE_THREAD, NULL, PUT(-1, middle, 2), NULL));
    CHECK(cuLaunchKernel(undescribed, ONE_THREAD, NULL, PUT(0, middle, 3), NULL));
} // PIECES_USED

int main(int argc, char **argv)
{
    CUcontext context;
    CUmodule module;
    CUfunction put, tally, wait_for_host;
    CUstream stream;
    CUdeviceptr d_y, d_z, pool;
    int n = 64;
    float y[64];
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    CHECK(cuCtxPushCurrent_v2(context));
    CHECK(cuModuleLoadData(&module, image));
    CHECK(cuModuleGetFunction(&put, module, image[0].name));
    CHECK(cuModuleGetFunction(&tally, module, "tally"));
    CHECK(cuModuleGetFunction(&wait_for_host, module, "wait_for_host"));
    CHECK(cuModuleGetGlobal_v2(&device_hits, NULL, module, "hits"));
    if (argc > 1 && argv[1][0] == 'v') {
        use_virtual_memory(module, put);
        return 0;
    }
    CHECK(cuStreamCreate(&stream, 1));
    CHECK(cuMemAlloc_v2(&d_y, sizeof y));
    CHECK(cuMemAlloc_v2(&d_z, sizeof y));
    for (int i = 0; i < n; i++)
        y[i] = 1;
    CHECK(cuMemcpyHtoD_v2(d_y, y, sizeof y));
    float *typed = (float *)(uintptr_t)d_y; // NOLINT(performance-no-int-to-ptr)

    use_every_entry(put, stream, (uintptr_t)typed); // FILLED
    use_a_graph(put, stream, d_y, d_z);             // ALL_QUEUED
    CHECK(cuLaunchKernel(tally, ONE_THREAD, stream, (void *[]){&(view){11, d_y}}, NULL));

    CHECK(cuMemFree_v2(d_z)); // BEFORE_FREE
    CHECK(cuMemAlloc_v2(&pool, 8 << 20));
    CHECK(cuLaunchKernel(put, ONE_THREAD, stream, PUT(1, pool + 4096, 13), NULL)); // REUSED
    CHECK(cuLaunchKernel(wait_for_host, ONE_THREAD, stream, (void *[]){&d_y}, NULL));
    is_released = 1; // WAITING
    CHECK(cuLaunchKernel(put, ONE_THREAD, stream, PUT(20, d_y, NAN), NULL));

    CHECK(cuCtxSynchronize()); // AFTER_NAN
    CHECK(cuMemcpyDtoH_v2(y, d_y, sizeof y));
    for (int i = 0; i < 12; i++)
        printf("%g ", y[i]);
    CHECK(cuLaunchKernel(put, ONE_THREAD, stream, PUT(1000, d_y, 0), NULL));
    printf("error %d\n", cuCtxSynchronize()); // AFTER_FAULT
    return 0;                                 // END
}
