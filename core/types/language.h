/*
 * The language that a type was declared in, which decides how its paths and values are written. A
 * step of a path is written in the language of the type that it steps into, so one path can cross
 * from a C struct into a Rust one.
 */
#pragma once

#include <stdbool.h>

/* These numbers are in files. */
typedef enum {
    MS_LANGUAGE_C, /* C++ too, and whatever is not below */
    MS_LANGUAGE_RUST,
    MS_LANGUAGE_FORTRAN,
    MS_LANGUAGE_PYTHON,
    MS_LANGUAGE_COUNT,
} ms_language;

typedef struct ms_notation {
    const char *member_sign;
    /* Whether a tuple's element is written `.get<1>()`, and not as its number alone. */
    bool calls_get;
    /* A member or an element is written the same through a pointer: `p.x`, and not `p->x`. */
    bool sees_through_pointers;
    bool ignores_case;            /* of names, which the debug info has in lower case */
    int first_subscript;          /* of an array with axes, unless it is declared otherwise */
    const char *complex_parts[2]; /* null for "real" and "imag" */
    bool has_raw_pointers;        /* through which only a member is: `p[1]` is what follows `*p` */
} ms_notation;

const ms_notation *ms_notation_of(ms_language language);

/* What a language's programs do with memory, where that differs from C. */
typedef struct ms_conventions {
    /* Every element of an array is in use, and none lies past it: there is no struct hack. */
    bool has_exact_arrays;
    /* A value is copied with whatever lies between its fields, which has no meaning. */
    bool copies_padding;
    bool has_moves;            /* a local keeps its bytes after its value has moved out */
    bool has_checked_bounds;   /* a write to a container's spare room is no sign of a fault */
    bool has_rows_across_runs; /* its containers' own fields differ between equal runs */
} ms_conventions;

const ms_conventions *ms_conventions_of(ms_language language);

static inline const char *ms_complex_part_name(const ms_notation *notation, bool is_imaginary)
{
    const char *own = notation->complex_parts[is_imaginary];
    return own ? own : is_imaginary ? "imag" : "real";
}
