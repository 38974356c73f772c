/*
 * The operators of a WHAT, on values in the target's memory. Nothing here runs code in the target,
 * so they work on saved snapshots too. Each operand carries its own name.
 */
#pragma once

#include "core/select/selection.h"
#include "core/value/value.h"

typedef struct ms_operand {
    ms_object object; /* without an address, only its name and type count */
    bool has_address;
    uint64_t value; /* without an address */
    /* For a bitfield, `object` stays the record around it. */
    ms_member bitfield;
    /* For `array[i]`: what `@` needs to keep counting from i. */
    const char *indexed_name;
    uint64_t index;
    uint64_t adjacent;       /* in a container: the elements that lie in a row from there; else 0 */
    const ms_type *declared; /* what it was before a description said what it is; or null */
    bool is_entries;         /* a described list or map, and not just the member that holds it */
} ms_operand;

typedef struct ms_operators {
    const ms_scope *scope;
    ms_arena *arena;
    const ms_type *element;  /* what `@` counts where there is no type; may be null */
    ms_selection *selection; /* takes notes */
} ms_operators;

/* Each replaces `operand` by the result. MS_ERROR_SYNTAX means that the debugger might do better.
 */
ms_error *ms_operand_variable(const ms_operators *ops, const char *name, ms_operand *operand);
ms_error *ms_operand_member(const ms_operators *ops, ms_operand *operand, const char *name);
ms_error *ms_operand_index(const ms_operators *ops, ms_operand *operand, uint64_t index);
ms_error *ms_operand_dereference(const ms_operators *ops, ms_operand *operand);
/* The same for what is a pointer or an array as it stands. */
ms_error *ms_operand_follow(const ms_operators *ops, ms_operand *operand);
ms_error *ms_operand_address(const ms_operators *ops, ms_operand *operand);
ms_error *ms_operand_cast(const ms_operators *ops, ms_operand *operand, const ms_type *type);
/* `@`. With `starred`, the operand came from `*p`, and is the first element whatever it is. */
ms_error *ms_operand_repeat(const ms_operators *ops, ms_operand *operand, uint64_t count,
                            bool starred);

/* The value of an integer or a pointer; the address of an array. */
ms_error *ms_operand_value(const ms_operators *ops, const ms_operand *operand, uint64_t *out);
/* The whole of it as the source would write it, in the arena. Null if memory ran out. */
const char *ms_operand_format(const ms_operators *ops, const ms_operand *operand);
/* The same, so that a postfix operator can follow. `is_parenthesized` may be null. */
const char *ms_operand_format_closed(const ms_operators *ops, const ms_operand *operand,
                                     bool *is_parenthesized);
/* An error about the operand: "'p' (int *) " and then `problem`. */
ms_error *ms_operand_complain(const ms_operators *ops, const ms_operand *operand,
                              ms_error_code code, const char *problem);
/* Makes it a part of itself. */
ms_error *ms_operand_step(const ms_operators *ops, ms_operand *operand, const ms_part *part);

/* containers.c. Null for a plain value. */
const ms_value_type *ms_operand_value_type(const ms_operators *ops, const ms_operand *operand);
/* Turns a class into the container, variant or smart pointer that it derives from, if any. */
void ms_operand_to_base(const ms_operators *ops, ms_operand *operand);
/* Turns a smart pointer into its raw pointer, and a wrapper into what it wraps. */
void ms_operand_unwrap(const ms_operators *ops, ms_operand *operand);
/* Turns a variant into its contents. */
ms_error *ms_operand_contents(const ms_operators *ops, ms_operand *operand,
                              const ms_value_type *variant);
/* A method that a provider knows, such as `value()`. No code runs. */
ms_error *ms_operand_call(const ms_operators *ops, ms_operand *operand, const char *method);
/* By place, in a container. */
ms_error *ms_operand_element(const ms_operators *ops, ms_operand *operand,
                             const ms_value_type *container, uint64_t index);
/* By place, in bits in a row. */
ms_error *ms_operand_bit(const ms_operators *ops, ms_operand *operand, uint64_t index);
/* By key, in a map. A string may have lost its quotes. A miss is MS_ERROR_NOT_FOUND. */
ms_error *ms_operand_lookup(const ms_operators *ops, ms_operand *operand,
                            const ms_value_type *container, const char *key);

/* implied.c */
/* Whether its language leaves steps out of paths. If so, these three are its `.`, `*` and call. */
bool ms_operand_implies_steps(const ms_operand *operand);
ms_error *ms_operand_implied_member(const ms_operators *ops, ms_operand *operand, const char *name);
ms_error *ms_operand_star(const ms_operators *ops, ms_operand *operand);
/* Where no holder has that state, it stops at what the last one holds. */
ms_error *ms_operand_state(const ms_operators *ops, ms_operand *operand, const char *method,
                           bool *is_found);
/* The elements of a local slice whose pointer and length the compiler keeps apart. */
ms_error *ms_operand_split_slice(const ms_operators *ops, const char *name, ms_operand *out);
/*
 * A reference or a slice that is a parameter, or is in a register, stands for what it leads to: its
 * own bytes end with the call. Replaces `word`, which gave `resolved`, by a WHAT for that.
 */
ms_error *ms_select_parameter_target(const ms_scope *scope, const ms_resolved *resolved,
                                     ms_arena *arena, const char **word);
/* Takes all such steps. Leaves any other operand alone. */
ms_error *ms_operand_see_through(const ms_operators *ops, ms_operand *operand);

/* shaped.c */
/* One subscript, or a range of them with any of its three numbers. A lone one is `from`. */
typedef struct ms_subscript {
    int64_t from, to, step;
    bool has_from, has_to, has_step, is_range;
} ms_subscript;

/* Turns a shaped container into its elements, and leaves anything else alone. */
ms_error *ms_operand_open_shaped(const ms_operators *ops, ms_operand *operand);
/* For an array that has axes: an element or a section, by the rules of its style. */
ms_error *ms_operand_subscripts(const ms_operators *ops, ms_operand *operand,
                                const ms_subscript *list, size_t count);
/* `ps(:)%id`. Leaves it alone unless it is an array whose elements have that component. */
ms_error *ms_operand_component_of_each(const ms_operators *ops, ms_operand *operand,
                                       const char *name, bool *found);
/* For Fortran's `%`: goes through an allocatable, and folds the name's case. */
ms_error *ms_operand_before_component(const ms_operators *ops, ms_operand *operand,
                                      const char **name);
/* As ms_type_find_member, for a component that a Fortran type has from its parent. */
bool ms_operand_find_inherited(const ms_operand *operand, const char *name, ms_member *out);
/* `z%re`. False unless it is a complex number that has a part of that name. */
bool ms_operand_find_complex_part(const ms_operand *operand, const char *name, ms_part *out);

/* runtime.c. Leaves `operand` alone unless a runtime has that variable. */
ms_error *ms_operand_runtime_variable(const ms_operators *ops, const char *name,
                                      ms_operand *operand, bool *found);
/* Turns a runtime's reference into what is subscripted in its object. Leaves others alone. */
ms_error *ms_operand_to_runtime_body(const ms_operators *ops, ms_operand *operand);
/* For such a body: checks the index, and counts a negative one from the end. */
ms_error *ms_operand_check_runtime_index(const ms_operators *ops, const ms_operand *operand,
                                         uint64_t *index);
ms_error *ms_operand_attribute(const ms_operators *ops, ms_operand *operand, const char *name);

/* described.c */
/* Turns it into what the rules that hold say it is. */
void ms_operand_settle(const ms_operators *ops, ms_operand *operand);
/*
 * Turns it into its described list or map of that name, or with null into the one that a subscript
 * would be of, which may lie behind a pointer. Its own name stays. False if there is none.
 */
bool ms_operand_to_entries(const ms_operators *ops, ms_operand *operand, const char *name);
/* As ms_type_find_member, in any type that it has. */
bool ms_operand_find_member(const ms_operators *ops, ms_operand *operand, const char *name,
                            ms_member *out);
