/* What the files that pair two processes share. */
#pragma once

#include "core/alloc/allocator.h"
#include "core/diff/pair/pair.h"

/* `range` in one process is `partner` onwards in the other. */
typedef struct ms_pair {
    ms_range range;
    uint64_t partner;
    bool is_compared; /* if not, it only tells where pointers lead */
    bool is_by_place; /* only its order or its offset speaks for it */
} ms_pair;
typedef MS_ARRAY(ms_pair) ms_pairs;

/* Where pairs overlap, the earlier rank wins. */
typedef enum {
    MS_PAIR_SELECTED,
    MS_PAIR_THREAD, /* locals, thread-locals and arguments, wherever they lie */
    MS_PAIR_PATH,   /* objects on the heap, whatever their blocks are paired with */
    MS_PAIR_OBJECT,
    MS_PAIR_ADDRESS,
    MS_PAIR_AREA, /* whole stacks, heaps and mappings, for pointers to nothing in particular */
    MS_PAIR_RANKS,
} ms_pair_rank;

typedef struct ms_pair_view {
    ms_space space;
    const ms_pairs *by_new;
    const ms_memory *old;
} ms_pair_view;

/* The calls that two threads have in common, from the outermost inwards. */
typedef struct ms_common_frames {
    const ms_frame *old_end, *new_end; /* just past the outermost */
    size_t count;
} ms_common_frames;

struct ms_pairing {
    ms_diff *diff;
    ms_diff_space *space;
    const ms_ranges *wanted;       /* only while pairing */
    ms_ranges wanted_in_old;       /* the regions that the diff is narrowed to */
    ms_pairs found[MS_PAIR_RANKS]; /* by the new side's addresses, in the order found */
    ms_pairs by_new, by_old;       /* sorted and disjoint */
    ms_common_frames *frames;      /* for each thread of the new side */
    bool has_other_build;
    ms_ranges compared;
    ms_pair_view source;
    ms_memory view;
    /* New addresses outside a narrowed diff whose pointers disagree about their partner. */
    ms_ranges contested;
    ms_ranges relocated, per_process;
};

/* pairs.c */
/* Pairs as many bytes as both ranges have. */
ms_error *ms_pair_add(ms_pairing *pairing, ms_pair_rank rank, ms_range old, ms_range new,
                      bool is_compared);
/* Lists something of one process that the other lacks. `object` may be null. */
ms_error *ms_pair_lone(ms_pairing *pairing, ms_change_kind kind, ms_range range,
                       const ms_object *object, ms_detail detail);
/* The same for a block or a mapping. `blocks` are those of the side that has it. */
ms_error *ms_pair_lone_on_heap(ms_pairing *pairing, ms_change_kind kind, ms_range range,
                               const ms_blocks *blocks, ms_detail detail);

/* flatten.c: makes `by_new` and `by_old` from the pairs that have been found so far. */
ms_error *ms_pair_flatten(ms_pairing *pairing);

/* objects.c: the WHATs and the device buffers. */
ms_error *ms_pair_objects(ms_pairing *pairing);
/* modules.c */
ms_error *ms_pair_modules(ms_pairing *pairing);
/* threads.c */
ms_error *ms_pair_threads(ms_pairing *pairing);
/* heap.c: pairs what paths lead to, then the blocks that other pointers do, and then the rest. */
ms_error *ms_pair_heap(ms_pairing *pairing);
/* targets.c: once all is paired, lists the pointers that are equal only in their bytes. */
ms_error *ms_pair_check_targets(ms_pairing *pairing);
