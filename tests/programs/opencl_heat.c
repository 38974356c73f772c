/*
 * Heat on a rod, in STEPS launches between two buffers, and then one launch that sums half of them
 * into a buffer that is never initialised. usage: opencl_heat [FAULT [STEP]], with STEP from 1.
 */
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "opencl_setup.h"

enum {
    N = 256,
    STEPS = 12,
};

/* The planted error is in the kernel's source, so its arguments are those of the good run. */
static const char *const source =
    "kernel void spread(global float *out, global const float *in, float rate, int step) {\n"
    "    int i = get_global_id(0);\n"
    "    out[i] = in[i] + rate * (in[(i + 255) % 256] - 2 * in[i] + in[(i + 1) % 256]);\n"
    "    if (step == FAULTY && i >= 200 && i < 203) out[i] += ERROR;\n"
    "}\n"
    "kernel void pairs(global float *sums, global const float *in) {\n"
    "    int i = get_global_id(0);\n"
    "    sums[i] = in[2 * i] + in[2 * i + 1];\n"
    "}\n";

static const char *fault = "";
static int faulty_step;

static int is_planted(const char *name, int step)
{
    return strcmp(fault, name) == 0 && step == faulty_step;
}

static void launch(cl_command_queue queue, cl_kernel kernel, size_t items, cl_mem out, cl_mem in)
{
    CHECK(clSetKernelArg(kernel, 0, sizeof out, &out));
    CHECK(clSetKernelArg(kernel, 1, sizeof in, &in));
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL)); // LAUNCH
}

/* Its bytes are what this process last had there, which is never the same twice. */
static cl_mem create_garbage(cl_context context)
{
    int *recycled[8];
    for (int i = 0; i < 8; i++) {
        recycled[i] = malloc(16 * N);
        for (int j = 0; j < 4 * N; j++)
            ((volatile int *)recycled[i])[j] = getpid();
    }
    for (int i = 0; i < 8; i++)
        free(recycled[i]);
    return clCreateBuffer(context, CL_MEM_READ_WRITE, N * sizeof(float), NULL, NULL);
}

int main(int argc, char **argv)
{
    fault = argc > 1 ? argv[1] : "";
    faulty_step = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
    int is_slight = strcmp(fault, "slight") == 0;
    char options[64];
    snprintf(options, sizeof options, "-DFAULTY=%d -DERROR=%s",
             is_slight || strcmp(fault, "kernel") == 0 ? faulty_step : 0,
             is_slight ? "0.0001f" : "0.5f");
    cl_device_id device;
    cl_context context = open_context(&device);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_kernel spread = build_kernel(context, source, options, "spread");
    cl_kernel pairs = build_kernel(context, source, options, "pairs");
    float host[N];
    for (int i = 0; i < N; i++)
        host[i] = (float)(i % 17) / 3;
    if (strcmp(fault, "scratch") == 0)
        clCreateBuffer(context, CL_MEM_READ_WRITE, 64, NULL, NULL);
    cl_mem rods[2];
    for (int i = 0; i < 2; i++)
        rods[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof host, host, NULL);
    cl_mem sums = create_garbage(context);

    for (int step = 1; step <= STEPS; step++) { // STEP
        cl_mem in = rods[step % 2], out = rods[1 - step % 2];
        float rate = is_planted("argument", step) ? 0.125F : 0.25F, spike = 40;
        if (is_planted("exit", step))
            return 0;
        if (is_planted("kill", step))
            raise(SIGKILL);
        if (is_planted("copy", step))
            CHECK(clEnqueueWriteBuffer(queue, in, CL_TRUE, 7 * sizeof spike, sizeof spike, &spike,
                                       0, NULL, NULL));
        if (is_planted("extra", step))
            launch(queue, pairs, N / 2, sums, in);
        CHECK(clSetKernelArg(spread, 2, sizeof rate, &rate));
        CHECK(clSetKernelArg(spread, 3, sizeof step, &step));
        int is_swapped = is_planted("swap", step);
        launch(queue, spread, is_planted("grid", step) ? N - 1 : N, is_swapped ? in : out,
               is_swapped ? out : in);
    }
    launch(queue, pairs, N / 2, sums, rods[1]); // SUM
    CHECK(clEnqueueReadBuffer(queue, sums, CL_TRUE, 0, sizeof host, host, 0, NULL, NULL));
    printf("%g\n", host[100]); // DONE
    return 0;
}
