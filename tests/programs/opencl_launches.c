/* OpenCL launches of many kinds. The argument is the kernel's build options. */
#include "opencl_setup.h"

enum {
    N = 256,
};

static const char *const source =
    "kernel void put(global float *out, global const int *in, long at, float value)"
    "{ out[at] = value + in[0]; }";

static cl_kernel put;

static void launch(cl_command_queue queue, cl_mem out, cl_long at, float value, cl_event after)
{
    CHECK(clSetKernelArg(put, 0, sizeof(cl_mem), &out));
    CHECK(clSetKernelArg(put, 2, sizeof at, &at));
    CHECK(clSetKernelArg(put, 3, sizeof value, &value));
    CHECK(clEnqueueNDRangeKernel(queue, put, 1, NULL, &(size_t){1}, NULL, after != NULL,
                                 after ? &after : NULL, NULL));
} // LAUNCHED

static cl_mem create(cl_context context, cl_mem_flags flags, void *contents)
{
    return clCreateBuffer(context, flags | CL_MEM_COPY_HOST_PTR, N * sizeof(float), contents, NULL);
}

int main(int argc, char **argv)
{
    cl_device_id device;
    cl_context context = open_context(&device);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_command_queue second = clCreateCommandQueue(context, device, 0, NULL);
    put = build_kernel(context, source, argc > 1 ? argv[1] : NULL, "put");
    float values[N];
    int zeros[N] = {0};
    for (int i = 0; i < N; i++)
        values[i] = 1;
    cl_mem y = create(context, 0, values);
    cl_mem hidden = create(context, CL_MEM_HOST_NO_ACCESS, values);
    cl_mem in = create(context, CL_MEM_READ_ONLY, zeros);
    CHECK(clSetKernelArg(put, 1, sizeof(cl_mem), &in));

    launch(queue, y, 17, 5, NULL);     // CREATED
    launch(queue, hidden, 3, 6, NULL); // FIRST_QUEUED
    CHECK(clFinish(queue));            // SECOND_QUEUED

    cl_buffer_region region = {128 * sizeof(float), 64 * sizeof(float)};
    cl_mem part = clCreateSubBuffer(y, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL);
    launch(queue, part, 2, 7, NULL);

    /* A write on one queue, which the launch on the other waits for, is not the kernel's doing. */
    cl_event written;
    CHECK(clFinish(queue));
    CHECK(
        clEnqueueWriteBuffer(queue, y, CL_FALSE, 0, sizeof(float), &(float){8}, 0, NULL, &written));
    launch(second, y, 1, 9, written);
    CHECK(clFinish(second));

    cl_event gate = clCreateUserEvent(context, NULL);
    launch(queue, y, 30, 10, gate);
    launch(queue, y, 31, 11, NULL);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE)); // GATED
    launch(queue, y, 32, __builtin_nanf(""), NULL);

    CHECK(clEnqueueReadBuffer(queue, y, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL));
    CHECK(clReleaseMemObject(hidden));
    printf("%g %g %g %g %g %g\n", values[0], values[1], values[17], values[30], values[31],
           values[130]);
    return 0; // RELEASED
}
