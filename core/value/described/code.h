/*
 * Expressions with their names looked up. A WHAT is evaluated as it is parsed; these are evaluated
 * for millions of objects, so they are compiled once for each type. They see only declared types,
 * so no rule depends on another, and they have no loops.
 */
#pragma once

#include "core/value/described/binding.h"
#include "core/value/value.h"

typedef enum {
    MS_CODE_CONSTANT,
    MS_CODE_SLOT,
    MS_CODE_GLOBAL,
    MS_CODE_LOAD,
    MS_CODE_CONVERT,
    MS_CODE_STRLEN,
    MS_CODE_AND,
    MS_CODE_OR,
    MS_CODE_CHOICE,
    MS_CODE_BIND, /* sets a slot to the first operand, and gives the second */
    /* These give a datum, and no number. */
    MS_CODE_NUMBER,
    MS_CODE_PART,
    MS_CODE_TEXT,
    MS_CODE_LABEL,
    /* These evaluate both operands. */
    MS_CODE_ADD,
    MS_CODE_SUBTRACT,
    MS_CODE_MULTIPLY,
    MS_CODE_DIVIDE,
    MS_CODE_REMAINDER,
    MS_CODE_SHIFT_LEFT,
    MS_CODE_SHIFT_RIGHT,
    MS_CODE_BIT_AND,
    MS_CODE_BIT_OR,
    MS_CODE_BIT_XOR,
    MS_CODE_EQUAL,
    MS_CODE_UNEQUAL,
    MS_CODE_LESS,
    MS_CODE_AT_MOST,
} ms_code_kind;

typedef struct ms_code {
    ms_code_kind kind;
    uint8_t size, bit_offset, bit_size; /* of what is loaded, or converted to */
    bool is_signed;
    unsigned slot;
    uint64_t addend; /* is added to every result, and is all of a constant */
    const struct ms_code *operands[3];
    const ms_type *type;  /* of a datum */
    const char *name;     /* a label, or a global */
    ms_module *module;    /* the global's */
    uint64_t file_offset; /* its address in that module */
} ms_code;

enum {
    MS_SLOT_OWNER, /* the address of the struct whose members the rule names */
    MS_SLOT_IT,
    MS_SLOT_INDEX,
    MS_SLOT_FIRST_ARGUMENT,
    MS_SLOT_COUNT = 24,
};

/* What an expression is evaluated on. */
typedef struct ms_code_inputs {
    ms_space *space;
    uint64_t slots[MS_SLOT_COUNT];
} ms_code_inputs;

/* Leaves the other slots as they are, which no code reads before it has set them. */
static inline void ms_code_begin(ms_code_inputs *inputs, ms_space *space, uint64_t owner)
{
    inputs->space = space;
    inputs->slots[MS_SLOT_OWNER] = owner;
}

/* Both are false if memory cannot be read, or on a division by zero. */
bool ms_code_number(const ms_code *code, ms_code_inputs *inputs, uint64_t *out);
bool ms_code_datum(const ms_code *code, ms_code_inputs *inputs, ms_datum *out);

/* A null condition holds, and one that cannot be evaluated does not. */
static inline bool ms_code_holds(const ms_code *condition, ms_code_inputs *inputs)
{
    uint64_t value;
    return !condition || (ms_code_number(condition, inputs, &value) && value);
}

/* Whether it is that slot plus a constant, which is then its `addend`. */
static inline bool ms_code_is_offset(const ms_code *code, unsigned slot)
{
    return code->kind == MS_CODE_SLOT && code->slot == slot;
}

/* The length of a C string of at most 1 MiB. */
bool ms_code_strlen(ms_space *space, uint64_t address, uint64_t *out);

typedef enum {
    MS_TERM_VALUE,
    MS_TERM_PLACE, /* its code gives its address */
    MS_TERM_DATUM, /* text, a label, or a choice between things of different types */
} ms_term_kind;

/* A compiled expression. */
typedef struct ms_term {
    ms_term_kind kind;
    const ms_code *code;
    const ms_type *type; /* null for a datum */
    uint8_t bit_offset, bit_size;
} ms_term;

/* What a rule's names stand for. */
typedef struct ms_compiler {
    ms_binding *binding;
    const ms_rule *rule;
    const ms_type *owner; /* with its arguments, if the rule has parameters */
    ms_term self;
    const ms_type *it; /* a pointer; null where there is no `it` */
    bool has_index;
    bool sees_own_members; /* those of `self` come first */

    const struct ms_arguments *arguments; /* of the `let` that is being expanded */
    unsigned next_slot, depth, size;
    uint64_t first_member; /* 1 + the offset of the first member that was named and is no number */
    ms_ranges *named;      /* if not null, gets the offsets of all the owner's members that are */
} ms_compiler;

ms_error *ms_compile(ms_compiler *c, const ms_syntax *syntax, ms_term *out);
/* For an integer or a pointer. Null syntax gives null code. */
ms_error *ms_compile_number(ms_compiler *c, const ms_syntax *syntax, const ms_code **out);
/* For a pointer or an array. `pointee` is complete if it can be. */
ms_error *ms_compile_pointer(ms_compiler *c, const ms_syntax *syntax, const ms_code **out,
                             const ms_type **pointee);
ms_error *ms_compile_type(ms_compiler *c, const ms_type_syntax *syntax, const ms_type **out);

/* terms.c: C's rules for operators and conversions. Each replaces its first term by the result. */
ms_error *ms_code_keep(ms_compiler *c, ms_code code, const ms_code **out);
ms_error *ms_term_constant(ms_compiler *c, const char *type, uint64_t value, ms_term *out);
/* Loads a scalar, and turns an array into a pointer. */
ms_error *ms_term_to_value(ms_compiler *c, ms_term *term);
ms_error *ms_term_to_datum(ms_compiler *c, ms_term *term);
ms_error *ms_term_pointee(ms_compiler *c, const ms_term *pointer, const ms_type **out);
ms_error *ms_term_member(ms_compiler *c, ms_term *term, const char *name);
ms_error *ms_term_cast(ms_compiler *c, ms_term *term, const ms_type *type);
ms_error *ms_term_unary(ms_compiler *c, ms_term *term, char sign);
ms_error *ms_term_binary(ms_compiler *c, ms_term *left, const char *sign, ms_term right);
ms_error *ms_term_choose(ms_compiler *c, ms_term *condition, ms_term yes, ms_term no);
