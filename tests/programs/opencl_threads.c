/* Threads that each have a queue and a kernel, and all add to one buffer from the first moment. */
#include <pthread.h>

#include "opencl_setup.h"

enum {
    THREADS = 3,
    LAUNCHES = 4,
};

static cl_context context;
static cl_device_id device;
static cl_mem counts;
static cl_kernel kernels[THREADS];
static pthread_barrier_t start;

static void *work(void *kernel_place)
{
    cl_kernel kernel = *(cl_kernel *)kernel_place;
    int slot = (int)((cl_kernel *)kernel_place - kernels);
    pthread_barrier_wait(&start);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    CHECK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &counts));
    CHECK(clSetKernelArg(kernel, 1, sizeof slot, &slot));
    for (int i = 0; i < LAUNCHES; i++)
        CHECK(clEnqueueTask(queue, kernel, 0, NULL, NULL));
    CHECK(clFinish(queue));
    return NULL;
}

int main(void)
{
    pthread_t threads[THREADS];
    context = open_context(&device);
    counts = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof(int[THREADS]), (int[THREADS]){0},
                            NULL);
    for (int i = 0; i < THREADS; i++)
        kernels[i] = build_kernel(context, "kernel void count(global int *n, int i) { n[i]++; }",
                                  NULL, "count");
    pthread_barrier_init(&start, NULL, THREADS);
    for (int i = 0; i < THREADS; i++) // READY
        pthread_create(&threads[i], NULL, work, &kernels[i]);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
