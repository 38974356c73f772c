/*
 * The heap blocks of one snapshot, read from its own bytes by each allocator that memsnap knows
 * (allocator.h), and merged into one flat table. Nothing that is read is trusted: where blocks
 * cannot be verified, or the allocator is an unknown one, bounds are unknown and not guessed.
 *
 * Blocks lie in segments. A segment may be in a mapping, in a module's data (a "pool"), or in
 * another allocator's block. That outer block then leaves the table, and the bounds of what remains
 * of it are unknown.
 */
#pragma once

#include "core/base/work.h"
#include "core/snapshot/address_map.h"

typedef enum {
    MS_BLOCK_USED,
    MS_BLOCK_FREE,
    MS_BLOCK_INTERNAL, /* the allocator keeps data of its own in it */
} ms_block_state;

typedef struct ms_block {
    ms_range range;       /* from what the allocator returned, for as far as may be used */
    uint8_t state;        /* an ms_block_state */
    uint8_t list;         /* which of its allocator's free lists it is on; 0 for none */
    uint8_t allocator;    /* an index into ms_allocators */
    uint8_t traits;       /* whatever else its allocator notes of it */
    bool has_own_mapping; /* which goes when the block is freed */
    bool looks_used;      /* only the allocator's variables show that it is free */
} ms_block;

/* A range that one allocator's blocks and their headers tile. */
typedef struct ms_segment {
    ms_range range;
    uint8_t allocator;
    size_t first, count; /* its blocks */
    uint32_t *index;     /* speeds up the search among those; may be null */
} ms_segment;

typedef enum {
    MS_DAMAGE_HEADER, /* a block's size field */
    MS_DAMAGE_LINK,   /* a free block's link to the next, or another word that is kept there */
    /* With these two, the word is an entry in a list of free blocks, and `block` is its value. */
    MS_DAMAGE_DOUBLE_FREE, /* that block is free in another place too */
    MS_DAMAGE_BAD_FREE,    /* no block of that list's size starts there */
} ms_damage_kind;

typedef struct ms_damage {
    ms_range range; /* the word that is wrong */
    uint64_t block; /* where its block starts */
    ms_damage_kind kind;
    bool is_repaired;     /* the earlier snapshot's layout carried the walk past it */
    uint64_t first_entry; /* of a double free: the entry from the earlier free; 0 if unknown */
} ms_damage;

/* Start from `{0}`. The snapshot must outlive it. The arrays are sorted by address. */
typedef struct ms_blocks {
    const ms_snapshot *snapshot;
    MS_ARRAY(ms_block) all;
    MS_ARRAY(ms_segment) segments;
    MS_ARRAY(ms_block) outer; /* those that left `all` because a segment lies in them */
    MS_ARRAY(ms_damage) damage;
    /* From one allocator, unsorted: where it has tables in blocks that it took from another. */
    MS_ARRAY(uint64_t) borrowed;
    ms_ranges unknown;            /* the parts of segments in which the bounds were lost */
    ms_ranges released;           /* still mapped behind a segment that shrank, and cleared */
    ms_ranges pools;              /* as from ms_allocators_find_pools */
    ms_ranges state;              /* the allocators' variables, outside the segments */
    unsigned with_state;          /* the allocators whose variables were found, as `1 << index` */
    unsigned complete;            /* likewise, those whose segments add up to all that they have */
    const ms_module *replacement; /* a module that takes the place of the C library's malloc */
    const char *unread_pool;      /* the place of a description's rule that met nonsense; or null */
    bool is_busy;     /* a thread was stopped inside an allocator, so damage means nothing */
    bool is_aborting; /* an allocator has found something wrong itself, and is ending the program */
    bool is_reporting; /* a sanitizer is, and prints what it has found */
    uint8_t reader;    /* while one allocator fills it in, the index of that */
    size_t last_found; /* searches mostly ask about the same block, or a neighbour */
} ms_blocks;

/* `earlier`, of the same process, may be null. Its layout bridges a damaged header. */
ms_error *ms_blocks_read(ms_blocks *blocks, const ms_snapshot *snapshot, const ms_blocks *earlier,
                         ms_work *work);
/* Finds `state` alone, at a cost that does not grow with the heap. */
ms_error *ms_blocks_read_state(ms_blocks *blocks, const ms_snapshot *snapshot);
void ms_blocks_free(ms_blocks *blocks);
/* `replacement`, unless one of the allocators has read its blocks. */
const ms_module *ms_blocks_unknown_malloc(const ms_blocks *blocks);
/* For an interval in which free and realloc were not called: whether nothing was freed. */
bool ms_blocks_freed_nothing(const ms_blocks *old, const ms_blocks *new);

static inline bool ms_block_is_free(const ms_block *block)
{
    return block->state == MS_BLOCK_FREE;
}

static inline bool ms_blocks_have_state(const ms_blocks *blocks, unsigned allocator)
{
    return blocks->with_state >> allocator & 1;
}

/* Whether the allocator is known to have no block outside its segments. */
static inline bool ms_blocks_are_complete(const ms_blocks *blocks, unsigned allocator)
{
    return blocks->complete >> allocator & 1;
}

/* The block, used or free, that holds `address`; or null. */
const ms_block *ms_blocks_find(const ms_blocks *blocks, uint64_t address);

typedef enum {
    MS_BYTES_UNKNOWN, /* no allocator's, as far as can be told */
    MS_BYTES_USED,
    MS_BYTES_FREE,
    MS_BYTES_BOOKKEEPING, /* headers, the links in free blocks, and `state` */
} ms_byte_use;

/* `end` gets an address above `address` up to which the answer is the same. */
ms_byte_use ms_blocks_use(const ms_blocks *blocks, uint64_t address, uint64_t *end);

/* Turns the place of `address` into one on the heap, if it is in a pool whose blocks were read. */
void ms_blocks_refine_place(const ms_blocks *blocks, uint64_t address, ms_place *place);

/* Whether its allocator gives a block of just this size when it is asked for `size` bytes. */
bool ms_block_fits(const ms_blocks *blocks, const ms_block *block, uint64_t size);
/* "in use", "free", or a finer state. */
const char *ms_block_state_name(const ms_block *block);

/* Whether this part of a free block is all zeros, which its allocator may have made it. */
bool ms_blocks_may_be_purged(const ms_blocks *blocks, const ms_block *block, ms_range part);

/* For a change at `address` in a free block: narrows `range` to the bytes that its allocator would
 * never have changed, or to those that it might have. Returns true for the former. */
bool ms_blocks_clip_to_tampering(const ms_blocks *old, const ms_blocks *new, uint64_t address,
                                 ms_range *range);
