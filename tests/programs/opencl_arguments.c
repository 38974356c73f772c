/* Arguments that are no buffers, buffers with no contents, and writes past a sub-buffer. */
#include <malloc.h>

#include "opencl_setup.h"

static const char *const source =
    "typedef float real;"
    "typedef struct { char mode; real rate; int steps[2]; } settings;"
    "kernel void blend(global float *v, real gain, long count, float3 axis, settings given,"
    "                local float *scratch, global float *unused) { v[0] = gain; }"
    "kernel void poke(global float *v, int at) { v[at] = 42; }";

typedef struct settings {
    cl_char mode;
    cl_float rate;
    cl_int steps[2];
} settings;

static cl_command_queue queue;

static void run(cl_kernel kernel, cl_mem buffer, int at)
{
    CHECK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    CHECK(clSetKernelArg(kernel, 1, sizeof at, &at));
    CHECK(clEnqueueTask(queue, kernel, 0, NULL, NULL));
    CHECK(clFinish(queue));
}

static void pass_values(cl_kernel blend, cl_mem buffer)
{
    cl_event event;
    CHECK(clSetKernelArg(blend, 0, sizeof buffer, &buffer));
    CHECK(clSetKernelArg(blend, 1, sizeof(float), &(float){0.25F}));
    CHECK(clSetKernelArg(blend, 2, sizeof(cl_long), &(cl_long){-5000000000}));
    CHECK(clSetKernelArg(blend, 3, sizeof(cl_float3), &(cl_float4){{1, 2, 3, 99}}));
    CHECK(clSetKernelArg(blend, 4, sizeof(settings), &(settings){7, 1.5F, {8, 9}}));
    CHECK(clSetKernelArg(blend, 5, 256, NULL));
    CHECK(clSetKernelArg(blend, 6, sizeof(cl_mem), NULL));
    CHECK(clEnqueueNDRangeKernel(queue, blend, 2, NULL, (size_t[]){4, 6}, (size_t[]){2, 3}, 0, NULL,
                                 &event));
    CHECK(clWaitForEvents(1, &event));
    CHECK(clReleaseEvent(event));
}

/* The first and the last stay uninitialised. From here on malloc, and so PoCL, hands out NaNs. */
static void give_contents(cl_context context, cl_kernel poke, cl_mem full)
{
    cl_mem empty[6];
    float one = 1;
    mallopt(M_PERTURB, 0x100);
    for (int i = 0; i < 6; i++)
        empty[i] = clCreateBuffer(context, CL_MEM_READ_WRITE, 8192, NULL, NULL);
    CHECK(clEnqueueWriteBuffer(queue, empty[1], CL_TRUE, 0, sizeof one, &one, 0, NULL, NULL));
    CHECK(clEnqueueFillBuffer(queue, empty[2], &one, sizeof one, 0, 64, 0, NULL, NULL));
    CHECK(clEnqueueCopyBuffer(queue, full, empty[3], 0, 0, 64, 0, NULL, NULL));
    void *mapped =
        clEnqueueMapBuffer(queue, empty[4], CL_TRUE, CL_MAP_WRITE, 0, 64, 0, NULL, NULL, NULL);
    CHECK(clEnqueueUnmapMemObject(queue, empty[4], mapped, 0, NULL, NULL));
    for (int i = 0; i < 3; i++)
        run(poke, empty[i], 0);
    for (int i = 3; i < 6; i++) // HALFWAY
        run(poke, empty[i], 0);
}

int main(void)
{
    static float zeros[768];
    cl_device_id device;
    cl_context context = open_context(&device);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_kernel poke = build_kernel(context, source, "-w", "poke");
    cl_mem whole = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, NULL);
    cl_mem middle = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION,
                                      &(cl_buffer_region){1024, 1024}, NULL);
    pass_values(build_kernel(context, source, "-w", "blend"), whole);
    run(poke, middle, 255);
    run(poke, middle, 258);
    run(poke, middle, -1);
    give_contents(context, poke, whole); // POKED
    return 0;
}
