/*
 * Which definition belongs to a type that a unit only declares, for this folder alone. C gives a
 * tag no linkage, so two units may mean different things by it. Beside the name, there must be a
 * way for a pointer to get from the unit that has the definition to the one that has not.
 */
#pragma once

#include "core/elf/dwarf/dwarf.h"

/* Where an opaque ms_type came from. */
typedef struct ms_declaration {
    ms_dwarf *dwarf;
    Dwarf_Die die;
    bool is_contested; /* its own module and another offer different definitions */
} ms_declaration;

/* The definitions that a module has under one qualified name. They all have the same layout. */
typedef struct ms_namesakes {
    Dwarf_Die *dies;
    size_t count;
    uint64_t digest; /* of that layout */
    /* The one that the module's units offer to each other, once that has been looked for. */
    Dwarf_Die *offered;
    bool knows_offered;
} ms_namesakes;

/*
 * type_names.c. Leaves out those in functions and anonymous namespaces. Null if there are none, if
 * their layouts differ, or if they are of another kind than the declaration.
 */
ms_error *ms_dwarf_find_namesakes(ms_dwarf *dwarf, const char *name, Dwarf_Die *declaration,
                                  ms_namesakes **out);

/* In its own module; a null `addr` if there is none. It may set `is_contested`. */
ms_error *ms_declaration_find_own(ms_declaration *declaration, Dwarf_Die *out);
/* Which modules are worth the cost of reading their debug info. */
typedef enum {
    MS_SEARCH_ALL,
    MS_SEARCH_RIVALS, /* not the C library, whose tags a program does not reuse */
    MS_SEARCH_CLASS,  /* those with a symbol, such as a constructor, that names the class */
} ms_definition_search;

/* In the other `modules`. `owner` is null if there is none. */
ms_error *ms_declaration_find_foreign(const ms_declaration *declaration,
                                      const ms_companions *modules, ms_definition_search search,
                                      ms_dwarf **owner, Dwarf_Die *out);

/*
 * interfaces.c. A type is offered if a pointer to it can be reached from a parameter, result or
 * variable. Each gives the first such definition, or null.
 */
/* By the external functions and variables of the module's units. */
ms_error *ms_dwarf_offered_within(ms_dwarf *dwarf, ms_namesakes *namesakes, Dwarf_Die **out);
/* By those that `importer` takes from the module. */
ms_error *ms_dwarf_offered_to(ms_dwarf *dwarf, ms_module *importer, ms_namesakes *namesakes,
                              Dwarf_Die **out);
/* Whether its unit says that a function of another module takes or returns the declared type. */
ms_error *ms_dwarf_is_imported_type(ms_dwarf *dwarf, Dwarf_Die *declaration, bool *out);
