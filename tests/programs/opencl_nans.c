/* Ways for a NaN to come about. usage: opencl_nans divide|upload|poison|given */
#include <math.h>
#include <string.h>

#include "opencl_setup.h"

enum {
    N = 256,
};

static const char *const source =
    "kernel void fill(global float *v, float x) { v[get_global_id(0)] = x; }"
    "kernel void divide(global float *v, float x) { v[3] /= x; }"
    "kernel void cancel(global float *v, float x) { v[3] -= x * v[3]; }";

static cl_context context;
static cl_command_queue queue;

static void launch(const char *name, size_t items, cl_mem v, float x)
{
    cl_kernel kernel = build_kernel(context, source, NULL, name);
    CHECK(clSetKernelArg(kernel, 0, sizeof v, &v));
    CHECK(clSetKernelArg(kernel, 1, sizeof x, &x));
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL)); // LAUNCH
}

int main(int argc, char **argv)
{
    const char *way = argv[argc - 1];
    cl_device_id device;
    context = open_context(&device);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    float host[N] = {[9] = strcmp(way, "given") == 0 || strcmp(way, "poison") == 0 ? NAN : 0};
    cl_mem v = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof host, host, NULL);
    launch("fill", strcmp(way, "given") == 0 ? 8 : N, v, 2);
    if (strcmp(way, "upload") == 0)
        CHECK(clEnqueueWriteBuffer(queue, v, CL_TRUE, 20 * sizeof(float), sizeof(float),
                                   &(float){NAN}, 0, NULL, NULL));
    launch("divide", 1, v, strcmp(way, "divide") == 0 ? 0 : 4);
    launch("cancel", 1, v, 1);
    return clFinish(queue);
}
