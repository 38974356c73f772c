/*
 * The heap's part in a diff, shared by the files that work it out. Nothing is read until a heap
 * byte turns out to have changed, and the old side's names only once a block has been freed.
 */
#pragma once

#include "core/diff/internal.h"
#include "core/heap/graph.h"
#include "core/value/containers.h"

enum {
    /* Groups of one sort that get a record each. The rest are kept in bulk. */
    MS_HEAP_GROUP_LIMIT = 1024,
    /* So do the nodes with the shortest paths, and the first few of each type. */
    MS_HEAP_NEAR_NODES = 4096,
    MS_HEAP_FEW_OF_A_TYPE = 4,
};

typedef struct ms_heap_side {
    ms_blocks blocks;
    ms_graph *graph; /* use ms_heap_graph */
    ms_memory_space memory;
} ms_heap_side;

typedef struct ms_diff_heap {
    ms_heap_side old, new;
    ms_blocks state; /* of the new side, for when only malloc's variables have changed */
    bool has_state, has_blocks;
    bool is_one_process;
    bool is_unmoved;     /* malloc's state is just as it was */
    bool made_no_calls;  /* and so nothing can have been allocated and freed again */
    ms_place last_place; /* plain heap throughout: a million blocks need not each ask the atlas */
    ms_range suspect;    /* the first bytes that were written after free */
    ms_text names[3];    /* of the group that was last named */
    struct {
        uint64_t address;
        const ms_type *type;
        ms_container layout;
    } container; /* the last one that was looked at */
    struct ms_announcement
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

/* heap_containers.c: for a group in memory that a container owns. */
ms_error *ms_heap_place_part(ms_diff *diff, const ms_node *node, uint64_t address, ms_group *group);
void ms_heap_forget_containers(ms_diff_heap *heap);

/* heap_damage.c: sets `is_unmoved` and `made_no_calls`. */
void ms_heap_weigh_evidence(ms_diff *diff);
/* Whether a change in malloc's own bytes or a free block is the program's doing. Narrows `group`.
 */
bool ms_heap_is_damage(ms_diff *diff, uint64_t address, ms_group *group);
