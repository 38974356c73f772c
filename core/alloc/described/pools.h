/*
 * Pools that a description declares. Finding them takes the graph of pointers, which in turn takes
 * the other allocators' blocks, so core/heap adds them to a table that has been read.
 */
#pragma once

#include "core/alloc/blocks.h"

typedef struct ms_declared_pool {
    ms_range range;
    uint64_t slot_size;
} ms_declared_pool;

typedef struct ms_free_slots {
    ms_range range; /* every slot that it touches is free */
    ms_range link;  /* the word that keeps the slot on a list; empty if it is on none */
} ms_free_slots;

/* Start from `{0}`. Neither is in any order. */
typedef struct ms_declared_pools {
    MS_ARRAY(ms_declared_pool) pools;
    MS_ARRAY(ms_free_slots) free;
} ms_declared_pools;

void ms_declared_pools_free(ms_declared_pools *declared);
/* Sorts `declared`. A pool that overlaps an earlier one is left out. */
ms_error *ms_blocks_add_pools(ms_blocks *blocks, ms_declared_pools *declared, ms_work *work);
