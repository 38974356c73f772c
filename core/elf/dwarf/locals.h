/*
 * The functions and local variables at a program counter, from DWARF. The debugger supplies only
 * registers, so every debugger and version gives the same locals, even where it cannot read the
 * debug info itself.
 */
#pragma once

#include "core/elf/module.h"
#include "core/target/space.h"

typedef struct ms_frame_state {
    uint64_t pc;   /* as loaded; for a caller, an address inside its call instruction */
    uint64_t bias; /* the module's */
    uint64_t cfa;  /* 0 if unknown */
    ms_space *memory;
    /* By the name that debuggers use ("rbp", "r7"). False if it is not available in this frame. */
    bool (*read_register)(void *context, const char *name, uint64_t *out);
    void *context;
    bool is_calling; /* so only the registers that a callee must preserve are still its own */
} ms_frame_state;

typedef enum {
    MS_LOCAL_IN_MEMORY,
    MS_LOCAL_VALUE, /* in a register, or computed: it has a value of up to 8 bytes but no address */
    MS_LOCAL_UNAVAILABLE,
} ms_local_place;

typedef struct ms_local {
    /* A part of a variable that the compiler split is named as such: "point.x". */
    const char *name;
    const ms_type *type; /* a variable-length array has the length it has in this frame */
    ms_local_place place;
    uint64_t where;    /* the address or the value */
    uint32_t function; /* an index into ms_locals.functions */
    bool is_static;    /* declared here, but stored with the globals */
    bool is_parameter; /* snapshot files do not keep this */
} ms_local;

/* What a Fortran routine uses: a module, or one variable of one. */
typedef struct ms_import {
    const char *name;   /* that the variable goes by here; null for a module */
    const char *target; /* "grid" or "grid::u" */
} ms_import;

typedef struct ms_imports {
    const ms_import *items;
    size_t count;
} ms_imports;

/* Strings and imports belong to the module. Free both arrays with ms_locals_free. */
typedef struct ms_locals {
    MS_ARRAY(const char *) functions; /* the real one, then those inlined into it, inwards */
    MS_ARRAY(ms_local) variables;     /* those in scope, innermost block first */
    const char *file;                 /* the compilation unit's base name, as in ms_symbol.file */
    bool is_complete;     /* so a variable that is not listed is not in scope; false under -g1 */
    ms_language language; /* Fortran, or else C for all that find names as C does */
    ms_imports imports;
} ms_locals;

/* Leaves `out` empty where there is no debug info. Fast when asked about the same pc again. */
ms_error *ms_module_locals(ms_module *module, const ms_frame_state *frame, ms_locals *out);
void ms_locals_free(ms_locals *locals);

/*
 * Where the function that starts at `entry` has stored its parameters, and worked out their bounds,
 * by the line table; `entry` itself if that does not say. Both are the file's own addresses.
 */
uint64_t ms_module_body_start(ms_module *module, uint64_t entry);
