/*
 * What memsnap needs to know of a memory allocator. Each is a folder here that fills in this table,
 * and a line in allocators.c.
 *
 * An allocator reads into an empty ms_blocks of its own, which it may search as it goes.
 * ms_blocks_read then merges that with what the allocators before it have found.
 */
#pragma once

#include "core/alloc/blocks.h"
#include "core/alloc/scratch.h"

/* A block that was free already when it was given to the call that ended the program. */
typedef struct ms_refused_free {
    uint64_t block;
    ms_range mark; /* what the earlier free wrote last; empty if that is not known */
} ms_refused_free;

typedef struct ms_allocator {
    const char *name;
    /* It may clear or protect the free pages of its segments at any time, even within malloc. */
    bool purges;

    /* Whether its variables may be in this module. Asked for each change in a module's data. */
    bool (*lives_in)(const ms_snapshot *snapshot, const ms_module *module);
    /* Fills in `state`, at a cost that does not grow with the heap. */
    ms_error *(*find_state)(ms_blocks *own);
    /*
     * Fills in `state` too, and any `unknown`, `damage` and `is_busy`. In order of address, appends
     * each segment's blocks and then calls ms_blocks_add_segment. `earlier` may be null, and holds
     * the blocks of every allocator.
     */
    ms_error *(*read)(ms_blocks *own, const ms_blocks *earlier, ms_work *work);
    /* Whether it gives this block for `size` bytes, which are no more than the block has. */
    bool (*fits)(const ms_blocks *blocks, const ms_block *block, uint64_t size);

    /* The rest may be null. */

    /* Adds the parts of modules that it takes its blocks from. The snapshot may hold no bytes. */
    ms_error *(*find_pools)(const ms_snapshot *snapshot, ms_ranges *out);
    /* Adds its variables in a module that it lives in, if its blocks cannot be read without them.
     * A snapshot of the heap then holds them too. */
    ms_error *(*find_variables)(const ms_snapshot *snapshot, const ms_loaded_module *loaded,
                                ms_ranges *out);
    /* Adds its scratch memory, at a cost that does not grow with the heap. */
    ms_error *(*find_scratch)(const ms_snapshot *snapshot, ms_scratch *out);
    /* A free block without the links that it keeps there. */
    ms_range (*free_contents)(const ms_blocks *blocks, const ms_block *block);
    /* The size of the block that a running program is about to free, or 0; and the part of a free
     * block that has been left alone for as long as nobody used it. The first needs the second.
     * The second alone will do where a block keeps its bounds when it is freed. */
    uint64_t (*live_size)(ms_space *live, uint64_t pointer);
    ms_range (*left_by_free)(const ms_blocks *blocks, const ms_block *block);
    /* For one that can free a block with no call of free or realloc: whether those calls, which
     * freed `size` bytes of its blocks between the two snapshots, are known to be all. */
    bool (*freed_only)(const ms_blocks *old, const ms_blocks *new, uint64_t size);
    bool needs_path; /* its segments are found only while some path leads to their owner */
    /* For `memsnap verify`: what is checked, such as "headers and free lists"; and checks that
     * would slow every diff. Those add to `own->damage`. `all` is what ms_blocks_read found. */
    const char *checks;
    ms_error *(*find_more_damage)(ms_blocks *own, const ms_blocks *all, ms_work *work);
    /* For a thread that aborts or is stopped inside it. Gives nothing where there is doubt. */
    ms_refused_free (*find_refused_free)(const ms_blocks *all);
    /* Whether it may have written this word of a free block's contents, with no call of free. */
    bool (*may_have_written)(const ms_blocks *blocks, const ms_block *block, uint64_t address);
    /* If it chose this address at random, the setting that makes it stop doing so; or null. */
    const char *(*setting_to_fix)(uint64_t address);
    /* What to say of a free block, in place of "free". */
    const char *(*free_state_name)(const ms_block *block);
    /* Whether a variable that is not in `state` is its own all the same. */
    bool (*owns_symbol)(const ms_snapshot *snapshot, const ms_module *module,
                        const ms_symbol *symbol);
    /* As ms_blocks_clip_to_tampering. `block` is the free block on the new side. */
    bool (*clip_to_tampering)(const ms_blocks *old, const ms_blocks *new, const ms_block *block,
                              uint64_t address, ms_range *range);
    /* The pointer that `value` stands for, if it is a masked link that was stored at `address`. */
    uint64_t (*unmask_link)(uint64_t address, uint64_t value);
    /* Whether it may keep a random word, which no symbol names, in this section. */
    bool (*may_keep_key_in)(const ms_module *module, const ms_section *section);
} ms_allocator;

/* Ends with null. An allocator comes after those that it may take its memory from. */
extern const ms_allocator *const ms_allocators[];

#define MS_EACH_ALLOCATOR(each) for (const ms_allocator *const *each = ms_allocators; *each; each++)

static inline const ms_allocator *ms_block_allocator(const ms_block *block)
{
    return ms_allocators[block->allocator];
}

/* For `read`: the blocks that were appended since the last segment lie in `range`. */
ms_error *ms_blocks_add_segment(ms_blocks *own, ms_range range);

/* Adds what one allocator has read to what those before it have, and takes it from `own`. */
ms_error *ms_blocks_merge(ms_blocks *blocks, ms_blocks *own);

/* Each of these asks every allocator, and reads no memory. */
bool ms_allocators_live_in(const ms_snapshot *snapshot, const ms_module *module);
bool ms_allocators_own_symbol(const ms_snapshot *snapshot, const ms_module *module,
                              const ms_symbol *symbol);
bool ms_allocators_may_keep_key_in(const ms_module *module, const ms_section *section);
ms_error *ms_allocators_find_pools(const ms_snapshot *snapshot, ms_ranges *out);
ms_error *ms_allocators_find_variables(const ms_snapshot *snapshot, ms_ranges *out);

/* This one reads memory. */
ms_error *ms_allocators_find_scratch(const ms_snapshot *snapshot, ms_scratch *out);
