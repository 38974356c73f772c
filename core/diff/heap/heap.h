/*
 * The heap's part in a diff, shared by the files that work it out. Nothing is read until a heap
 * byte turns out to have changed, and the old side's names only once a block has been freed.
 */
#pragma once

#include "core/alloc/allocator.h"
#include "core/base/hash.h"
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
    ms_graph *graph, *whole_graph; /* use ms_heap_graph and ms_heap_whole_graph */
    ms_memory_space memory;
} ms_heap_side;

/* Where the row for a container's inner changes is. */
typedef struct ms_container_row {
    uint64_t container, address;
    UT_hash_handle hh;
} ms_container_row;

/* Whether a block that is free on both sides can have been allocated and freed in between. */
typedef enum {
    MS_REUSE_POSSIBLE,
    MS_REUSE_UNLIKELY, /* so a change in it is listed, but is no reason for a warning */
    MS_REUSE_EXCLUDED,
} ms_heap_reuse;

typedef struct ms_diff_heap {
    ms_heap_side old, new;
    ms_graph_old_side old_side; /* of the new side's graph */
    ms_objects parameters;      /* more roots for that: see parameters.c */
    ms_ranges pools;            /* of the new side */
    ms_scratch scratch;         /* likewise */
    ms_blocks state; /* of the new side, for when only an allocator's variables have changed */
    bool has_scratch, has_state, has_blocks;
    bool may_have_more_pools; /* that a description declares, and only the blocks will tell */
    bool is_state_unchanged;  /* the allocators' variables and blocks are just as they were */
    bool freed_nothing;  /* as in the options, and no allocator has freed a block in another way */
    ms_heap_reuse reuse; /* MS_REUSE_POSSIBLE unless they are */
    ms_place last_place; /* caches the address map's answer, which most blocks share */
    uint64_t suspect;    /* 0, or the first byte that was written after free */
    ms_ranges written_after_free; /* words that differ from what a noted free left there */
    ms_text names[3];             /* of the group that was last named */
    struct {
        uint64_t address;
        const ms_type *type;
        const ms_value_type *value;
    } container; /* the last one that was looked at */
    ms_container_row *containers_with_rows;
} ms_diff_heap;

/* evidence.c: sets `is_state_unchanged` and `reuse`. */
void ms_heap_check_activity(ms_diff *diff);

/* parameters.c: fills in `parameters` with what the new graph has no name for. */
ms_error *ms_heap_find_parameters(ms_diff *diff);

/* sides.c */
ms_error *ms_heap_load(ms_diff *diff);
ms_error *ms_heap_graph(ms_diff *diff, bool old_side, ms_graph **out);
/* For what has not changed, which that one may leave out. Its nodes may have other ids. */
ms_error *ms_heap_whole_graph(ms_diff *diff, bool old_side, ms_graph **out);
/* Swaps the owner and its rival if only the pointer to the rival has just been set. */
ms_error *ms_heap_prefer_newer(ms_diff *diff, ms_heap_owner *owner);

/* blocks.c: gives each block that was allocated, or each that was freed. */
typedef ms_error *ms_block_taker(void *context, ms_change_kind kind, const ms_block *block);
ms_error *ms_heap_each_lone_block(ms_diff *diff, ms_change_kind kind, ms_block_taker *take,
                                  void *context);

/* names.c: gives a group the names of its nodes. They hold until the next group is named. */
ms_error *ms_heap_name(ms_diff *diff, ms_group *group);
/* Makes them last as long as the diff. */
ms_error *ms_heap_keep_names(ms_diff *diff, ms_group *group);

/* Never 0 for a type. Types that collide only share a quota. */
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

/* runtime.c: folds the group if the byte is the runtime's bookkeeping, and narrows it either way.
 */
bool ms_heap_clip_to_runtime_noise(ms_diff *diff, uint64_t address, bool has_name, ms_group *group);
/* Whether that byte is in a member of the node that has a name: a reference count. */
bool ms_heap_is_runtime_counter(const ms_node *node, uint64_t address);
/* For a group that has been named after one of the runtime's nodes. */
void ms_heap_place_runtime_node(ms_diff *diff, const ms_node *node, ms_group *group);

/* damage.c: for a change in the allocator's own bytes or in a free block. Narrows the group to the
 * bytes that the program has damaged, or to those that it has not. Returns true for the former. */
bool ms_heap_clip_to_damage(ms_diff *diff, uint64_t address, ms_group *group);

/* crossings.c and overlaps.c, for two sides of one process whose blocks have been read. */
ms_error *ms_heap_warn_of_crossings(ms_diff *diff);
ms_error *ms_heap_warn_of_overlaps(ms_diff *diff);
