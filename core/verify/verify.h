/*
 * Checks the heap of one snapshot: what its allocators keep for themselves, and what the graph
 * proves about the objects in it. The result also says what was left unchecked, since a heap that
 * could not be read in full is not known to be sound.
 */
#pragma once

#include "core/alloc/allocator.h"
#include "core/verify/wording.h"

typedef enum {
    MS_FINDING_HEADER,
    MS_FINDING_FREE_BLOCK, /* a word that the allocator keeps in one */
    MS_FINDING_DOUBLE_FREE,
    MS_FINDING_BAD_FREE,
    MS_FINDING_OVERLAP,
    MS_FINDING_DANGLING, /* a pointer that a description vouches for leads into a free block */
    MS_FINDING_PAST_END, /* ... or what it describes does not fit in its block */
    MS_FINDING_NONSENSE, /* ... or makes no sense in another way */
    MS_FINDING_KIND_COUNT,
} ms_finding_kind;

/* As in JSON. Where a diff has a warning for the same thing, it is that warning's code. */
const char *ms_finding_name(ms_finding_kind kind);

typedef struct ms_finding {
    ms_range range; /* the bytes that are wrong */
    ms_finding_kind kind;
    bool is_certain;           /* otherwise a healthy program can look like this */
    uint64_t block, neighbour; /* the start of each, or 0. The neighbour comes before it. */
    bool is_doubt;             /* if it is not certain: the heap is still not called sound */
    /* The rest is there only for the first few of each kind. */
    const char *text;                    /* with "; " between its clauses */
    const char *owner, *neighbour_owner; /* the path of a pointer to each, or null */
    ms_advice advice;
} ms_finding;

typedef struct ms_checked_allocator {
    const ms_allocator *allocator;
    uint64_t used, free; /* blocks */
    uint64_t size;       /* of its segments */
    bool has_touching_blocks;
} ms_checked_allocator;

typedef struct ms_unchecked {
    const char *text;
    bool is_doubt; /* so the heap is not called sound; otherwise it is a limit of any check */
} ms_unchecked;

/* What to do about a thread that ends inside an allocator, where no damage explains that. */
typedef struct ms_crash {
    const char *text; /* null if there is no such thread */
    uint64_t block;   /* that it seems to have been freeing again; or 0 */
    const char *owner;
    ms_advice advice;
} ms_crash;

/* Start from `{0}`. It owns its strings. */
typedef struct ms_verification {
    MS_ARRAY(ms_finding) findings; /* those that are certain first */
    MS_ARRAY(ms_checked_allocator) allocators;
    MS_ARRAY(ms_unchecked) unchecked;
    ms_crash crash;
    bool has_descriptions; /* whose claims were checked */
    ms_arena arena;
} ms_verification;

void ms_verification_free(ms_verification *result);

/* `named` is how many findings of each kind get their text. */
ms_error *ms_verify(const ms_snapshot *snapshot, size_t named, ms_work *work, ms_verification *out);
/* The same for one whose blocks and graph are at hand. `before` is as in ms_adviser. */
ms_error *ms_verify_heap(const ms_blocks *blocks, ms_graph *graph, const ms_snapshot *before,
                         size_t named, ms_work *work, ms_verification *out);

typedef enum {
    MS_HEAP_SOUND,
    MS_HEAP_DAMAGED,
    MS_HEAP_UNSURE,
} ms_heap_verdict;

ms_heap_verdict ms_verification_verdict(const ms_verification *result);
/* The first reason not to call it sound, or null. */
const char *ms_verification_doubt(const ms_verification *result);
