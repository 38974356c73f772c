/*
 * A second thread makes BEFORE launches. It makes LATER more once the debugger has set `may_go`,
 * whatever the main thread does. usage: opencl_second_thread BEFORE LATER
 */
#include <pthread.h>
#include <unistd.h>

#include "opencl_setup.h"

static cl_command_queue queue;
static cl_kernel add;
static long before, later;
static volatile int is_waiting;
volatile int may_go;

static void launch(long count)
{
    for (long i = 0; i < count; i++)
        CHECK(clEnqueueNDRangeKernel(queue, add, 1, NULL, &(size_t){64}, NULL, 0, NULL, NULL));
}

static void *work(void *unused)
{
    launch(before);
    is_waiting = 1;
    while (!may_go)
        ;
    launch(later);
    return unused;
}

int main(int argc, char **argv)
{
    before = strtol(argv[argc - 2], NULL, 10);
    later = strtol(argv[argc - 1], NULL, 10);
    cl_device_id device;
    cl_context context = open_context(&device);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    add = build_kernel(context, "kernel void add(global int *v) { v[get_global_id(0)]++; }", NULL,
                       "add");
    cl_mem v = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 256, (int[64]){0}, NULL);
    CHECK(clSetKernelArg(add, 0, sizeof v, &v));
    /* A read by hand waits for this, and so lasts long enough for the other thread to launch. */
    cl_command_queue slow = clCreateCommandQueue(context, device, 0, NULL);
    cl_event gate = clCreateUserEvent(context, NULL);
    CHECK(clEnqueueMarkerWithWaitList(slow, 1, &gate, NULL));
    pthread_t worker;
    pthread_create(&worker, NULL, work, NULL);
    while (!is_waiting)
        usleep(1000);
    pthread_join(worker, NULL); // WAITING
    return clSetUserEventStatus(gate, CL_COMPLETE);
}
