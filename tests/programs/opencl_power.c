/*
 * The power method with CLBlast. At the step given, "entry" overwrites one entry of the matrix
 * from the host, and "factor" scales by a wrong factor.
 */
#include <string.h>

#include "opencl_setup.h"

#include <clblast_c.h>

enum {
    N = 64,
    STEPS = 5,
    ROW = 9,
    COLUMN = 40,
};

int main(int argc, char **argv)
{
    const char *fault = argc > 2 ? argv[1] : "";
    long faulty_step = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    cl_device_id device;
    cl_context context = open_context(&device);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    static float matrix[N * N], vector[N];
    for (int i = 0; i < N * N; i++)
        matrix[i] = (float)(i % 7);
    for (int i = 0; i < N; i++)
        vector[i] = 1;
    cl_mem a = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof matrix, matrix, NULL);
    cl_mem x = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof vector, vector, NULL);
    cl_mem y = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof vector, vector, NULL);
    for (int step = 1; step <= STEPS; step++) {
        float entry = 100, factor = 1.0F / 128;
        if (step == faulty_step && strcmp(fault, "entry") == 0)
            CHECK(clEnqueueWriteBuffer(queue, a, CL_TRUE, (ROW * N + COLUMN) * sizeof entry,
                                       sizeof entry, &entry, 0, NULL, NULL));
        if (step == faulty_step && strcmp(fault, "factor") == 0)
            factor *= 2;
        CHECK(CLBlastSgemv(CLBlastLayoutRowMajor, CLBlastTransposeNo, N, N, 1, a, 0, N, x, 0, 1, 0,
                           y, 0, 1, &queue, NULL));
        CHECK(CLBlastSscal(N, factor, y, 0, 1, &queue, NULL)); // SCALE
        cl_mem next = y;
        y = x;
        x = next;
    }
    return clFinish(queue);
}
