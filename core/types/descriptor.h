/*
 * A descriptor is the record through which Fortran reaches an array whose place and bounds are
 * known only at run time. Its layout is the compiler's business, and the debug info gives it as
 * expressions. They are kept here as formulas, which snapshot files can carry.
 *
 * Its type is a struct whose first member points at the elements.
 */
#pragma once

#include "core/types/axes.h"

enum {
    MS_FORMULA_LIMIT = 32, /* terms */
};

/* The numbers of these two are in files. */
typedef enum {
    MS_FORMULA_NUMBER,
    MS_FORMULA_FIELD, /* the signed word that lies `number` bytes from the descriptor's start */
    MS_FORMULA_ADD,
    MS_FORMULA_SUBTRACT,
    MS_FORMULA_MULTIPLY,
    MS_FORMULA_DIFFER,
} ms_formula_kind;

typedef enum {
    MS_DESCRIBES_ALLOCATABLE,
    MS_DESCRIBES_POINTER,
    MS_DESCRIBES_ARGUMENT, /* of assumed shape */
    MS_DESCRIBES_TEXT,     /* of deferred length: one axis, whose upper bound lies outside it */
} ms_descriptor_kind;

typedef struct ms_formula_term {
    ms_formula_kind kind;
    int64_t number;
} ms_formula_term;

/* In postfix order. */
typedef struct ms_formula {
    const ms_formula_term *terms;
    unsigned count;
} ms_formula;

typedef struct ms_axis_formulas {
    ms_formula lower, upper;
    ms_formula stride; /* in bytes; no terms if the elements are adjacent */
} ms_axis_formulas;

typedef struct ms_descriptor {
    ms_descriptor_kind kind;
    ms_formula data, presence;
    unsigned rank;
    const ms_axis_formulas *axes;
} ms_descriptor;

typedef struct ms_field_reader {
    bool (*read)(void *context, int64_t offset, int64_t *out);
    void *context;
} ms_field_reader;

/*
 * `address` gets that of the first element, or 0 if there is no array; `out` is then left alone.
 * False if a field cannot be read, or they make no sense together.
 */
bool ms_descriptor_read(const ms_descriptor *descriptor, const ms_type *element,
                        const ms_field_reader *fields, uint64_t *address, ms_axes *out);

/* Null if the debug info does not say. */
static inline const ms_type *ms_descriptor_element(const ms_type *type)
{
    return type->member_count && type->members->type->kind == MS_TYPE_POINTER
               ? ms_type_pointee(type->members->type)
               : NULL;
}

/* CHARACTER of that length. Null if that is too long to exist. */
ms_error *ms_types_padded_text(ms_types *types, ms_platform platform, uint64_t length,
                               const ms_type **out);
/* A pointer to CHARACTER whose length is in the word that lies `distance` bytes from it. */
ms_error *ms_types_deferred_character(ms_types *types, ms_platform platform, int64_t distance,
                                      const ms_type **out);

/* Whether it is text that blanks fill to its end. */
static inline bool ms_type_is_padded_text(const ms_type *type)
{
    return type->axes && type->axes->style == MS_SUBSCRIPTS_SUBSTRING;
}

/* Of text of that type that starts with these bytes: how many come before its end or its padding.
 */
static inline size_t ms_text_length_in(const ms_type *type, const char *bytes, size_t size)
{
    size_t length = strnlen(bytes, size);
    while (ms_type_is_padded_text(type) && length && bytes[length - 1] == ' ')
        length--;
    return length;
}
