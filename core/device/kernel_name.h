/* What a kernel's name and OpenCL's type names say. */
#pragma once

#include "core/types/types.h"

#define MS_OPENMP_KERNEL_PREFIX "__omp_offloading_"

/* "void scale<float>(int, float*)", or the name itself if it is not mangled. */
void ms_kernel_signature(const char *linkage_name, ms_text *out);
/* "scale<float>" */
void ms_kernel_short_name(const char *signature, ms_text *out);
/*
 * Leaves out namespaces, and the parameters and lambdas that only say where a lambda is defined:
 * "loop<4, sqrt_kernel::lambda(Half)>".
 */
void ms_kernel_condense(const char *name, ms_text *out);
/* The type of a parameter, such as "float const*". Adds nothing if the signature has none. */
void ms_kernel_parameter(const char *signature, unsigned index, ms_text *out);

/* Cuts a type's name down to what it points at, "float". False unless it is a simple pointer. */
bool ms_kernel_strip_pointer(ms_text *type);
/* A scalar or vector type of OpenCL C or CUDA: "uint", "float4", "__half". Null if it is none. */
ms_error *ms_kernel_type(ms_types *types, ms_platform platform, const char *name, bool pads_triples,
                         const ms_type **out);
/* Whether it is a vector of three, whose fourth element is padding. */
bool ms_kernel_type_is_triple(const ms_type *type);
