/*
 * The heap's part in a diff, shared by the files that work it out. Nothing is read until a heap
 * byte turns out to have changed, and the old side's names only once a block has been freed.
 */
#pragma once

#include "core/alloc/allocator.h"
#include "core/diff/internal.h"
#include "core/heap/graph.h"
#include "core/value/value.h"

enum {
    /* Groups of one sort that get a record each. The rest are kept in bulk. */
    MS_HEAP_GROUP_LIMIT = 1024,
    /* So do the nodes with the shortest paths, and the first few of each type. */
    MS_HEAP_NEAR_NODES = 4096,
};

typedef struct ms_heap_side {
    ms_blocks blocks;
    ms_graph *graph; /* use ms_heap_graph */
    ms_memory_space memory;
} ms_heap_side;

typedef struct ms_diff_heap {
    ms_heap_side old, new;
    ms_ranges pools; /* of the new side, as is the next */
    ms_blocks state; /* for when only an allocator's variables have changed */
    bool has_state, has_blocks;
    bool is_unmoved;     /* malloc's state is just as it was */
    bool made_no_calls;  /* and so nothing can have been allocated and freed again */
    ms_place last_place; /* plain heap throughout: a million blocks need not each ask the atlas */
    ms_range suspect;    /* the first bytes that were written after free */
    ms_text names[3];    /* of the group that was last named */
    struct {
        uint64_t address;
        const ms_type *type;
        const ms_value_type *value;
    } container; /* the last one that was looked at */
    struct ms_container_row
        *containers_with_rows; /* containers that have a row for their inner changes */
} ms_diff_heap;

/* heap.c */
ms_error *ms_heap_load(ms_diff *diff);
ms_error *ms_heap_graph(ms_diff *diff, bool old_side, ms_graph **out);
/* Of two pointers on the new side that disagree, one that has just been set is the likelier. */
ms_error *ms_heap_prefer_newer(ms_diff *diff, ms_heap_owner *owner);
/* Gives a group the names of its nodes. They hold until the next group is named. */
ms_error *ms_heap_name(ms_diff *diff, ms_group *group);
/* Makes them last as long as the diff. */
ms_error *ms_heap_keep_names(ms_diff *diff, ms_group *group);

static inline uint8_t ms_heap_hash_type(const ms_type *type)
{
    return type ? (uint8_t)(1 + ms_type_innermost(type)->id % UINT8_MAX) : 0;
}

/* order.c: how many groups of each sort have asked for a record. Start from `{0}`. */
typedef struct ms_heap_quota {
    size_t minor, named, unnamed;
    size_t of_type[UINT8_MAX + 1];
} ms_heap_quota;
/* Counts the group. Returns false if there is no record left for it, and it goes into the bulk. */
bool ms_heap_take_record(ms_heap_quota *quota, const ms_group *group);

/* containers.c: for a group in memory that a container owns. */
ms_error *ms_heap_place_part(ms_diff *diff, const ms_node *node, uint64_t address, ms_group *group);
void ms_heap_forget_containers(ms_diff_heap *heap);

/* heap_damage.c: sets `is_unmoved` and `made_no_calls`. */
void ms_heap_weigh_evidence(ms_diff *diff);
/* For a change in the allocator's own bytes or in a free block: narrows the group to the bytes that
 * the program has damaged, or to those that it has not. Returns true for the former. */
bool ms_heap_clip_to_damage(ms_diff *diff, uint64_t address, ms_group *group);
