/*
 * The stages of reading jemalloc's heap, and what they share. jemalloc deals in extents: runs of
 * pages that are one large block, a slab of small blocks of one size, or unused. A radix tree leads
 * from each page to its extent's record. Records lie in "base" memory, away from the blocks.
 *
 * Versions 5.2 and 5.3 are known, for 48-bit addresses and pages of 4 KiB.
 */
#pragma once

#include "core/alloc/allocator.h"
#include "core/alloc/library.h"

enum {
    MS_JE_PAGE = 4096,
    MS_JE_LEAF_SHIFT = 30,        /* a leaf of the tree covers 1 GiB */
    MS_JE_NODE_SIZE = 8 << 18,    /* of the root, and of a leaf */
    MS_JE_LOOKUPS_SIZE = 24 * 16, /* of a thread's table of the leaves that it used last */
};

/* For ms_block.list. */
typedef enum {
    MS_JE_NO_LIST,
    MS_JE_IN_SLAB,
    MS_JE_CACHED,
    MS_JE_DIRTY,  /* a whole extent, which still has its bytes */
    MS_JE_PURGED, /* a whole extent, which the kernel may take or has taken */
} ms_je_list;

typedef enum {
    MS_JE_5_2,
    MS_JE_5_3,
} ms_je_version;

/* What differs between builds. */
typedef struct ms_je_build {
    ms_je_version version;
    uint8_t quantum; /* the step between small sizes, 8 or 16; also a block's `traits` */
} ms_je_build;

/* One jemalloc. A process may have several, in different modules. */
typedef struct ms_je_copy {
    const ms_loaded_module *loaded;
    uint64_t root;    /* of the tree */
    uint64_t lookups; /* the offset of that table in the module's thread-locals */
    ms_je_build build;
} ms_je_copy;
typedef MS_ARRAY(ms_je_copy) ms_je_copies;

typedef struct ms_je_extent {
    ms_range range;
    uint64_t record, bits;
    uint64_t first; /* block; a large one starts at a random place in the first page */
    uint16_t leaf_class;
    bool is_leaf_slab; /* these two are what the tree says, which the record must agree with */
    ms_je_build build;
} ms_je_extent;
typedef MS_ARRAY(ms_je_extent) ms_je_extents;

/* The size of the blocks of a class. 0 if there is no such class. */
static inline uint64_t ms_je_class_size(unsigned quantum, unsigned index)
{
    /* 8, then four multiples of the quantum, then four steps to each doubling. */
    if (quantum == 16 && !index--)
        return 8;
    if (index < 4)
        return (uint64_t)(index + 1) * quantum;
    return index < 4 * 44 ? (uint64_t)(5 + index % 4) * quantum << (index / 4 - 1) : 0;
}

/* The classes below 16 KiB, which are kept in slabs. */
static inline unsigned ms_je_small_classes(ms_je_build build)
{
    return build.quantum == 8 ? 39 : 36;
}

static inline bool ms_je_is_library(const ms_module *module)
{
    return ms_starts_with(module->soname, "libjemalloc");
}

/* variables.c */
bool ms_je_may_live_in(const ms_module *module);
bool ms_je_owns_symbol(const ms_module *module, const ms_symbol *symbol);
/* Finds the copies that have been used, and whose build is known. */
ms_error *ms_je_find_copies(const ms_snapshot *snapshot, ms_je_copies *out);
/* Fills in `is_busy`, and the `state` of a copy that shares its module. */
ms_error *ms_je_add_state(ms_blocks *own, const ms_je_copy *copy);
/* Whether it can be told when a thread is inside this copy. */
bool ms_je_shows_when_busy(const ms_je_copy *copy);

/* extents.c: appends the extents that are sound. `is_all` says whether every one was. */
ms_error *ms_je_find_extents(const ms_memory *memory, const ms_je_copy *copy, ms_work *work,
                             ms_je_extents *out, bool *is_all);
/* The blocks of an extent: how many, and appending them. */
size_t ms_je_count_blocks(const ms_je_extent *extent);
ms_error *ms_je_add_blocks(ms_blocks *own, const ms_je_extent *extent);
/* Whether the first extents of a leaf make sense for this build, and one of them is in use. */
bool ms_je_leaf_fits(const ms_memory *memory, const ms_je_copy *copy, uint64_t address);
/* Adds base memory, which is found by its headers, outside the sorted `extents`. */
ms_error *ms_je_find_base(const ms_snapshot *snapshot, const ms_je_extents *extents, ms_work *work,
                          ms_ranges *out);

/* threads.c: where one thread's variables are, given its table of lookups. */
ms_range ms_je_thread_range(ms_je_build build, uint64_t lookups);
/* Whether those variables make sense for this build. */
bool ms_je_thread_fits(const ms_memory *memory, ms_je_build build, uint64_t lookups);
/* The bytes that the thread has ever freed. False if the build does not count them. */
bool ms_je_thread_freed(const ms_memory *memory, ms_je_build build, uint64_t lookups,
                        uint64_t *out);
/* Marks the blocks in the caches, and those that the caches are kept in. */
ms_error *ms_je_mark_caches(ms_blocks *own, const ms_je_copy *copy, const ms_ranges *base,
                            ms_work *work);

/* Where the thread's table of lookups is, or 0. */
static inline uint64_t ms_je_lookups_of(const ms_je_copy *copy, const ms_thread *thread)
{
    MS_EACH (block, &thread->tls)
        if (block->module == copy->loaded->module)
            return block->range.start + copy->lookups;
    return 0;
}
