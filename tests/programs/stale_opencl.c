/* A buffer that is nearly the host's matrix. */
#include "opencl_setup.h"

int main(void)
{
    cl_device_id device;
    cl_context context = open_context(&device);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    float matrix[4][8] = {{1}, {2, 3}}, shorter[8] = {0};
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof matrix, matrix, NULL);
    matrix[0][0] = 1.0000001f;
    matrix[1][1] = 5;
    CHECK(clFinish(queue)); // STALE
    return !buffer || shorter[0];
}
