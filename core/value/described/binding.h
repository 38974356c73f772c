/* A description as it applies to the types of one module, or of one snapshot file. */
#pragma once

#include "core/base/nearest.h"
#include "core/value/described/syntax.h"

/* The type that a rule's subject names in the binding's home, behind any typedefs. */
typedef struct ms_subject {
    const ms_type *type; /* null if there is none */
    bool is_ambiguous;
} ms_subject;

/* A global variable that rules are about. */
typedef struct ms_variable_type {
    const char *name;
    const ms_type *declared, *described;
    const struct ms_variable_type *next;
} ms_variable_type;

/* A struct with its type parameters given. */
typedef struct ms_instance {
    const ms_type *type;
    struct ms_instance *next;
} ms_instance;

/* It lies in the type table's arena, like all that is compiled through it. */
typedef struct ms_binding {
    ms_description *description;
    ms_types *types;
    ms_platform platform;
    const ms_type_scope *scope;
    ms_module *home;      /* searched first: the one that has the types, or the required symbols */
    ms_subject *subjects; /* one for each rule */
    struct ms_instance *instances;
    const ms_variable_type *variables; /* the first of a scope keeps them */
    struct ms_binding *next; /* for the same scope, in the order in which rules are tried */
} ms_binding;

/* descriptions.c. Null if no description applies. Errors are swallowed. */
ms_binding *ms_bindings_of(ms_types *types, const ms_type_scope *scope);
/* Leaves `out` null if the description is not for that scope. */
ms_error *ms_binding_create(ms_description *description, ms_types *types,
                            const ms_type_scope *scope, ms_binding **out);

/* The module of a program that it is first of all about; null if it is not for that program. */
ms_module *ms_description_home(const ms_description *description, const ms_snapshot *program);

/* Whether the rule with this index is about the type, or about a variable of this name. */
bool ms_binding_is_about(const ms_binding *binding, size_t rule, const ms_type *type);
bool ms_binding_is_about_variable(const ms_binding *binding, size_t rule, const char *name);

/* Leaves `out` null if there is none. Of several, it is the one nearest to `near`, which may be
 * null. */
ms_error *ms_binding_search_type(ms_binding *binding, const ms_type *near, const char *name,
                                 const ms_type **out, bool *is_ambiguous);
/* The same or a built-in type. A miss is MS_ERROR_NOT_FOUND. */
ms_error *ms_binding_find_type(ms_binding *binding, const ms_type *near, const char *name,
                               const ms_type **out);
/* Replaces an opaque type by its definition, if it has one. */
ms_error *ms_binding_complete(ms_binding *binding, const ms_type **type);
/* Replaces a struct by a copy with these arguments, to which the rules with parameters apply. */
ms_error *ms_binding_instantiate(ms_binding *binding, const ms_type *const *arguments,
                                 unsigned count, const ms_type **type);

/* An enumerator, a global variable or a function. */
typedef struct ms_program_name {
    const ms_type *type; /* null if there is none */
    ms_module *module;   /* null for an enumerator */
    uint64_t value;      /* or the address in the module */
} ms_program_name;

/* The enums of `owner`, which may be null, come first. */
ms_error *ms_binding_find_name(ms_binding *binding, const ms_type *owner, const char *name,
                               ms_program_name *out);

/* namesakes.c. Leaves `out` null if nothing leads to one. */
ms_error *ms_binding_choose_namesake(const ms_binding *binding, const ms_type *near,
                                     const char *name, const ms_type **out);
/* "dict" for "struct dict". */
const char *ms_without_type_keyword(const char *name);

/* For error messages. */
void ms_offer_members(ms_nearest *nearest, const ms_type *record);
ms_error *ms_binding_offer_names(ms_binding *binding, const ms_type *owner, ms_nearest *nearest);
ms_error *ms_binding_offer_types(ms_binding *binding, ms_nearest *nearest);

/* check.c: appends a line for each rule that does not apply. `misfit` gets the first error. */
ms_error *ms_description_check(ms_description *description, const ms_snapshot *program,
                               ms_text *remarks, ms_error **misfit);
/* Leaves `out` null if the description is not for the program. */
ms_error *ms_binding_for_program(ms_description *description, const ms_snapshot *program,
                                 ms_binding **out);

/* shipped.c. Ends with one that has no name. */
const ms_description_source *ms_shipped_descriptions(void);
