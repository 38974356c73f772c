/*
 * usage: opencl_kernels HOW SOURCE_FILE OPTIONS KERNEL...
 * Launches each kernel once, with a new buffer of 16 KiB of zeros for every parameter. HOW is
 * "source", "binary" (built again from its own binary) or "linked" (compiled with the header
 * "embedded.h", and then linked).
 */
#include <string.h>

#include "opencl_setup.h"

/* As if from a header that the kernels share. */
typedef struct pair {
    int key;
    float value;
} pair;
pair shared_with_kernels;

static cl_context context;
static cl_device_id device;

static cl_program from_source(const char *source)
{
    return clCreateProgramWithSource(context, 1, &source, NULL, NULL);
}

static cl_program from_binary(cl_program original, const char *options)
{
    size_t size;
    CHECK(clBuildProgram(original, 0, NULL, options, NULL, NULL));
    CHECK(clGetProgramInfo(original, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    const unsigned char *binary = malloc(size);
    CHECK(clGetProgramInfo(original, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    return clCreateProgramWithBinary(context, 1, &device, &size, &binary, NULL, NULL);
}

static cl_program link_with_another(cl_program program, const char *options)
{
    cl_program header = from_source("typedef double real;");
    cl_program units[] = {from_source("typedef int real; real twice(real x) { return 2 * x; }"),
                          program};
    CHECK(clCompileProgram(units[0], 0, NULL, options, 0, NULL, NULL, NULL, NULL));
    CHECK(clCompileProgram(program, 0, NULL, options, 1, &header, (const char *[]){"embedded.h"},
                           NULL, NULL));
    return clLinkProgram(context, 0, NULL, NULL, 2, units, NULL, NULL, NULL);
}

static void launch(cl_command_queue queue, cl_program program, const char *name)
{
    static char zeros[16384];
    cl_uint count;
    cl_kernel kernel = clCreateKernel(program, name, NULL);
    CHECK(clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL));
    for (cl_uint i = 0; i < count; i++) {
        cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, NULL);
        CHECK(clSetKernelArg(kernel, i, sizeof buffer, &buffer));
    }
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, (size_t[]){1}, NULL, 0, NULL, NULL));
    CHECK(clFinish(queue));
    /* The next kernel is likely to get the same handle. */
    CHECK(clReleaseKernel(kernel));
}

int main(int argc, char **argv)
{
    static char source[1 << 20], options[1024];
    FILE *file = fopen(argv[2], "r");
    if (!file || !fread(source, 1, sizeof source - 1, file))
        return 1;
    context = open_context(&device);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = from_source(source);
    if (strcmp(argv[1], "binary") == 0)
        program = from_binary(program, argv[3]);
    if (strcmp(argv[1], "linked") == 0) {
        program = link_with_another(program, argv[3]);
    } else {
        CHECK(clBuildProgram(program, 0, NULL, argv[3], NULL, NULL));
        CHECK(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_OPTIONS, sizeof options,
                                    options, NULL));
    }
    for (int i = 4; i < argc; i++) // BUILT
        launch(queue, program, argv[i]);
    printf("built with '%s'\n", options); // DONE
    return 0;
}
