/* The changed fields of a group, one at a time. Nothing is made that the visitor does not take. */
#pragma once

#include "core/diff/moved.h"

/* Borrowed for the length of the visit. Read its bytes from the group's space. */
typedef struct ms_change {
    const ms_group *group;
    ms_class class;
    ms_range range;
    uint8_t bit_offset, bit_size; /* as in ms_member */
    uint64_t changed; /* its differing bytes, less any that an earlier change accounted for */
    const ms_type
        *type; /* a scalar, text, a union, or what core/value knows; null for plain bytes */
    const ms_path *path; /* from the group's object; it may have no name */
    bool is_anonymous;   /* a union without a name: `path` is that of its first member */
    bool is_fresh;       /* its path enters an alternative that the variant did not hold in OLD */
    bool is_padding;
    bool is_foreign; /* in a gap of a type that may be only the start of the real one: unnamed */
    const char *padding_after; /* the member before it, if there is one */
    bool is_whole;             /* core/value knows its type, and it is shown as one value */
    ms_noise noise;
} ms_change;

/* A scalar's two values. They point into the record, so do not copy it. */
typedef struct ms_values {
    ms_scalar old, new;
    uint8_t bytes[2][MS_SCALAR_LIMIT];
} ms_values;

/* False unless the change is a modified scalar. */
bool ms_change_values(const ms_change *change, ms_values *out);
/* The same, but for a runtime's object the float that it is. `old.type` is null if it was none. */
bool ms_change_numbers(const ms_change *change, ms_values *out);
/* Appends one side of a runtime's reference or scalar as its language prints it. False for others.
 */
bool ms_change_format_object(const ms_change *change, bool old_side, size_t width, ms_text *out);
/* Appends its path and, for a scalar, its values, unescaped: "a[50].y  0 -> 1". */
void ms_change_format(ms_text *out, const ms_change *change);
/*
 * What stands for its value on one side, by a description: a string's text, or what a pointer's
 * target shows. `space` gets the memory that the datum is in.
 */
bool ms_change_shows(const ms_change *change, bool old_side, ms_memory_space *space, ms_datum *out);
/* For the values of a pointer. */
ms_pointer ms_pointer_on_side(const ms_values *values, bool is_old);

/* Adds the change's other path, if two pointers disagree about the type of its block. */
ms_error *ms_diff_name_rival(ms_diff *diff, const ms_change *change, bool is_short, ms_text *out);

/* For a fresh change: adds the name that its bytes had on the old side, if they had one. */
ms_error *ms_diff_name_former(ms_diff *diff, const ms_change *change, ms_text *out);

/* An array of numbers with a change in it, offered before its elements. */
typedef struct ms_changed_array {
    const ms_group *group;
    const ms_type *type;
    const ms_path *path;
    ms_numbers numbers;
    ms_noise noise;
} ms_changed_array;

/* Either callback may return ms_stop, which the walk passes on. */
typedef struct ms_visitor {
    ms_error *(*change)(void *context, const ms_change *change); /* null to visit only arrays */
    /* May be null. Clears `enter` to skip the elements. */
    ms_error *(*array)(void *context, const ms_changed_array *array, bool *enter);
    void *context;
    bool sees_filtered; /* also visit values that a tolerance or a filter hides */
} ms_visitor;

/* In address order. An added or removed group is one change. */
ms_error *ms_group_walk(ms_diff *diff, const ms_group *group, const ms_visitor *visitor);
/* The changed fields of each member of a union that a walk gave as one change. */
ms_error *ms_union_walk(ms_diff *diff, const ms_change *change, const ms_visitor *visitor);
/* Every group in order, or with `raw` every maximal run. ms_stop ends it without an error. */
ms_error *ms_diff_walk(ms_diff *diff, const ms_visitor *visitor);

/* Adds the whole of each value that changed, by the new snapshot's addresses, to leave it out of
 * another diff. */
ms_error *ms_diff_select_changed(ms_diff *diff, ms_selection *out);

typedef enum {
    MS_NANS_ANYWHERE,
    MS_NANS_IN_ARRAYS, /* not in a float that is a variable or a member */
} ms_nan_scope;

/* Adds to `count` the group's floats that became NaN or Inf. */
ms_error *ms_group_count_new_nans(ms_diff *diff, const ms_group *group, ms_nan_scope scope,
                                  ms_nan_count *count);
/* Counts them anywhere in the groups whose class is listed by default. */
ms_error *ms_diff_count_new_nans(ms_diff *diff, uint64_t *nans, uint64_t *infinities);
/* Appends the first of those NaNs, or infinities, unescaped: "a[50].y  0 -> nan". */
ms_error *ms_diff_format_first_nan(ms_diff *diff, bool wants_infinity, ms_text *out);
