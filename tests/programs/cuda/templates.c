/* C++ kernels that take their pointers inside structs. Each stores all ones through both. */
#include <stdint.h>
#include <string.h>

#include "driver_api.h"

struct Grid {
    int *cells;
    float *heights;
} grid;

static int run(const void *parameters)
{
    const CUdeviceptr *pointers = parameters;
    for (int i = 0; i < 2; i++)
        memset(standin_memory(pointers[i] + 8), 0xff, 8);
    return 1;
}

static const standin_entry image[] = {
    /* each<4, Negate<float>, std::array<char *, 2>>(std::array<char *, 2>, int) */
    {"_Z4eachILi4E6NegateIfESt5arrayIPcLm2EEEvT1_i", run, {16, 4}, 0, 0},
    /* gather<double>(Span<double, int>, Span<long, int>) */
    {"_Z6gatherIdEv4SpanIT_iES0_IliE", run, {8, 8}, 0, 0},
    /* relax(Grid, float) */
    {"_Z5relax4Gridf", run, {16, 4}, 0, 0},
    {NULL, NULL, {0}, 0, 0},
};

int main(void)
{
    static const char zeros[64];
    CUcontext context;
    CUmodule module;
    if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxPushCurrent_v2(context) ||
        cuModuleLoadData(&module, image))
        return 1;
    for (const standin_entry *entry = image; entry->name; entry++) {
        CUfunction kernel;
        CUdeviceptr pointers[2];
        for (int i = 0; i < 2; i++)
            if (cuMemAlloc_v2(&pointers[i], sizeof zeros) ||
                cuMemcpyHtoD_v2(pointers[i], zeros, sizeof zeros))
                return 1;
        void *second = entry->sizes[1] == sizeof *pointers ? (void *)&pointers[1] : &(float){0.5F};
        if (cuModuleGetFunction(&kernel, module, entry->name) ||
            cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){pointers, second}, NULL))
            return 1;
    }
    return cuCtxSynchronize();
}
