/* What every OpenCL test program starts with. */
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call)                                                                                \
    do {                                                                                           \
        cl_int status = (call);                                                                    \
        if (status != CL_SUCCESS) {                                                                \
            printf("line %d: OpenCL error %d\n", __LINE__, status);                                \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

static inline cl_context open_context(cl_device_id *device)
{
    cl_platform_id platform;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, device, NULL));
    return clCreateContext(NULL, 1, device, NULL, NULL, NULL);
}

static inline cl_kernel build_kernel(cl_context context, const char *source, const char *options,
                                     const char *name)
{
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    CHECK(clBuildProgram(program, 0, NULL, options, NULL, NULL));
    return clCreateKernel(program, name, NULL);
}
