/*
 * The types and kernels that an OpenCL C program declares. A type is laid out by the language's
 * rules, and is left out if any part of it cannot be known.
 */
#pragma once

#include "core/device/opencl_c/preprocess.h"
#include "core/types/types.h"

typedef struct ms_c_parameter {
    const ms_type *type; /* of its value, or of what it points at; null if unknown */
    bool is_pointer;
    /* For a pointer to bytes: what the kernel casts it to a pointer to, if always the same. */
    const ms_type *cast;
} ms_c_parameter;

typedef struct ms_c_kernel {
    const char *name;
    const ms_c_parameter *parameters;
    size_t parameter_count;
    const struct ms_c_kernel *next;
} ms_c_kernel;

typedef struct ms_c_named_type {
    const char *name; /* "real", "struct atom" */
    const ms_type *type;
    const struct ms_c_named_type *next;
} ms_c_named_type;

typedef struct ms_c_program {
    const ms_c_kernel *kernels;
    const ms_c_named_type *types;
} ms_c_program;

/* The lists are in `arena`. Text that makes no sense is no error: it gives fewer declarations. */
ms_error *ms_c_read_program(const ms_c_unit *unit, ms_types *types, ms_platform platform,
                            ms_arena *arena, ms_c_program *out);

/* Both give null if there is none. */
const ms_c_kernel *ms_c_find_kernel(const ms_c_program *program, const char *name);
const ms_type *ms_c_find_type(const ms_c_program *program, const char *name);
