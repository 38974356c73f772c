/*
 * For the benchmark: LAUNCHES launches over two buffers of BYTES each, of which the kernel changes
 * one float in STRIDE. With a fourth argument, the kernel's arguments are set for every launch.
 * If that is "reads", both buffers are read back before and after each; if "distinct", no two of
 * their pages are equal; and if "queued", the program waits only after each thousand.
 */
#include <string.h>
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

static void read_back(cl_command_queue queue, const cl_mem buffers[2], char *host, size_t bytes)
{
    for (size_t i = 0; i < 2; i++)
        CHECK(clEnqueueReadBuffer(queue, buffers[i], CL_TRUE, 0, bytes, host + i * bytes, 0, NULL,
                                  NULL));
}

/* The least time that the runtime takes to read both buffers twice, into memory that is warm. */
static double time_reads(cl_command_queue queue, const cl_mem buffers[2], char *host, size_t bytes)
{
    double least = 1e9;
    for (int round = 0; round < 4; round++) {
        double start = now();
        read_back(queue, buffers, host, bytes);
        read_back(queue, buffers, host + 2 * bytes, bytes);
        least = now() - start < least ? now() - start : least;
    }
    return least;
}

int main(int argc, char **argv)
{
    long launches = strtol(argv[1], NULL, 10);
    size_t bytes = strtoul(argv[2], NULL, 10);
    int stride = (int)strtol(argv[3], NULL, 10);
    int reads = argc > 4 && strcmp(argv[4], "reads") == 0;
    size_t period = argc > 4 && strcmp(argv[4], "distinct") == 0 ? bytes : 1000;
    long batch = argc > 4 && strcmp(argv[4], "queued") == 0 ? 1000 : 1;
    cl_device_id device;
    cl_context context = open_context(&device);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_kernel add = build_kernel(context, source, NULL, "add");
    float *host = malloc(4 * bytes);
    for (size_t i = 0; i < bytes / sizeof *host; i++)
        host[i] = (float)(i % period) + 0.37F;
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
        if (reads)
            read_back(queue, buffers, (char *)host, bytes);
        CHECK(clEnqueueNDRangeKernel(queue, add, 1, NULL, &items, NULL, 0, NULL, NULL));
        if (i < 0 || (launches - 1 - i) % batch == 0)
            CHECK(clFinish(queue));
        if (reads)
            read_back(queue, buffers, (char *)host + 2 * bytes, bytes);
    }
    double each = (now() - start) / (double)launches; // DONE
    printf("%.9f %.9f\n", each, time_reads(queue, buffers, (char *)host, bytes));
    free(host);
    return 0;
}
