/*
 * CLBlast in two precisions. Infinities among the data make one NaN in each result, and the
 * program prints where it finds them.
 */
#include <math.h>

#include "opencl_setup.h"

#include <clblast_c.h>

enum {
    N = 256,
    AT = 77,
};

static cl_context context;

static cl_mem upload(void *host, size_t size)
{
    return clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, size, host, NULL);
}

int main(void)
{
    cl_device_id device;
    context = open_context(&device);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    float x[N], y[N];
    double u[N];
    for (int i = 0; i < N; i++) {
        x[i] = i == AT ? INFINITY : 1;
        y[i] = i == AT ? -INFINITY : 1;
        u[i] = i == AT + 1 ? INFINITY : 1;
    }
    cl_mem on_x = upload(x, sizeof x), on_y = upload(y, sizeof y), on_u = upload(u, sizeof u);
    CHECK(CLBlastSaxpy(N - 1, 2, on_x, 0, 1, on_y, 0, 1, &queue, NULL));
    CHECK(CLBlastDscal(N - 1, 0, on_u, 0, 1, &queue, NULL));
    CHECK(clEnqueueReadBuffer(queue, on_y, CL_TRUE, 0, sizeof y, y, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(queue, on_u, CL_TRUE, 0, sizeof u, u, 0, NULL, NULL));
    for (int i = 0; i < N; i++)
        if (isnan(y[i]) || isnan(u[i]))
            printf("%c[%d]\n", isnan(y[i]) ? 'y' : 'u', i);
    return 0;
}
