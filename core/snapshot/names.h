/* Looks up variables and types by name, in a snapshot or a layout. */
#pragma once

#include "core/snapshot/snapshot.h"

typedef struct ms_variable {
    const ms_type *type; /* null if it has only a symbol */
    ms_range range;
    bool has_address; /* if not, it lives in a register */
    uint64_t value;   /* and this is its value */
    /* The library, if a bare name found a variable there that the user may not have meant. */
    const ms_loaded_module *unasked_library;
    /* For a global: its module, and its own name there. Otherwise null. */
    ms_module *module;
    const char *symbol;
} ms_variable;

/*
 * Looks in the selected frame, then in the executable and JIT modules, then in libraries, and last
 * in the thread's other frames. `name` may be qualified: `function::name`, `file.c::name` or
 * `libfoo.so::name`. A tie is an error that lists the ways to choose; a miss is MS_ERROR_NOT_FOUND.
 * A Fortran frame also finds names in any letter case, and those of the modules that it uses.
 * A bare name is also an error if a module whose file is missing would have the better claim to it.
 */
ms_error *ms_find_variable(const ms_snapshot *snapshot, const char *name, ms_variable *out);

#define MS_UNPLACED_REASON                                                                         \
    "the JIT reports it at address 0, as LLVM 19 does for .bss; give it a value other than zero, " \
    "or use a newer LLVM"
#define MS_UNMATERIALISED_REASON                                                                   \
    "a JIT makes a variable only once code that uses it has run, and describes it only under -g"

/* Whether the process has a JIT compiler that can describe its code. */
bool ms_snapshot_has_jit(const ms_snapshot *snapshot);

/* Only among symbols, as seen from `frame`, which may be null. */
ms_error *ms_find_global(const ms_snapshot *snapshot, const ms_frame *frame, const char *name,
                         ms_variable *out);
/* Only among a frame's own variables. */
ms_error *ms_find_local(const ms_frame *frame, const char *name, ms_variable *out);

/* The name by which ms_find_variable finds this very symbol: qualified only where it has to be. */
ms_error *ms_format_global(const ms_snapshot *snapshot, const ms_loaded_module *loaded,
                           const ms_symbol *symbol, ms_text *out);

/* A built-in type, or one from the debug info. A miss is MS_ERROR_NOT_FOUND. */
ms_error *ms_find_type(const ms_snapshot *snapshot, const char *name, const ms_type **out);

/* Lets its modules ask each other for types: see core/elf/companions.h. */
ms_error *ms_snapshot_link_modules(const ms_snapshot *snapshot);
/* The definition of an opaque type, if another module offers one; otherwise `type` itself. */
ms_error *ms_complete_type(const ms_snapshot *snapshot, const ms_type *type, const ms_type **out);

/* Whether `wanted` is the module's name or path, or its name without a version: "libc.so". */
bool ms_module_is_called(const ms_module *module, const char *wanted);

/* The modules in the order of lookup. The caller frees the array. */
typedef MS_ARRAY(const ms_loaded_module *) ms_module_order;
ms_error *ms_modules_in_order(const ms_snapshot *snapshot, ms_module_order *out);
