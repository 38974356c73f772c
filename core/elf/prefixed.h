/* Finding what a compiler has generated, by how its linkage names start. */
#pragma once

#include "core/elf/module.h"

typedef struct ms_prefixed {
    const char *name; /* it lives as long as the module */
    uint64_t address;
    bool is_exported;
} ms_prefixed;
typedef MS_ARRAY(ms_prefixed) ms_prefixed_list;

/* Appends entries of the symbol tables, without parsing DWARF. */
ms_error *ms_module_symbols_starting(ms_module *module, const char *prefix, ms_prefixed_list *out);
/* Appends where inlined copies of such functions begin. It reads all of the module's DWARF. */
ms_error *ms_module_inlined_starting(ms_module *module, const char *prefix, ms_prefixed_list *out);
