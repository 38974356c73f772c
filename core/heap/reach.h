/*
 * Which blocks the program can still reach, as a conservative collector would decide it. Any
 * aligned word that holds an address in a block keeps it. Roots are the registers, live stacks,
 * thread-locals, globals, and all memory whose use is unknown. Free blocks, dead stack and an
 * allocator's own bookkeeping keep nothing.
 */
#pragma once

#include "core/heap/block_set.h"

typedef enum {
    MS_REACH_UNSEEN, /* after the scan: unreachable, and not yet traced */
    MS_REACH_GIVEN,  /* the caller knew it to be reachable; also any block that is not in use */
    MS_REACH_QUEUED, /* only during a scan */
    MS_REACH_HELD,
    MS_REACH_LOST,      /* unreachable, and the first of its group */
    MS_REACH_LOST_HELD, /* unreachable, and held by another such block */
} ms_reach_state;

/* Start from `{0}`. The arrays have an item for each block. */
typedef struct ms_reach {
    const ms_blocks *blocks;
    ms_address_map *address_map;
    ms_work *work;
    uint8_t *states;
    /* For the two held states, the word that was first found to hold it; 0 for a register. Going
     * from holder to holder always comes to an end. */
    uint64_t *holders;

    /* The caller may set these two before the scan. A word that pointed at a new block before that
     * was allocated is likely a leftover, so it is the holder only if no other word is. */
    const ms_memory *earlier;
    uint8_t *is_new; /* by block; freed with the rest */
    MS_ARRAY(struct ms_leftover) leftovers;

    ms_block_set sought; /* those that were unseen when the scan began */
    size_t unseen;
    MS_ARRAY(size_t) queue;
    size_t leader; /* whose group is being traced; MS_NO_BLOCK during the scan */
} ms_reach;

/* Every block in use starts as unseen. The caller may then set some to MS_REACH_GIVEN. */
ms_error *ms_reach_begin(ms_reach *reach, const ms_blocks *blocks, ms_address_map *address_map,
                         ms_work *work);
ms_error *ms_reach_scan(ms_reach *reach);
/* After the scan: makes an unseen block the first of a group, with all lost blocks that it holds.
 */
ms_error *ms_reach_trace_lost(ms_reach *reach, size_t block);
void ms_reach_free(ms_reach *reach);

static inline bool ms_reach_is_lost(const ms_reach *reach, size_t block)
{
    return reach->states[block] == MS_REACH_UNSEEN || reach->states[block] >= MS_REACH_LOST;
}

/* Appends what the snapshot lacks for a scan to prove anything, or nothing: "registers". */
ms_error *ms_reach_find_lack(const ms_snapshot *snapshot, ms_text *out);
