/*
 * "What leaks?": the blocks that a diff's new side has more than its old one, by type and owner
 * (core/heap/owners.h), and how many of them nothing points to (core/heap/reach.h).
 */
#pragma once

#include "core/diff/diff.h"

typedef struct ms_block_count {
    int64_t blocks, bytes;
} ms_block_count;

/* It wraps, since a damaged heap may claim any sizes. */
static inline void ms_block_count_add(ms_block_count *sum, ms_block_count more)
{
    sum->blocks += more.blocks;
    sum->bytes = (int64_t)((uint64_t)sum->bytes + (uint64_t)more.bytes);
}

/* Blocks that are in some state now, and were not before. */
typedef struct ms_loss {
    ms_block_count all;
    ms_block_count dropped; /* those that the old side had too, under this owner */
    ms_range example;       /* or empty */
} ms_loss;

typedef struct ms_growth_row {
    const char *type;  /* "struct node", "char[]", or else "48-byte block" */
    const char *owner; /* null if nothing says whose they are */
    ms_block_count net;
    ms_loss unreachable, doubted; /* the latter are held only by what look like leftovers */
    bool has_type, is_guess, is_owner_guess;
    ms_range added, removed; /* a block that came and is reachable, and one that went; or empty */
} ms_growth_row;

/* Start from `{0}`. It owns its strings. */
typedef struct ms_growth {
    MS_ARRAY(ms_growth_row) rows; /* by net bytes, the largest first */
    ms_block_count net, unreachable, doubted;
    /* What the new side lacks to prove a block unreachable: "the registers". None is counted then.
     * Null if it lacks nothing. */
    const char *lack;
    bool
        is_in_allocator; /* a thread may be stopped there, with a block that it has yet to return */
    ms_arena arena;
} ms_growth;

ms_error *ms_growth_find(ms_growth *growth, ms_diff *diff);
/*
 * Only groups the blocks that were allocated, or those that were freed, without a scan. It leaves
 * out what belongs to a container, whose own row tells of that.
 */
ms_error *ms_growth_group_blocks(ms_growth *growth, ms_diff *diff, ms_change_kind kind);
void ms_growth_free(ms_growth *growth);
