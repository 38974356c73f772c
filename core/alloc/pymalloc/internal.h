/*
 * The stages of reading CPython's small objects. An array of records lists the arenas. Each arena
 * is cut into aligned pools, and each pool into equal blocks. A pool's header has the number of
 * blocks in use, and the head of a list through the free ones.
 */
#pragma once

#include "core/alloc/allocator.h"
#include "core/alloc/library.h"

enum {
    MS_PYMALLOC_LARGEST_BLOCK = 512,
    MS_PYMALLOC_LARGEST_POOL = 16 << 10,
};

/* For ms_block.list. */
typedef enum {
    MS_PYMALLOC_NO_LIST,
    MS_PYMALLOC_FREE_LIST,
    MS_PYMALLOC_UNCUT, /* the rest of a pool or an arena */
} ms_pymalloc_list;

/* For ms_block.traits. */
enum {
    MS_PYMALLOC_EXACT = 1, /* the debug hooks have recorded the size that was asked for */
};

/* These depend on the version and on how it was built. */
typedef struct ms_pymalloc_sizes {
    uint64_t arena, pool, alignment;
} ms_pymalloc_sizes;

typedef struct ms_pymalloc_arena {
    ms_range range;
    ms_range pools; /* those that have been cut */
    uint64_t index, record;
    uint64_t free_pools;
} ms_pymalloc_arena;

typedef struct ms_pymalloc_pool {
    uint64_t address, used, first_free, previous;
    uint64_t block_size;
    ms_range blocks; /* those that have been cut */
} ms_pymalloc_pool;

typedef struct ms_pymalloc {
    ms_blocks *own;
    const ms_memory *memory;
    const ms_loaded_module *library;
    uint64_t word;
    ms_pymalloc_sizes sizes;
    ms_range data;                      /* the section that has the allocator's variables */
    ms_range records;                   /* those that have ever been used, and the next */
    MS_ARRAY(ms_pymalloc_arena) arenas; /* by address; none if there is no such allocator */
    bool has_all_arenas;
    bool has_hooks; /* the debug hooks put a header before each block, and check bytes behind */
    /* Something is wrong that is also so for a moment, in the pools' code or in the hooks. */
    bool pools_may_be_changing, hooks_may_be_changing;
} ms_pymalloc;

/* arenas.c */
ms_error *ms_pymalloc_find_arenas(ms_pymalloc *self);

/* state.c. Adds the variables that their shape gives away to `state`, and fills in `borrowed`. */
ms_error *ms_pymalloc_add_state(const ms_pymalloc *self);

/* pools.c. False if the header makes no sense for this arena. */
bool ms_pymalloc_read_pool(const ms_pymalloc *self, uint64_t address, uint64_t arena,
                           ms_pymalloc_pool *out);
bool ms_pymalloc_has_hooks(const ms_pymalloc *self);
/* Appends the arena's blocks. */
ms_error *ms_pymalloc_walk(ms_pymalloc *self, const ms_pymalloc_arena *arena);

/* frames.c. The mappings in which the interpreter keeps its frames, by address. */
typedef MS_ARRAY(ms_range) ms_pymalloc_chunks;
ms_error *ms_pymalloc_find_chunks(const ms_pymalloc *self, ms_pymalloc_chunks *out);
