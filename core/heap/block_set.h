/*
 * Some of a snapshot's blocks, as a set that answers "is this word an address in one of them?" for
 * every word of a process. Searching the table of blocks misses the cache several times a word;
 * this is a few percent of the size of the blocks themselves, and takes one look.
 */
#pragma once

#include "core/alloc/blocks.h"

#define MS_NO_BLOCK SIZE_MAX

/* Start from `{0}`. */
typedef struct ms_block_set {
    const ms_blocks *blocks;
    size_t count;
    ms_range span;
    uint64_t *filter; /* a bit for each hashed stretch that has a member */
    MS_ARRAY(struct ms_block_zone) zones;
    const struct ms_block_zone *last_zone;
} ms_block_set;

enum {
    MS_FILTER_SHIFT = 8,
    MS_FILTER_BITS = 1 << 19,
};

/* The members are the blocks, of more than no bytes, whose item in `marks` is 0. */
ms_error *ms_block_set_fill(ms_block_set *set, const ms_blocks *blocks, const uint8_t *marks);
void ms_block_set_free(ms_block_set *set);

/* A quick test that most words fail. */
static inline bool ms_block_set_may_have(const ms_block_set *set, uint64_t address)
{
    uint64_t bit = (address >> MS_FILTER_SHIFT) % MS_FILTER_BITS;
    return ms_range_has(set->span, address) && set->filter[bit / 64] >> bit % 64 & 1;
}

/*
 * The index of the member that has the address, or MS_NO_BLOCK. It may give a block that is no
 * member, and may count a block's size as rounded up to 8 bytes.
 */
size_t ms_block_set_find(ms_block_set *set, uint64_t address);
