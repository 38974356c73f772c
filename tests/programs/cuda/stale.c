/* A kernel of unknown types makes a device array differ from the host's. */
#include "driver_api.h"

static int run_put(const void *parameters)
{
    *(float *)standin_memory(*(const CUdeviceptr *)parameters + 5 * sizeof(float)) = 2;
    return 1;
}

static const standin_entry image[] = {{.name = "put", run_put, {8}}, {0}};

int main(void)
{
    CUcontext context;
    CUmodule module;
    CUfunction put;
    CUdeviceptr d_y;
    int n = 16;
    float h_y[16] = {[3] = 7};
    if (cuDevicePrimaryCtxRetain(&context, 0) || cuCtxPushCurrent_v2(context) ||
        cuModuleLoadData(&module, image) || cuModuleGetFunction(&put, module, "put") ||
        cuMemAlloc_v2(&d_y, sizeof h_y) || cuMemcpyHtoD_v2(d_y, h_y, n * sizeof *h_y) ||
        cuLaunchKernel(put, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&d_y}, NULL))
        return 1;
    return 0; // STALE
}
