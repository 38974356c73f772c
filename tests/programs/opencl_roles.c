/*
 * Two buffers that one kernel takes as `out` and `in`. Each letter of the argument is a step:
 *
 *     c   create the two          t   create another and release it    k   create another
 *     a   a = b + 1               b   b = a + 1
 *
 * It prints the first element of each.
 */
#include "opencl_setup.h"

enum {
    CELLS = 256,
};

static cl_context context;
static cl_command_queue queue;

static cl_mem create(float value)
{
    float cells[CELLS];
    for (int i = 0; i < CELLS; i++)
        cells[i] = value;
    return clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof cells, cells, NULL);
}

static void launch(cl_kernel kernel, cl_mem out, cl_mem in)
{
    size_t items = CELLS, group = 64;
    CHECK(clSetKernelArg(kernel, 0, sizeof out, &out));
    CHECK(clSetKernelArg(kernel, 1, sizeof in, &in));
    CHECK(clSetKernelArg(kernel, 2, sizeof(float), &(float){1}));
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL));
}

static float first_of(cl_mem buffer)
{
    float value;
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL));
    return value;
}

int main(int argc, char **argv)
{
    cl_device_id device;
    context = open_context(&device);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_kernel add = build_kernel(context,
                                 "kernel void add(global float *out, global float *in, float plus)"
                                 "{ out[get_global_id(0)] = in[get_global_id(0)] + plus; }",
                                 "-cl-kernel-arg-info", "add");
    cl_mem a = NULL, b = NULL;
    for (const char *step = argc > 1 ? argv[1] : "c"; *step; step++) {
        if (*step == 'c') {
            a = create(1);
            b = create(1);
        } else if (*step == 't') {
            CHECK(clReleaseMemObject(create(7)));
        } else if (*step == 'k') {
            create(7);
        } else if (*step == 'a' || *step == 'b') {
            launch(add, *step == 'a' ? a : b, *step == 'a' ? b : a);
        }
    }
    printf("%g %g\n", first_of(a), first_of(b));
    fflush(stdout);
    return 0; // DONE
}
