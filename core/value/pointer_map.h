/*
 * What the pointer walk needs to know of a type, worked out once: where its pointers and containers
 * are. Each compilation unit has its own copy of a type, and those copies share one layout.
 */
#pragma once

#include "core/snapshot/snapshot.h"
#include "core/value/described/rules.h"
#include "core/value/name_hints.h"

enum {
    MS_LAYOUT_BITS = 24, /* of an id */
};

typedef struct ms_layout ms_layout;

/* An integer member whose name sounds like a length, as it bears on one array of its struct. */
typedef struct ms_length_field {
    const ms_member *member;
    ms_count_kind kind;
    ms_count_relation relation;
} ms_length_field;

/* A member or elements that lead on. */
typedef struct ms_slot {
    uint64_t offset, count;
    ms_layout *layout;
    int rank;               /* the lowest is followed first, and so wins a tie between paths */
    bool is_end;            /* its name says that it points just past something */
    bool is_last;           /* as in ms_layout */
    const ms_type *counted; /* the array's type, if a description says how much of it is in use */
    const ms_length_field *lengths; /* for a pointer, as many as its struct's `length_count` */
} ms_slot;

struct ms_layout {
    const ms_type *type;
    const ms_type *described; /* the same, with the rules of any description applied */
    uint32_t id;
    bool leads_on;       /* it is or holds a pointer or a container */
    bool has_containers; /* or pointers whose targets are part of its value, as a Box's is */
    ms_tenure tenure;    /* of a pointer or a container */
    bool is_dynamic;
    bool is_last;   /* what it leads to is to be named through it only if nothing else does */
    bool is_single; /* as ms_described_is_single */
    bool is_text;   /* as ms_described_is_text */
    bool has_pools; /* as ms_described_has_pools */
    const ms_value_type *value; /* null for a plain type or a wrapper */
    const ms_slot *slots;
    uint32_t slot_count;
    const ms_member *tail; /* a last member that may run on past the struct: `data[]` */
    const ms_length_field *tail_lengths;
    uint32_t length_count; /* how many of its integers sound like a length */

    ms_layout *target; /* use ms_layout_target */
    bool has_target;
    bool knows_cast, is_castable; /* whether its name can be used in a cast, once asked */
    bool knows_old, is_in_old;    /* whether the other build of a diff has it too, once asked */
};

/* Start from `{.snapshot = ...}`. It owns the layouts. */
typedef struct ms_layouts {
    const ms_snapshot *snapshot;
    ms_arena arena;
    MS_ARRAY(ms_layout *) all; /* by id */
    struct ms_layout_entry *by_type, *by_signature;
} ms_layouts;

void ms_layouts_free(ms_layouts *layouts);
ms_error *ms_layout_of(ms_layouts *layouts, const ms_type *type, ms_layout **out);

/* A container's element, or what a pointer points at: completed, or null if it has no size. */
ms_error *ms_layout_find_target(ms_layouts *layouts, ms_layout *layout);
static inline ms_error *ms_layout_target(ms_layouts *layouts, ms_layout *layout, ms_layout **out)
{
    if (!layout->has_target)
        MS_TRY(ms_layout_find_target(layouts, layout));
    *out = layout->target;
    return NULL;
}
