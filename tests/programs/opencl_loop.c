/*
 * For the benchmark: LAUNCHES launches over two buffers of BYTES each, of which the kernel changes
 * one float in STRIDE. With a fourth argument, the kernel's arguments are set for every launch.
 */
#include <time.h>

#include "opencl_setup.h"

static const char *const source =
    "kernel void add(global float *y, global const float *x, int stride)"
    "{ size_t i = get_global_id(0) * stride; y[i] += x[i]; }";

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* The least time that the runtime takes to read both buffers twice, into memory that is warm. */
static double time_reads(cl_command_queue queue, const cl_mem buffers[2], char *host, size_t bytes)
{
    double least = 1e9;
    for (int round = 0; round < 4; round++) {
        double start = now();
        for (size_t i = 0; i < 4; i++)
            CHECK(clEnqueueReadBuffer(queue, buffers[i % 2], CL_TRUE, 0, bytes, host + i * bytes, 0,
                                      NULL, NULL));
        least = now() - start < least ? now() - start : least;
    }
    return least;
}

int main(int argc, char **argv)
{
    long launches = strtol(argv[1], NULL, 10);
    size_t bytes = strtoul(argv[2], NULL, 10);
    int stride = (int)strtol(argv[3], NULL, 10);
    cl_device_id device;
    cl_context context = open_context(&device);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_kernel add = build_kernel(context, source, NULL, "add");
    float *host = malloc(4 * bytes);
    for (size_t i = 0; i < bytes / sizeof *host; i++)
        host[i] = (float)(i % 1000) + 0.37F;
    cl_mem buffers[2];
    for (int i = 0; i < 2; i++)
        buffers[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, host, NULL);

    double start = 0;
    for (long i = -2; i < launches; i++) {
        if (i == 0)
            start = now(); // WARM
        if (i == launches / 2)
            fflush(stdout); // HALFWAY
        if (i < 0 || argc > 4) {
            CHECK(clSetKernelArg(add, 0, sizeof(cl_mem), &buffers[0]));
            CHECK(clSetKernelArg(add, 1, sizeof(cl_mem), &buffers[1]));
            CHECK(clSetKernelArg(add, 2, sizeof stride, &stride));
        }
        size_t items = bytes / sizeof *host / (size_t)stride;
        CHECK(clEnqueueNDRangeKernel(queue, add, 1, NULL, &items, NULL, 0, NULL, NULL));
        CHECK(clFinish(queue));
    }
    double each = (now() - start) / (double)launches; // DONE
    printf("%.9f %.9f\n", each, time_reads(queue, buffers, (char *)host, bytes));
    free(host);
    return 0;
}
