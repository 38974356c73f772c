/*
 * What blocks held as a running program freed them. If every free of an interval is here, a block
 * that is still free at its end, and holds something else, was written after it was freed.
 */
#pragma once

#include "core/alloc/blocks.h"

enum {
    MS_FREES_LIMIT = 16, /* each one costs a stop of the program */
};

typedef struct ms_freed_block {
    ms_range range; /* empty if no allocator can tell its size from the pointer alone */
    uint8_t allocator;
    uint8_t *bytes; /* owned; null once they prove nothing */
    size_t held;    /* of those, which may be fewer or more than the block has */
} ms_freed_block;

/* Start from `{0}`. */
typedef struct ms_frees {
    ms_freed_block items[MS_FREES_LIMIT]; /* oldest first */
    size_t count;
    bool has_missed_one; /* so any of them may have been used again, and none proves anything */
} ms_frees;

/* For a program that is entering free or realloc with `pointer`, which may be 0. */
void ms_frees_note(ms_frees *frees, ms_space *live, uint64_t pointer);
/* For one that is entering a function that may take free blocks and give them back by itself. */
void ms_frees_forget_bytes(ms_frees *frees);
void ms_frees_free(ms_frees *frees);
/* Whether the process may have an allocator that frees blocks without a call of free or realloc. */
bool ms_frees_may_go_unseen(const ms_snapshot *snapshot);

/*
 * Adds to `judged` the bytes of free blocks that only the program can have changed since they were
 * freed, and to `written` the words among those that did change.
 */
ms_error *ms_frees_judge(const ms_frees *noted, const ms_blocks *old, const ms_blocks *blocks,
                         ms_ranges *judged, ms_ranges *written);
