/*
 * Five OpenCL steps over 64 floats, on each rank if it is built WITH_MPI. The arguments are what
 * goes wrong in step 3, and on which rank.
 */
#include <math.h>
#include <string.h>

#include "opencl_setup.h"
#ifdef WITH_MPI
#include <mpi.h>
#endif

enum {
    N = 64,
    STEPS = 5,
};

static const char *const source = "kernel void relax(global float *u, float push)"
                                  "{ int i = get_global_id(0); u[i] += i == 7 ? push : 1; }";
static cl_command_queue queue;
static cl_kernel relax;

static void step(float push)
{
    CHECK(clSetKernelArg(relax, 1, sizeof push, &push));
    size_t size = N;
    CHECK(clEnqueueNDRangeKernel(queue, relax, 1, NULL, &size, NULL, 0, NULL, NULL)); // LAUNCH
    CHECK(clFinish(queue));
}

int main(int argc, char **argv)
{
    int rank = 0;
#ifdef WITH_MPI
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#endif
    const char *fault = argc > 1 && rank == (argc > 2 ? atoi(argv[2]) : 0) ? argv[1] : "";
    cl_device_id device;
    cl_context context = open_context(&device);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    relax = build_kernel(context, source, NULL, "relax");
    float u[N] = {[9] = rank / 2};
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof u, u, NULL);
    CHECK(clSetKernelArg(relax, 0, sizeof buffer, &buffer));

    for (int i = 1; i <= STEPS; i++) {
        const char *now = i == 3 ? fault : "";
        if (strcmp(now, "crash") == 0)
            *(volatile int *)(size_t)i = 0;
        step(strcmp(now, "nan") == 0 ? NAN : strcmp(now, "drift") == 0 ? 1.5f : 1); // STEP
#ifdef WITH_MPI
        MPI_Barrier(MPI_COMM_WORLD);
#endif
    }
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof u, u, 0, NULL, NULL));
    printf("rank %d ends with %g\n", rank, u[7]);
#ifdef WITH_MPI
    MPI_Finalize();
#endif
    return strcmp(fault, "fail") == 0 ? 3 : 0;
}
