/*
 * The blocks of glibc's malloc, read from one snapshot's own bytes: main and thread arenas, mmapped
 * chunks, tcache and bins. It needs no debug info and trusts nothing that it reads. Where the chain
 * of chunks cannot be verified, or another allocator is in use, bounds are unknown and not guessed.
 */
#pragma once

#include "core/base/work.h"
#include "core/snapshot/address_map.h"

typedef enum {
    MS_BLOCK_USED,
    MS_BLOCK_INTERNAL, /* malloc's own: a thread's cache */
    /* The rest are free. */
    MS_BLOCK_TCACHE,
    MS_BLOCK_FAST,
    MS_BLOCK_BINNED,
    MS_BLOCK_TOP,
} ms_block_state;

enum {
    MS_ARENA_MMAPPED = UINT16_MAX,
};

typedef struct ms_block {
    ms_range range; /* from what malloc returned, for malloc_usable_size bytes */
    uint16_t arena; /* 0 is the main one; the others are numbered in order of creation */
    uint8_t state;  /* an ms_block_state */
} ms_block;

/* A stretch that blocks and their headers tile. */
typedef struct ms_segment {
    ms_range range;
    size_t first, count; /* its blocks */
    uint32_t *index;     /* speeds up the search among those; may be null */
} ms_segment;

typedef enum {
    MS_DAMAGE_HEADER, /* a chunk's size field */
    MS_DAMAGE_LINK,   /* a free block's link to the next */
} ms_damage_kind;

typedef struct ms_damage {
    ms_range range; /* the word that is wrong */
    uint64_t block; /* where its block starts */
    ms_damage_kind kind;
    bool is_repaired; /* the earlier snapshot's layout carried the walk past it */
} ms_damage;

/* Start from `{0}`. The snapshot must outlive it. */
typedef struct ms_blocks {
    ms_snapshot *snapshot;
    MS_ARRAY(ms_block) all;        /* by address */
    MS_ARRAY(ms_segment) segments; /* by address */
    ms_ranges unknown;             /* malloc's memory in which the bounds were lost */
    ms_ranges state;               /* outside the segments: arenas, parameters, thread-locals */
    MS_ARRAY(ms_damage) damage;
    const ms_module *library;     /* where glibc's malloc is; null if it was not found */
    const ms_module *replacement; /* another module that defines malloc, or null */
    bool is_busy;                 /* a thread was stopped inside malloc, so damage means nothing */
    size_t last_found;            /* searches mostly ask about the same block, or a neighbour */
} ms_blocks;

/* `earlier`, of the same process, may be null. Its layout bridges a damaged header. */
ms_error *ms_blocks_read(ms_blocks *blocks, ms_snapshot *snapshot, const ms_blocks *earlier,
                         ms_work *work);
/* Finds `state` alone, at a cost that does not grow with the heap. */
ms_error *ms_blocks_read_state(ms_blocks *blocks, ms_snapshot *snapshot);
void ms_blocks_free(ms_blocks *blocks);

/* The C library, or else the executable. Null without either. */
const ms_module *ms_blocks_library(const ms_snapshot *snapshot);

static inline bool ms_block_is_free(const ms_block *block)
{
    return block->state >= MS_BLOCK_TCACHE;
}

/* The block, used or free, that holds `address`; or null. */
const ms_block *ms_blocks_find(const ms_blocks *blocks, uint64_t address);

typedef enum {
    MS_BYTES_UNKNOWN, /* not malloc's, as far as can be told */
    MS_BYTES_USED,
    MS_BYTES_FREE,
    MS_BYTES_BOOKKEEPING, /* headers, the links in free blocks, and `state` */
} ms_byte_use;

/* `end` gets an address above `address` up to which the answer is the same. */
ms_byte_use ms_blocks_use(const ms_blocks *blocks, uint64_t address, uint64_t *end);

/* Whether malloc gives a block of just this size when it is asked for `size` bytes. */
bool ms_block_fits(const ms_blocks *blocks, const ms_block *block, uint64_t size);

/* Whether this is one of malloc's lesser variables, which only its symbol gives away. */
bool ms_blocks_own_symbol(const ms_blocks *blocks, const ms_place *place);
