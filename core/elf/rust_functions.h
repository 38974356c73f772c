/* Rust's functions by the names that a programmer gives them, which no debugger finds them all by.
 */
#pragma once

#include "core/elf/module.h"

typedef struct ms_rust_function {
    const char *linkage; /* the module's */
    const char *name;    /* demangled */
} ms_rust_function;
typedef MS_ARRAY(ms_rust_function) ms_rust_functions;

/*
 * Whether `wanted` is a demangled name, or the end of its path. That path has no type arguments,
 * and a trait's method is its type's: `Dog::feed` and `feed` find `<zoo::Dog as
 * zoo::Animal>::feed`.
 */
bool ms_rust_function_is_called(const char *name, const char *wanted);

/* Appends each instance of the functions that go by `wanted`, with their names in `arena`. */
ms_error *ms_module_rust_functions(ms_module *module, const char *wanted, ms_arena *arena,
                                   ms_rust_functions *out);
