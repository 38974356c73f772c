/* The stand-in's module images are tables of kernels and variables, ending with a null name. */
#pragma once

#include <stddef.h>

enum {
    STANDIN_PARAMETERS = 16,
};

typedef struct standin_entry {
    const char *name;
    /* A kernel written for the stand-in. Returns 0 if it has not finished yet. */
    int (*run)(const void *parameters);
    size_t sizes[STANDIN_PARAMETERS]; /* of a kernel's parameters; the first is a variable's */
    int is_library_kernel;            /* its handle is a CUkernel, and not a CUfunction */
    int is_undescribed;               /* the driver will not tell its parameters */

    /* The rest is for code that was compiled from a .cu file: see device_code.h. */
    int (*run_grid)(const void *parameters, const unsigned geometry[6]); /* 0 if it trapped */
    size_t alignments[STANDIN_PARAMETERS];
    void *storage;
    int is_managed;
} standin_entry;
