/* Each round counts in a global, on the heap, in another page and on the stand-in device. */
#include <stdlib.h>
#include <string.h>

#include "driver_api.h"

struct tally {
    long count;
} * tally;
long rounds;
int pages[256][1024];
CUdeviceptr d_count;

static int run_count(const void *parameters)
{
    ++*(int *)standin_memory(*(const CUdeviceptr *)parameters);
    return 1;
}

static const standin_entry image[] = {{"count", run_count, {8}, 0, 0}, {NULL, NULL, {0}, 0, 0}};

static void bump(void)
{
    tally->count = ++rounds;
    pages[rounds % 256][0] = (int)rounds;
}

int main(void)
{
    CUcontext context;
    CUmodule module;
    CUfunction count;
    tally = calloc(1, sizeof *tally);
    memset(pages, 0xff, sizeof pages);
    if (cuDevicePrimaryCtxRetain(&context, 0) || cuCtxPushCurrent_v2(context) ||
        cuModuleLoadData(&module, image) || cuModuleGetFunction(&count, module, "count") ||
        cuMemAlloc_v2(&d_count, 256))
        return 1;
    for (;;) {
        bump(); // ROUND
        if (cuLaunchKernel(count, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&d_count}, NULL))
            return 1;
    }
}
