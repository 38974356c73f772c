/*
 * Which blocks the program can still reach, as a conservative collector would decide it. Any
 * aligned word that holds an address in a block keeps it. Roots are the registers, live stacks,
 * thread-locals, globals, and all memory whose use is unknown. Free blocks, dead stack and an
 * allocator's own bookkeeping keep nothing.
 *
 * Most allocators round a block up, and those bytes keep what an earlier block left there. A word
 * is "doubtful" if it may lie in that rounding and there is a second sign that it is a leftover.
 * What only such words lead to is told apart, but is never called unreachable.
 */
#pragma once

#include "core/heap/block_set.h"
#include "core/heap/graph.h"

typedef enum {
    MS_REACH_UNSEEN, /* after the scan: unreachable, and not yet traced */
    MS_REACH_GIVEN,  /* the caller knew it to be reachable; also any block that is not in use */
    MS_REACH_QUEUED, /* only during a scan */
    MS_REACH_HELD,
    MS_REACH_DOUBTED,   /* held, but every way to it has a doubtful word */
    MS_REACH_LOST,      /* unreachable, and the first of its group */
    MS_REACH_LOST_HELD, /* unreachable, and held by another such block */
} ms_reach_state;

typedef MS_ARRAY(struct ms_waiting_word) ms_waiting_words;

/* Start from `{0}`. The arrays have an item for each block. */
typedef struct ms_reach {
    const ms_blocks *blocks;
    ms_address_map *address_map;
    ms_work *work;
    uint8_t *states;
    /* For a block that is held, the word that was first found to hold it; 0 for a register. Going
     * from holder to holder always comes to an end. */
    uint64_t *holders;

    /* The caller may set these three before the scan. A word that pointed at a new block before
     * that was allocated may be a leftover, so it is the holder only if no other word is. */
    const ms_blocks *earlier;
    uint8_t *is_new;       /* by block; freed with the rest */
    const ms_graph *graph; /* says where the objects in blocks end */

    ms_waiting_words older, doubtful;
    const ms_block *scanned; /* null while roots are */
    bool is_doubting;        /* only doubtful words are left to start from */
    bool is_scanned;

    ms_block_set sought; /* those that were unseen when the scan began */
    size_t unseen;
    MS_ARRAY(size_t) queue;
    /* By block, once it is needed: whether another that was unseen by then points at its start. */
    uint8_t *has_start_held;
    bool is_noting_starts;
    size_t leader; /* whose group is being traced; MS_NO_BLOCK during the scan */
} ms_reach;

/* Every block in use starts as unseen. The caller may then set some to MS_REACH_GIVEN. */
ms_error *ms_reach_begin(ms_reach *reach, const ms_blocks *blocks, ms_address_map *address_map,
                         ms_work *work);
ms_error *ms_reach_scan(ms_reach *reach);
/* After the scan: makes an unseen block the first of a group, with all lost blocks that it holds.
 */
ms_error *ms_reach_trace_lost(ms_reach *reach, size_t block);
/* The same for all that are left. In a cycle, the first is one whose start no other points at. */
ms_error *ms_reach_trace_rest(ms_reach *reach);
void ms_reach_free(ms_reach *reach);

static inline bool ms_reach_is_lost(const ms_reach *reach, size_t block)
{
    return reach->states[block] == MS_REACH_UNSEEN || reach->states[block] >= MS_REACH_LOST;
}

/* Appends what the snapshot lacks for a scan to prove anything, or nothing: "registers". */
ms_error *ms_reach_find_lack(const ms_snapshot *snapshot, ms_text *out);
