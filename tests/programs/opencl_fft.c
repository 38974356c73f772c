/* A real library's kernels: clFFT turns an impulse into a flat spectrum, in place. */
#include "opencl_setup.h"

#include <clFFT.h>

enum {
    POINTS = 16,
};

int main(void)
{
    cl_device_id device;
    cl_context context = open_context(&device);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    float signal[POINTS][2] = {{2, 0}};
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof signal, signal, NULL);

    clfftSetupData setup = {clfftVersionMajor, clfftVersionMinor, clfftVersionPatch, 0};
    clfftPlanHandle plan;
    CHECK(clfftSetup(&setup));
    CHECK(clfftCreateDefaultPlan(&plan, context, CLFFT_1D, &(size_t){POINTS}));
    CHECK(
        clfftEnqueueTransform(plan, CLFFT_FORWARD, 1, &queue, 0, NULL, NULL, &buffer, NULL, NULL));
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof signal, signal, 0, NULL, NULL));
    printf("%g\n", signal[POINTS - 1][0]);
    CHECK(clfftTeardown());
    return 0;
}
