/*
 * The owner of each byte of a module: its allocated sections, cut into stretches that each have at
 * most one symbol and one source file. Unlike a module's own tables, this keeps sections that share
 * addresses, as overlays do. It borrows from the module; free it with ms_ownership_free.
 */
#pragma once

#include "core/base/work.h"
#include "core/elf/module.h"

/* A compilation unit. */
typedef struct ms_source {
    const char *name, *directory; /* as the compiler had them; the directory may be "" */
    bool is_lto;                  /* made at link time, from several others */
    bool has_main;
} ms_source;

#define MS_UNKNOWN_SOURCE UINT32_MAX

typedef struct ms_stretch {
    ms_range range;
    const char *symbol; /* its linkage name; null between symbols */
    const char *file;   /* for a static, the base name in the symbol table; else null */
    uint32_t source;    /* an index into ms_ownership.sources */
    bool is_padding;
} ms_stretch;

typedef struct ms_owned_section {
    ms_range range;
    const char *name;
    bool writable, executable, has_contents, is_tls;
    bool is_relocated;              /* stored at another address than it runs at */
    bool is_shared;                 /* another section has some of its addresses */
    MS_ARRAY(ms_stretch) stretches; /* sorted, and covering it exactly */
} ms_owned_section;

typedef struct ms_ownership {
    MS_ARRAY(ms_owned_section) sections; /* the segments, if the file has no section table */
    MS_ARRAY(ms_source) sources;
    bool is_linked; /* if not, every section starts at 0 */
    bool has_symbols;
    ms_arena arena;
} ms_ownership;

/* MS_ERROR_NOT_FOUND if the module has no file behind it. Start from `{0}`. */
ms_error *ms_module_ownership(ms_module *module, ms_work *work, ms_ownership *out);
void ms_ownership_free(ms_ownership *ownership);
