/* What each runtime's programs declare of their buffers and arguments. For naming.c alone. */
#pragma once

#include "core/device/agent.h"
#include "core/device/naming.h"

/* The same in every launch of one kernel. All of it may be null. */
typedef struct ms_declared {
    const ms_type *whole;   /* of the variable, unless it is a pointer */
    const ms_type *element; /* of an array, or of what a pointer points at */
    int64_t start;          /* where the variable or element 0 is, from the buffer's `base` */
    const char *name;       /* a global's in the source */
    bool is_guess;
    bool yields; /* a plain -t comes first */
} ms_declared;

/* cuda_types.c */
ms_error *ms_cuda_buffer_type(const ms_namer *namer, const ms_wire_buffer *buffer,
                              ms_declared *out);
ms_error *ms_cuda_scalar_type(const ms_namer *namer, const ms_wire_scalar *scalar,
                              const ms_type **out);

/* opencl_types.c */
ms_error *ms_opencl_buffer_type(const ms_namer *namer, const ms_wire_buffer *buffer,
                                ms_declared *out);
/* `program` is the `base` of the launch's buffers. */
ms_error *ms_opencl_scalar_type(const ms_namer *namer, uint64_t program,
                                const ms_wire_scalar *scalar, const ms_type **out);
/* A type of OpenCL C's own, or one that the program defines. */
ms_error *ms_opencl_find_type(const ms_namer *namer, uint64_t program, const char *name,
                              const ms_type **out);

/* openmp_types.c */
/* The length of "s.rows" in "s.rows[2:n][0:4]". */
size_t ms_openmp_name_length(const char *text);
/* For a buffer with MS_BUFFER_SOURCE: by its name. */
ms_error *ms_openmp_buffer_type(const ms_namer *namer, const ms_wire_buffer *buffer,
                                ms_declared *out);
/* For one that a pointer in a struct or a lambda leads to: by that pointer. */
ms_error *ms_openmp_reached_type(const ms_namer *namer, const ms_wire_buffer *buffer,
                                 const ms_type **out);
ms_error *ms_openmp_scalar_type(const ms_namer *namer, const ms_wire_scalar *scalar,
                                const ms_type **out);
