/*
 * Counts to 20 on the stand-in device, then forks, and counts 20 more in each process. Both counts
 * go to the file that the argument names.
 */
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "driver_api.h"

static CUdeviceptr d_count;

static int run_count(const void *parameters)
{
    ++*(int *)standin_memory(*(const CUdeviceptr *)parameters);
    return 1;
}

static const standin_entry image[] = {{"count", run_count, {8}, 0, 0}, {NULL, NULL, {0}, 0, 0}};

static int count_on(CUfunction count)
{
    int total = -1;
    for (int i = 0; i < 20; i++)
        cuLaunchKernel(count, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&d_count}, NULL);
    cuMemcpyDtoH_v2(&total, d_count, sizeof total);
    return total;
}

int main(int argc, char **argv)
{
    CUcontext context;
    CUmodule module;
    CUfunction count;
    int status = 0;
    if (cuDevicePrimaryCtxRetain(&context, 0) || cuCtxPushCurrent_v2(context) ||
        cuModuleLoadData(&module, image) || cuModuleGetFunction(&count, module, "count") ||
        cuMemAlloc_v2(&d_count, 256) || cuMemcpyHtoD_v2(d_count, &status, sizeof status))
        return 1;
    count_on(count);
    if (fork() == 0)
        _exit(count_on(count));
    wait(&status);
    int total = count_on(count); // REAPED
    FILE *out = fopen(argv[argc - 1], "w");
    fprintf(out, "child %d, parent %d\n", WEXITSTATUS(status), total);
    return fclose(out);
}
