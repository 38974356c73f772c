/*
 * The stages of reading glibc's heap, and what they share. A chunk starts two words before its
 * block: the size of the chunk before it, if that is free, and its own size with three flags.
 */
#pragma once

#include "core/alloc/allocator.h"
#include "core/arch/arch.h"

enum {
    MS_CHUNK_PREVIOUS_IN_USE = 1,
    MS_CHUNK_MMAPPED = 2,
    MS_CHUNK_THREAD_ARENA = 4,
    MS_CHUNK_FLAGS = 7,
};

enum {
    MS_ARENA_MMAPPED = UINT16_MAX, /* 0 is the main arena; the others count in order of creation */
};

/* For ms_block.list. */
typedef enum {
    MS_GLIBC_NO_LIST,
    MS_GLIBC_TCACHE,
    MS_GLIBC_FASTBIN,
    MS_GLIBC_BIN,
    MS_GLIBC_TOP,
} ms_glibc_list;

/* For ms_block.traits. */
enum {
    /* A top chunk that still has the header of the highest place where it ever began. */
    MS_GLIBC_SHOWS_HIGH_WATER = 1,
};

static inline void ms_glibc_mark_free(ms_block *block, ms_glibc_list list)
{
    block->state = MS_BLOCK_FREE;
    block->list = (uint8_t)list;
    /* A cache can be found without the arena, but a fastbin cannot. */
    block->looks_used = list == MS_GLIBC_FASTBIN;
}

/* Since version 2.32 a link in a cache or a fastbin is xored with its own page number. */
static inline uint64_t ms_glibc_unmask_link(uint64_t address, uint64_t value)
{
    return value ^ address >> 12;
}

typedef struct ms_chunk_sizes {
    uint64_t word, alignment, smallest;
} ms_chunk_sizes;

static inline ms_chunk_sizes ms_chunk_sizes_on(ms_platform platform)
{
    uint64_t word = platform.pointer_size;
    uint64_t alignment = ms_arch_of(platform)->glibc.malloc_alignment;
    return (ms_chunk_sizes){word, alignment ? alignment : 2 * word, 4 * word};
}

typedef struct ms_malloc_arena {
    ms_range range;
    ms_range fastbins;
    uint64_t top, system_size;
    bool is_scattered; /* its memory is not one stretch from sbrk */
    bool has_shrunk;   /* it is smaller than it once was */
} ms_malloc_arena;

typedef struct ms_tcache {
    uint64_t address;
    unsigned bins, count_size;
    bool has_counts; /* from 2.42 on they count the room that is left instead */
} ms_tcache;

typedef struct ms_glibc {
    ms_blocks *blocks;
    const ms_blocks *earlier; /* may be null */
    const ms_module *library; /* where malloc is; may be null */
    const ms_memory *memory;
    ms_work *work;
    ms_chunk_sizes sizes;
    MS_ARRAY(ms_malloc_arena) arenas; /* the main one first; none before the first malloc */
    MS_ARRAY(ms_tcache) caches;
    bool knows_caches;     /* thread-locals were read, so `caches` has all that there are */
    uint64_t main_start;   /* of the main arena's memory; 0 if unknown */
    uint64_t mmapped_size; /* of all mmapped chunks; UINT64_MAX if unknown */
} ms_glibc;

/* 0 where it cannot be read. */
static inline uint64_t ms_glibc_word(const ms_glibc *glibc, uint64_t address)
{
    uint64_t value;
    return ms_memory_read_pointer(glibc->memory, address, &value) ? value : 0;
}

static inline uint64_t ms_glibc_chunk_size(const ms_glibc *glibc, uint64_t chunk)
{
    return ms_glibc_word(glibc, chunk + glibc->sizes.word) & ~(uint64_t)MS_CHUNK_FLAGS;
}

/* The first place from `address` on where a chunk can start. */
static inline uint64_t ms_glibc_align(const ms_glibc *glibc, uint64_t address)
{
    uint64_t header = 2 * glibc->sizes.word, alignment = glibc->sizes.alignment;
    return ms_align_down(address + header + alignment - 1, alignment) - header;
}

/* Whether the main arena's two fenceposts are here: chunks that are nothing but a header. */
static inline bool ms_glibc_is_fence(const ms_glibc *glibc, uint64_t chunk)
{
    uint64_t header = 2 * glibc->sizes.word;
    return ms_glibc_chunk_size(glibc, chunk) == header &&
           ms_glibc_chunk_size(glibc, chunk + header) == header;
}

/* Whether this can be the main arena's first chunk in memory that came fresh from the kernel. */
static inline bool ms_glibc_may_be_first(const ms_glibc *glibc, uint64_t chunk)
{
    uint64_t flags = ms_glibc_word(glibc, chunk + glibc->sizes.word) & MS_CHUNK_FLAGS;
    return flags == MS_CHUNK_PREVIOUS_IN_USE && !ms_glibc_word(glibc, chunk);
}

/* Whether a link that leads to no known block may be right all the same. */
static inline bool ms_glibc_may_be_unread(const ms_glibc *glibc, uint64_t address)
{
    const ms_blocks *blocks = glibc->blocks;
    const ms_mappings *mappings = &blocks->snapshot->mappings;
    if (MS_FIND(&blocks->segments, address))
        return MS_FIND(&blocks->unknown, address);
    return !blocks->complete && address >= MS_PAGE_SIZE && address % glibc->sizes.word == 0 &&
           (!mappings->count || blocks->snapshot->omits_anonymous || MS_FIND(mappings, address));
}

/* arenas.c: fills in the arenas, the caches and `blocks->state`. */
ms_error *ms_glibc_find_state(ms_glibc *glibc);
/* The C library, or else the executable. Null without either. */
const ms_module *ms_glibc_library(const ms_snapshot *snapshot);
/* Whether malloc may be in it: that one, or libc_malloc_debug, which has a copy of its own. */
bool ms_glibc_lives_in(const ms_snapshot *snapshot, const ms_module *module);
/* Another module that defines malloc, or null. */
const ms_module *ms_glibc_find_replacement(const ms_glibc *glibc);
/* The first frame of malloc's in a thread that it is aborting, or null. */
const ms_frame *ms_glibc_aborting_frame(const ms_snapshot *snapshot, const ms_thread *thread);
/* Adds the block at `address` to the caches, if it looks like one. */
ms_error *ms_glibc_try_cache(ms_glibc *glibc, uint64_t address, bool *added);

/* A range of memory to walk. */
typedef struct ms_glibc_segment {
    ms_range range;
    uint64_t first; /* chunk */
    uint64_t top;   /* 0 if it ends in fenceposts instead */
    uint16_t arena;
    bool has_lost_header; /* an mmapped chunk that only the earlier snapshot shows */
} ms_glibc_segment;
typedef MS_ARRAY(ms_glibc_segment) ms_glibc_segments;

/* Where to look for segments of which malloc keeps no list. */
typedef struct ms_glibc_places {
    ms_ranges starts; /* where one may start */
    ms_ranges room;   /* where it may lie: a block may be a stack, or have guard pages */
} ms_glibc_places;

/* segments.c: sorted and disjoint. Sets `blocks->complete`. */
ms_error *ms_glibc_find_segments(ms_glibc *glibc, ms_glibc_segments *out);
uint64_t ms_glibc_segments_size(const ms_glibc_segments *segments);
/* The page after `page`, or after the zeros that it is part of. */
uint64_t ms_glibc_next_page(const ms_glibc *glibc, uint64_t page);

/* main_arena.c and mmapped.c */
ms_error *ms_glibc_add_main_segments(ms_glibc *glibc, const ms_glibc_places *places,
                                     ms_glibc_segments *out);
ms_error *ms_glibc_add_mmapped_segments(ms_glibc *glibc, const ms_glibc_places *places,
                                        ms_glibc_segments *out);

/* chunks.c: appends the segment's blocks. Those in a cache or a fastbin still look used. */
ms_error *ms_glibc_walk(ms_glibc *glibc, const ms_glibc_segment *segment);
/* Where a chain of plausible chunks from `chunk` stops: at `limit` if it is sound. */
uint64_t ms_glibc_follow(const ms_glibc *glibc, uint64_t chunk, uint64_t limit, uint64_t *last);

/* lists.c: marks the blocks in caches and fastbins. */
ms_error *ms_glibc_mark_lists(ms_glibc *glibc);

/* refused.c */
ms_refused_free ms_glibc_find_refused_free(const ms_blocks *all);

/* check.c: adds the damage that the walk and the lists do not come across. */
ms_error *ms_glibc_check(const ms_glibc *glibc, const ms_blocks *all);
