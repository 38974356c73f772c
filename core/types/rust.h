/*
 * What Rust's types say beyond C's.
 *
 * An enum with data is a struct with one anonymous union, whose members are the variants and the
 * tag. Its `enumerators` give each variant's value of the tag. One variant may have none: it is
 * live whenever the tag, which then lies in that variant's own data, matches no other.
 */
#pragma once

#include "core/types/types.h"

#define MS_RUST_TAG "__tag"
/* Ends the name of a vtable's type, whose one argument is the type that the vtable is for. */
#define MS_RUST_VTABLE_SUFFIX "::{vtable_type}"
/* The name of its constant, if it has one: the alignment of that type. */
#define MS_RUST_ALIGNMENT "align"

/* The union of an enum with data; null for any other type. */
const ms_type *ms_rust_variants(const ms_type *type);

/* What a pointer's type promises. All but a raw one lead to exactly one object. */
typedef enum {
    MS_TENURE_RAW,
    MS_TENURE_BORROWS,
    MS_TENURE_BORROWS_ALONE, /* &mut */
    MS_TENURE_SHARES,        /* Rc and Arc */
    MS_TENURE_OWNS,          /* Box */
} ms_tenure;

/* By the name of a pointer, thin or wide. `target` may be null, and gets the rest of that name. */
ms_tenure ms_rust_tenure(const ms_type *type, const char **target);

static inline ms_tenure ms_pointer_tenure(const ms_type *type)
{
    return type->language == MS_LANGUAGE_RUST && type->kind == MS_TYPE_POINTER
               ? ms_rust_tenure(type, NULL)
               : MS_TENURE_RAW;
}

/* Appends a type's name without the standard library's modules and default arguments. */
void ms_rust_format_short_name(ms_text *out, const char *name);

/* In any of its variants. */
bool ms_rust_holds_pointers(const ms_type *type);
/* Whether a value of it may have bytes that mean nothing: padding, or those of another variant. */
bool ms_rust_has_leftovers(const ms_type *type);
