/* ROUNDS rounds of two kernels over three buffers. In round BAD, the second makes one NaN. */
#include "opencl_setup.h"

enum {
    CELLS = 4096,
};

static const char *const source =
    "kernel void push(global float *speed, global const float *force)"
    "{ size_t i = get_global_id(0); if (i < 1024) speed[i] += force[i] + 1; }"
    "kernel void move(global float *place, global const float *speed, int is_bad)"
    "{ size_t i = get_global_id(0); place[i] += is_bad && i == 3000 ? NAN : speed[i] + 1; }";

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    long rounds = strtol(argv[1], NULL, 10), bad = strtol(argv[2], NULL, 10);
    cl_device_id device;
    cl_context context = open_context(&device);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_kernel push = build_kernel(context, source, NULL, "push");
    cl_kernel move = build_kernel(context, source, NULL, "move");
    static float zeros[CELLS];
    cl_mem force = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, NULL);
    cl_mem speed = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, NULL);
    cl_mem place = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, NULL);
    CHECK(clSetKernelArg(push, 0, sizeof(cl_mem), &speed));
    CHECK(clSetKernelArg(push, 1, sizeof(cl_mem), &force));
    CHECK(clSetKernelArg(move, 0, sizeof(cl_mem), &place));
    CHECK(clSetKernelArg(move, 1, sizeof(cl_mem), &speed));

    size_t items = CELLS;
    for (long round = 1; round <= rounds; round++) {
        int is_bad = round == bad;
        CHECK(clSetKernelArg(move, 2, sizeof is_bad, &is_bad));
        CHECK(clEnqueueNDRangeKernel(queue, push, 1, NULL, &items, NULL, 0, NULL, NULL));
        CHECK(clEnqueueNDRangeKernel(queue, move, 1, NULL, &items, NULL, 0, NULL, NULL));
        CHECK(clFinish(queue));
    }
    return 0; // DONE
}
