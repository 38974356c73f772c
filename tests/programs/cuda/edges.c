/* usage: edges CASE. Uncommon uses of the driver, over a module that is loaded as PTX. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "driver_api.h"

#define LAUNCH(kernel, ...)                                                                        \
    cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){__VA_ARGS__}, NULL)

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char byte, size_t size, CUstream stream);

int count;
static CUcontext context;
static CUmodule module;
static CUdeviceptr d_small;
static volatile int is_released, is_running;

static int run_mark(const void *parameters)
{
    *(char *)standin_memory(*(const CUdeviceptr *)parameters) += 1;
    return 1;
}

static int run_mark_second(const void *parameters)
{
    return run_mark((const CUdeviceptr *)parameters + 1);
}

static int run_count(const void *parameters)
{
    return ++count;
}

static int run_wait(const void *parameters)
{
    is_running = 1;
    return is_released;
}

standin_entry standin_device_code[] = {
    {"mark", run_mark, {8, 8}},
    {"tally", run_count, {8}},
    {"wait", run_wait, {8}},
    {"ncclDevKernel_AllReduce", run_wait, {8}},
    {"count", NULL, {sizeof count}, .storage = &count},
    {NULL},
};

static const char ptx[] = ".version 8.0\n"
                          ".global .align 4 .u32 count;\n"
                          ".visible .entry tally(\n";
static const char ptx_with_more[] = ".version 8.0\n"
                                    ".global .align 4 .b8 lost[8];\n"
                                    ".visible .entry tally(\n";

static CUfunction function(const char *name)
{
    CUfunction found;
    cuModuleGetFunction(&found, module, name);
    return found;
}

/* Two copies of the large buffer would be twice the machine's memory. */
static void use_too_much(void)
{
    CUdeviceptr d_large;
    size_t size = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    cuMemAlloc_v2(&d_large, size);
    standin_device_code[0].run = run_mark_second;
    LAUNCH(function("mark"), &d_large, &d_small);
}

/* The second module's kernel has the handle of the first's, and other parameters. */
static void reuse_a_handle(void)
{
    LAUNCH(function("mark"), &d_small, &(long){0});
    cuModuleUnload(module);
    standin_device_code[0] = (standin_entry){"other", run_mark_second, {4, 4, 8}};
    cuModuleLoadData(&module, ptx);
    LAUNCH(function("other"), &(int){1}, &(int){2}, &d_small);
}

static void *copy_meanwhile(void *stream)
{
    cuCtxPushCurrent_v2(context);
    while (!is_running)
        usleep(1000);
    cuMemsetD8Async(d_small, 1, 1, stream);
    is_released = 1;
    return NULL;
}

static void race_with_a_copy(void)
{
    pthread_t thread;
    CUstream stream;
    cuStreamCreate(&stream, 1);
    pthread_create(&thread, NULL, copy_meanwhile, stream);
    LAUNCH(function("wait"), &d_small);
    pthread_join(thread, NULL);
}

/* Each collective can finish only once its launch has returned, and its peer's has been made. */
static void launch_collectives(void)
{
    for (int i = 0; i < 2; i++) {
        is_released = 0;
        LAUNCH(function("ncclDevKernel_AllReduce"), &d_small);
        is_released = 1;
        cuCtxSynchronize();
    }
}

int main(int argc, char **argv)
{
    cuDevicePrimaryCtxRetain(&context, 0);
    cuCtxPushCurrent_v2(context);
    cuModuleLoadData(&module, strcmp(argv[1], "lost") == 0 ? ptx_with_more : ptx);
    cuMemAlloc_v2(&d_small, 16);
    if (strcmp(argv[1], "large") == 0)
        use_too_much();
    else if (strcmp(argv[1], "reuse") == 0)
        reuse_a_handle();
    else if (strcmp(argv[1], "race") == 0)
        race_with_a_copy();
    else if (strcmp(argv[1], "nccl") == 0)
        launch_collectives();
    else
        LAUNCH(function("tally"), &d_small);
    return cuCtxSynchronize();
}
