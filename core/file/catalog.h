/*
 * What a snapshot file must say of modules and types so that a diff reads as it did live: every
 * symbol, and every type that variables, locals, pointers, template arguments, opaque types and
 * virtual tables lead to or that a description names. Other named types are added, for casts, while
 * they are cheap.
 */
#pragma once

#include "core/base/work.h"
#include "core/elf/tables.h"
#include "core/value/described/descriptions.h"

#define MS_VTABLE_PREFIX "vtable for "

typedef struct ms_listed_module {
    ms_module *module;
    ms_symbol_list symbols;
    MS_ARRAY(ms_named_type) named_types; /* what ms_module_find_type answered */
    struct ms_asked_name *answered;
} ms_listed_module;

/* Start from `{.work = ...}`. */
typedef struct ms_catalog {
    ms_work *work;
    MS_ARRAY(ms_listed_module) modules;
    MS_ARRAY(const ms_type *) types;       /* each after those that it contains */
    MS_ARRAY(uint32_t) numbers;            /* by ms_type.id */
    MS_ARRAY(const ms_type *) definitions; /* of opaque types, by ms_type.id */
    struct ms_asked_name *asked[2];        /* the names of complete types, and of opaque ones */
    ms_description_list descriptions;
    MS_ARRAY(const ms_type *) holders; /* see views.h */
    ms_platform platform;
    bool has_text_views;
    ms_arena arena;
    bool has_written;
    size_t written_types, written_modules, written_descriptions;
} ms_catalog;

ms_error *ms_catalog_add_snapshot(ms_catalog *catalog, const ms_snapshot *snapshot);
/* Adds all that the snapshots lead to. */
ms_error *ms_catalog_close(ms_catalog *catalog);
void ms_catalog_free(ms_catalog *catalog);

/* The definition of an opaque type, or null. */
const ms_type *ms_catalog_definition(const ms_catalog *catalog, const ms_type *type);
/* Types count from 1, and null is 0. Modules count from 0. */
uint32_t ms_catalog_type_number(const ms_catalog *catalog, const ms_type *type);
size_t ms_catalog_module_number(const ms_catalog *catalog, const ms_module *module);
