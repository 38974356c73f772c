/*
 * Types that one module uses and another defines. A name alone is no evidence, since any library
 * may have a `struct context`. A definition counts if a function or variable that this module takes
 * from the other one leads to it.
 */
#pragma once

#include "core/elf/module.h"

/* The modules of one process, the program first. */
typedef MS_ARRAY(ms_module *) ms_companions;

/* Where to look up the names that go with a type. */
typedef struct ms_type_scope {
    ms_module *module; /* whose debug info it is from; null if it is from a snapshot file */
    const ms_companions *companions; /* that module's, or all of that file's modules */
} ms_type_scope;

const ms_type_scope *ms_module_type_scope(const ms_module *module);

/*
 * Tells each module which others it runs with, so that it can ask them for the classes of its
 * members, bases and variables. The list is copied.
 */
ms_error *ms_modules_run_together(const ms_companions *modules);

/*
 * The definition among `modules` of an opaque type that came from debug info. Null if there is no
 * evidence for one, or for several. A library may be rebuilt between runs, so this is not kept.
 */
ms_error *ms_find_definition(const ms_companions *modules, const ms_type *opaque,
                             const ms_type **out);
