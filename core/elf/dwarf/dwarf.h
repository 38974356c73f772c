/*
 * A module's DWARF, for this folder alone: its units, and questions about its entries (DIEs).
 * Every table here is built when first needed and lives as long as the module. A DIE is known by
 * its `addr`, which is unique across the main, split and supplementary files.
 */
#pragma once

#include <dwarf.h>

#include "core/base/hash.h"
#include "core/base/swallowed.h"
#include "core/elf/internal.h"

enum {
    MS_DIE_CHAIN_LIMIT = 256, /* of references and of nesting; damaged DWARF can loop */
};

/* Address ranges that may overlap, each with the DIE that covers it. */
typedef struct ms_code_range {
    ms_range range;
    uint64_t reach; /* the furthest end so far in the sorted table */
    Dwarf_Die die;
} ms_code_range;

typedef MS_ARRAY(ms_code_range) ms_code_ranges;

typedef struct ms_unit {
    Dwarf_CU *key;
    Dwarf_Die die;
    int language;
    bool has_functions;
    ms_code_ranges functions;
    UT_hash_handle hh;
} ms_unit;

typedef struct ms_dwarf {
    ms_module *module;
    ms_types *types;
    ms_arena *arena; /* the module's */
    ms_elf_reader reader, supplement_reader, frames_reader;
    Dwarf *main, *supplement;

    ms_unit *units; /* those met so far */
    ms_code_ranges unit_ranges;
    Dwarf_CFI *frames;
    struct ms_die_children *children;
    struct ms_built_type *built_types;
    struct ms_type_name *type_names;
    struct ms_enumerator_name *enumerators;
    struct ms_interface_mark *interface_marks;
    struct ms_dwarf_scope *scopes;
    struct {
        bool all_units, unit_ranges, frames, type_names, enumerators;
    } tried;
} ms_dwarf;

/* Null if the module has no usable DWARF. */
ms_error *ms_dwarf_of(ms_module *module, ms_dwarf **out);
void ms_dwarf_free(ms_dwarf *dwarf);
/* Empties every table but that of built types. */
void ms_dwarf_recover(ms_dwarf *dwarf);
/* Each empties the table that its own file keeps. */
void ms_dwarf_forget_children(ms_dwarf *dwarf);
void ms_dwarf_forget_types(ms_dwarf *dwarf);
void ms_dwarf_forget_type_names(ms_dwarf *dwarf);
void ms_dwarf_forget_enumerators(ms_dwarf *dwarf);
void ms_dwarf_forget_interfaces(ms_dwarf *dwarf);
void ms_dwarf_forget_scopes(ms_dwarf *dwarf);

/* The unit whose root is `root`; for a skeleton, the split unit that it stands for. */
ms_error *ms_dwarf_open_unit(ms_dwarf *dwarf, Dwarf_Die *root, ms_unit **out);
/* Puts every unit into `units`: split ones, type units, and the partial ones that are imported. */
ms_error *ms_dwarf_load_units(ms_dwarf *dwarf);
int ms_die_language(ms_dwarf *dwarf, Dwarf_Die *die);
bool ms_language_is_c(int language);
ms_language ms_language_from_dwarf(int language);

/* `function` is the innermost subprogram around `die`, or null. Set `enter` to see its children. */
typedef ms_error *ms_die_visitor(void *context, Dwarf_Die *die, Dwarf_Die *function, bool *enter);
ms_error *ms_die_walk(Dwarf_Die *root, ms_die_visitor *visit, void *context);

/* Each leaves a null `addr` where there is none. */
void ms_die_first_child(Dwarf_Die *parent, Dwarf_Die *out);
void ms_die_next_sibling(Dwarf_Die *die);

#define MS_EACH_CHILD(child, parent)                                                               \
    for (ms_die_first_child(parent, child); (child)->addr; ms_die_next_sibling(child))

/* These four also look at the DIE's abstract origin and specification. */
bool ms_die_number(Dwarf_Die *die, unsigned attribute, uint64_t *out);
bool ms_die_flag(Dwarf_Die *die, unsigned attribute);
/* Looks through the stub that stands for a type in a type unit. `out` may be `die`. */
bool ms_die_type(Dwarf_Die *die, Dwarf_Die *out);
const char *ms_die_linkage_name(Dwarf_Die *die);

/* Follows one of the DIE's own attributes. `out` may be `die`. */
bool ms_die_follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *out);
/* Steps from a type through its qualifiers, and its typedefs if asked. False on reaching void. */
bool ms_die_peel(Dwarf_Die *type, bool typedefs);
bool ms_tag_is_record(int tag);
/* Whether a symbol table could have this name for a variable or function. */
bool ms_die_has_symbol(Dwarf_Die *die, const char *symbol);
/* The base name of the source file that was compiled to give it, or null. */
const char *ms_die_file(Dwarf_Die *die);

/* False at the top of a unit. `out` may not be `die`. */
bool ms_die_parent(ms_dwarf *dwarf, Dwarf_Die *die, Dwarf_Die *out);
/* Appends its name after those of the namespaces, classes and functions around it. */
void ms_die_add_qualified_name(ms_dwarf *dwarf, Dwarf_Die *die, ms_text *out);
/* Appends the name of a type, without building the type. Null stands for void. */
void ms_die_add_type_name(ms_dwarf *dwarf, Dwarf_Die *type, ms_text *out);

/* Copies a finished text into an arena. */
ms_error *ms_keep_text(ms_arena *arena, const ms_text *text, const char **out);
