/* Rules as they apply to one type. They lie in the type table's arena. */
#pragma once

#include "core/value/described/code.h"
#include "core/value/described/rules.h"
#include "core/value/provider.h"

typedef struct ms_compiled_rule {
    const ms_rule *rule;
    ms_clause clause; /* MS_CLAUSE_PLAIN in place of a rule that did not fit */
    uint64_t offset;  /* of its subject, in the struct whose members it names */
    const ms_code *options[MS_RULE_OPTIONS];
    const char *place; /* "FILE:LINE" */

    /* What the subject is while the rule holds, at an offset from the subject. It may have no type.
     */
    ms_part part;
    const char *label;
    uint32_t tag; /* the same for rules that say the same thing, and for all that give text */

    /* For a list, a map or a pool. */
    const ms_type *node;
    bool has_buckets;       /* its array is of pointers to nodes, and not of nodes */
    const ms_type *element; /* null if the values are computed */
    uint64_t element_offset;
    const char *alias; /* as in ms_value_type */
    const struct ms_compiled_rule *also;

    struct ms_compiled_rule *next; /* of the same sort */
} ms_compiled_rule;

/* Each list is in the order in which its rules are tried. */
typedef struct ms_type_rules {
    ms_compiled_rule *shapes, *counts, *shows, *noise, *downcasts;
    ms_compiled_rule *pools;           /* and free lists */
    const ms_compiled_rule *target;    /* the `to` that made this pointer type */
    const ms_compiled_rule *unmatched; /* for what a value is while none of these holds */
    bool is_never, is_last, is_retyped, is_bookkeeping;
    bool has_entries; /* a struct that can be subscripted */
} ms_type_rules;

static inline void ms_rule_begin(const ms_compiled_rule *rule, ms_space *space, uint64_t subject,
                                 ms_code_inputs *inputs)
{
    ms_code_begin(inputs, space, subject - rule->offset);
}

/* The first of a list whose condition holds, or null. `inputs` is then ready for it. */
static inline const ms_compiled_rule *ms_rule_choose(const ms_compiled_rule *rule, ms_space *space,
                                                     uint64_t subject, ms_code_inputs *inputs)
{
    for (; rule; rule = rule->next) {
        ms_rule_begin(rule, space, subject, inputs);
        if (ms_code_holds(rule->options[MS_OPTION_IF], inputs))
            break;
    }
    return rule;
}

/* An option as a number of bytes or elements. False if it is negative or huge. */
bool ms_rule_amount(const ms_compiled_rule *rule, ms_rule_option option, ms_code_inputs *inputs,
                    uint64_t otherwise, uint64_t *out);

/* clauses.c: compiles a rule for `c->self`, and checks that it makes sense for that. */
ms_error *ms_rule_compile(ms_compiler *c, bool is_whole_record, ms_compiled_rule **out);

/* Where the types that rules make go. */
typedef struct ms_type_maker {
    ms_types *types;
    ms_platform platform;
} ms_type_maker;

/*
 * subject_types.c: a copy of `type` to which `rules` apply. With `is_final`, no provider is asked
 * about it, or about what it can be.
 */
ms_error *ms_type_with_rules(ms_type_maker maker, const ms_type *type, const ms_type_rules *rules,
                             bool is_final, const ms_type **out);

/* apply.c. Each leaves `out` null if no rule is about it. `misfit`, which may be null, gets the
 * error of the first rule that does not fit. */
ms_error *ms_apply_rules(ms_binding *bindings, const ms_type *type, const char *variable,
                         ms_error **misfit, const ms_type **out);

/* For value types whose `details` are their rule, or for text the list that it is in. */
extern const ms_value_ops ms_described_text_ops, ms_described_entries_ops;
