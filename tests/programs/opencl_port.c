/* Two launches of a weighted gather, and ways for a port to differ. usage: opencl_port [WAY] */
#include <malloc.h>
#include <string.h>

#include "opencl_setup.h"

enum {
    N = 256,
};

static const char *const source =
    "typedef struct { int first_member, second_member, third_member, fourth_member; float by; } "
    "plan;"
    "kernel void gather(global float *out, global float *spare, global const float *in,"
    "                   global const float *weights, plan p, long reach) {"
    "    int i = get_global_id(0);"
    "    out[i] = in[i + reach] * weights[i] / p.by;"
    "}";

static const char *way = "";
static cl_context context;
static cl_command_queue queue;

static int is(const char *name)
{
    return strcmp(way, name) == 0;
}

static void fill(cl_mem buffer, float value)
{
    float host[N];
    for (int i = 0; i < N; i++)
        host[i] = value;
    CHECK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, sizeof host, host, 0, NULL, NULL));
}

int main(int argc, char **argv)
{
    way = argc > 1 ? argv[1] : "";
    cl_device_id device;
    context = open_context(&device);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_kernel gather = build_kernel(context, source, NULL, "gather");
    /* PoCL takes buffers from malloc, which then fills them with NaNs, or with numbers. */
    mallopt(M_PERTURB, is("garbage") ? 0x100 : 0xbe);
    cl_mem buffers[4];
    int flip = is("reorder-inputs") ? 2 : is("reorder-outputs") ? 0 : -2;
    for (int i = 0; i < 4; i++)
        buffers[i / 2 == flip / 2 ? i ^ 1 : i] =
            clCreateBuffer(context, 0, N * sizeof(float), NULL, NULL);
    for (int i = 0; i < 4; i++)
        CHECK(clSetKernelArg(gather, i, sizeof(cl_mem), &buffers[i]));
    if (!is("unfilled"))
        fill(buffers[3], is("garbage") ? 0 : 3);
    for (int step = 1; step <= 2; step++) {
        if (step == 1 || !is("stale"))
            fill(buffers[2], (float)step);
        struct {
            int members[4];
            float by;
        } plan = {{1, 2, 3, 4}, is("garbage") || is("zero") ? 0 : is("plan") ? 4 : 2};
        cl_long reach = is("crash") && step == 2 ? 1L << 44 : 0;
        CHECK(clSetKernelArg(gather, 4, sizeof plan, &plan));
        CHECK(clSetKernelArg(gather, 5, sizeof reach, &reach));
        CHECK(clEnqueueNDRangeKernel(queue, gather, 1, NULL, &(size_t){N}, NULL, 0, NULL, NULL));
    }
    return clFinish(queue);
}
