/*
 * An executable or a library: its sections, symbols, variables and types. Addresses here are the
 * file's own; a snapshot adds the load bias. Modules belong to a module set, which lives as long as
 * the debugger and keeps their files open, so a snapshot still has its names after a rebuild.
 *
 * Opening reads only the headers. Symbols and DWARF are parsed when first needed. Missing or
 * damaged debug info is never an error: it means fewer names. Not thread-safe.
 */
#pragma once

#include "core/base/ranges.h"
#include "core/types/types.h"

typedef struct ms_module_set ms_module_set;

/* An allocated section. Thread-local templates without contents (.tbss) are left out. */
typedef struct ms_section {
    ms_range range;
    const char *name;
    bool writable, executable;
    bool has_contents; /* false for .bss */
} ms_section;

typedef enum {
    MS_SYMBOL_DATA,
    MS_SYMBOL_FUNCTION,
    MS_SYMBOL_TLS, /* its range is an offset into the module's thread-local block */
} ms_symbol_kind;

/* An ELF symbol merged with what DWARF knows of it. Aliases are one symbol, by its best name. */
typedef struct ms_symbol {
    ms_range range;   /* its real size; never stretched to the next symbol */
    const char *name; /* as the source has it: "config", "ns::counter", "tick::calls" */
    const char *file; /* the base name of the source file that a static belongs to, or null */
    ms_symbol_kind kind;
    bool is_exported; /* visible outside its source file */
} ms_symbol;

/* Bytes of a module that cannot change. */
typedef struct ms_literals {
    uint64_t address, size;
    const uint8_t *bytes;
} ms_literals;

typedef struct ms_module {
    const char *name; /* the file's base name */
    const char *path;
    const char *build_id; /* lower-case hex, or "" */
    ms_platform platform;
    ms_range span;                 /* from the first loaded segment to the end of the last */
    MS_ARRAY(ms_section) sections; /* sorted; from the segments if the file has no section table */
    uint64_t dynamic;              /* the address of the dynamic section, or 0 */
    uint64_t tls_size, tls_align;
    bool is_loader;     /* the dynamic linker: it holds r_debug */
    const char *soname; /* what a library calls itself, or ""; `name` if that cannot be read */
    uint64_t constants_digest; /* of read-only bytes, if it has no build id; 0 if unknown */
    bool is_debug_file;        /* the debug info of a module, with none of its bytes */
    const char *debug_problem; /* why its debug info could not be used, once tried; or null */
    ms_literals literals;      /* use ms_module_literals */
    struct ms_module_contents *contents;
} ms_module;

/* By its symbols. */
bool ms_module_has_rust_code(ms_module *module);
bool ms_module_has_cxx_library(ms_module *module);
/* The .rodata of a module with Rust code or string views, if at most 16 MiB; otherwise of size 0.
 */
const ms_literals *ms_module_literals(ms_module *module);

/* Up to glibc 2.33, the file of libc.so.6 has a name such as libc-2.31.so. */
static inline bool ms_module_is_libc(const ms_module *module)
{
    return ms_starts_with(module->soname, "libc.so.") || ms_starts_with(module->soname, "libc-2.");
}

/* Whether it is libc or libpthread, which was a separate library up to glibc 2.33. */
static inline bool ms_module_runs_threads(const ms_module *module)
{
    return ms_module_is_libc(module) || ms_starts_with(module->soname, "libpthread");
}

ms_error *ms_module_set_create(ms_module_set **out);
void ms_module_set_free(ms_module_set *module_set);
MS_DEFINE_DROP(ms_module_set, ms_module_set_free)
ms_types *ms_module_set_types(ms_module_set *module_set);
/*
 * After a swallowed error, forgets the modules' tables, which may be half filled, so that they are
 * read again. Modules, types and names stay valid; symbols do not.
 */
void ms_module_set_recover(ms_module_set *module_set);

/*
 * The same file gives the same module. If `build_id` is given and the file has another, it is not
 * what the process loaded: a module opened earlier with that id is returned, or else an error.
 */
ms_error *ms_module_set_open(ms_module_set *module_set, const char *path, const char *build_id,
                             ms_module **out);

/* A file that may not be at the path by which its process knows it. */
typedef struct ms_module_place {
    const char *path; /* what to call it */
    const char *way;  /* what to open */
    const char *root; /* another "/" under which to look for its debug file; may be null */
} ms_module_place;

ms_error *ms_module_set_open_at(ms_module_set *module_set, const ms_module_place *place,
                                ms_module **out);
/* The module with this build id whose file was opened last, or null. */
ms_module *ms_module_set_find_build(ms_module_set *module_set, const char *build_id);
/* An object that a JIT compiler has loaded, its sections at their final addresses. Copies it. */
ms_error *ms_module_set_open_image(ms_module_set *module_set, const char *name, const void *bytes,
                                   size_t size, ms_module **out);

/*
 * Tells a module of a file that the debugger has debug info from. It is used if it matches, even
 * where the module has already been read without it.
 */
ms_error *ms_module_offer_debug_file(ms_module *module, const char *path);
/* Where the system keeps the debug file of a build. Null for no build id. */
const char *ms_debug_file_path(ms_arena *arena, const char *build_id);

/*
 * The innermost symbol that holds `address`, or null. `holds` gets the range around `address` for
 * which that answer is the same. With `tls`, `address` is an offset into the thread-local block.
 * A data symbol costs the module's variable index; a function does not.
 */
ms_error *ms_module_symbol_at(ms_module *module, uint64_t address, bool tls, const ms_symbol **out,
                              ms_range *holds);

typedef MS_ARRAY(const ms_symbol *) ms_symbol_list;

/*
 * Appends the symbols that the module defines under this source name, alias or linkage name.
 * DWARF is parsed only if the symbol table has a candidate, so a miss is cheap.
 */
ms_error *ms_module_lookup(ms_module *module, const char *name, ms_symbol_list *out);
/* From the ELF symbol tables alone, by linkage name, without parsing DWARF. */
bool ms_module_linkage_symbol(ms_module *module, const char *name, ms_range *out);
/* Whether it refers to this name without defining it. */
bool ms_module_imports(ms_module *module, const char *name);
/* Whether a JIT object defines this source or linkage name in a section that has no address. */
bool ms_module_has_unplaced(ms_module *module, const char *name);
/* Appends every symbol. */
ms_error *ms_module_symbols(ms_module *module, ms_symbol_list *out);

/* Null without debug info, or when the type's size disagrees with the symbol's. */
ms_error *ms_module_symbol_type(ms_module *module, const ms_symbol *symbol, const ms_type **out);

/*
 * A complete type by name: "struct pager", "pager", "Table", "ns::Widget<int>". Null if there is
 * none. If compilation units define it with different layouts, `ambiguous` is set and `out` is one
 * of them.
 */
ms_error *ms_module_find_type(ms_module *module, const char *name, const ms_type **out,
                              bool *ambiguous);
/*
 * The enum that has an enumerator of this name, or null. `ambiguous` is set if several give it
 * different values. It searches all the debug info. A module from a snapshot file knows only those
 * that were asked for, as named types: see MS_ENUMERATOR_PREFIX.
 */
ms_error *ms_module_find_enum(ms_module *module, const char *enumerator, const ms_type **out,
                              bool *ambiguous);
#define MS_ENUMERATOR_PREFIX "enumerator:"
