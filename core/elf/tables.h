/*
 * A module as plain tables, for snapshot files: what to write down of one, and a module with no
 * file behind it that gives the same answers.
 */
#pragma once

#include "core/elf/module.h"

/* A symbol, with its type (null if it has none) and the other names that find it. */
typedef struct ms_tabled_symbol {
    ms_symbol symbol;
    const ms_type *type;
    const char *const *aliases;
    size_t alias_count;
} ms_tabled_symbol;

/* One answer of ms_module_find_type. */
typedef struct ms_named_type {
    const char *name;
    const ms_type *type;
    bool ambiguous;
} ms_named_type;

typedef struct ms_module_tables {
    const ms_module *header; /* all but `contents` */
    const ms_tabled_symbol *symbols;
    size_t symbol_count;
    const ms_named_type *named_types;
    size_t named_type_count;
    const struct ms_type_scope *scope; /* of its types; may be null */
} ms_module_tables;

/* Everything is copied. */
ms_error *ms_module_set_add_tables(ms_module_set *module_set, const ms_module_tables *tables,
                                   ms_module **out);

/* The strings belong to the module. */
typedef MS_ARRAY(const char *) ms_name_list;

/* Appends the other names of a module's symbol, except a function's mangled ones. */
ms_error *ms_symbol_aliases(const ms_symbol *symbol, ms_name_list *out);
/* Appends the names of the module's types, except those of the C++ library and reserved ones. */
ms_error *ms_module_type_names(ms_module *module, ms_name_list *out);
