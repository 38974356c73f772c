/*
 * The stages of reading mimalloc's heap, and what they share. A segment is aligned to 32 MiB and
 * cut into slices of 64 KiB. The first slice has a record for each of them. A run of slices is
 * unused, or a "page" of blocks of one size, whose free ones are linked through their first word.
 *
 * The layout is that of version 2.0.9 with 64-bit pointers, and not a secure or a debug build.
 */
#pragma once

#include "core/alloc/allocator.h"
#include "core/alloc/library.h"

enum {
    MS_MI_SEGMENT_SIZE = 32 << 20,
    MS_MI_HEAP_SIZE = 3064,
    MS_MI_HEAP_COOKIE = 2864,
};

/* For ms_block.list. */
typedef enum {
    MS_MI_NO_LIST,
    MS_MI_READY,      /* the list that malloc takes from */
    MS_MI_LOCAL,      /* freed by the page's own thread */
    MS_MI_REMOTE,     /* freed by another */
    MS_MI_DELAYED,    /* likewise, in a page that was full; this list is its heap's */
    MS_MI_PAGE_END,   /* not yet cut into blocks */
    MS_MI_UNUSED_RUN, /* of slices */
} ms_mi_list;

static inline bool ms_mi_has_link(const ms_block *block)
{
    return block->list >= MS_MI_READY && block->list <= MS_MI_DELAYED;
}

typedef struct ms_mi_page {
    ms_range range;
    uint64_t record;   /* 0 for what is no page: a header, a thread's data, or an unused run */
    uint64_t first;    /* block */
    uint64_t size;     /* of a block */
    uint32_t capacity; /* the number of blocks so far */
    bool is_internal;  /* without a record: which of those it is */
    size_t index;      /* of its first block in the table */
} ms_mi_page;

typedef struct ms_mimalloc {
    ms_blocks *blocks;
    const ms_blocks *earlier; /* may be null */
    const ms_memory *memory;
    const ms_loaded_module *loaded;
    ms_work *work;
    MS_ARRAY(ms_mi_page) pages;
    ms_ranges segments;
    ms_ranges threads; /* the first byte of each thread's own data */
} ms_mimalloc;

static inline bool ms_mi_is_library(const ms_module *module)
{
    return ms_starts_with(module->soname, "libmimalloc");
}

/* variables.c */
bool ms_mi_lives_in(const ms_snapshot *snapshot, const ms_module *module);
bool ms_mi_owns_symbol(const ms_snapshot *snapshot, const ms_module *module,
                       const ms_symbol *symbol);
/* Sets `loaded`, which stays null without mimalloc, and fills in `state` and `is_busy`. */
ms_error *ms_mi_find_state(ms_mimalloc *mi);
/* Whether this is the secret with which the main heap marks every segment. */
bool ms_mi_is_cookie(const ms_mimalloc *mi, uint64_t cookie);
/* Once the segments are known, adds the threads' data, and segments that are cached and cleared. */
ms_error *ms_mi_add_outliers(ms_mimalloc *mi);
/* Whether the program can free a block only by way of free or realloc. */
bool ms_mi_frees_are_seen(const ms_snapshot *snapshot);

/* segments.c: fills in `segments`, `pages` and `unknown`. Finds nothing in another version. */
ms_error *ms_mi_find_pages(ms_mimalloc *mi);
/* Appends the blocks, as if all were in use. */
ms_error *ms_mi_add_blocks(ms_mimalloc *mi);

/* lists.c: marks the free blocks, and those that hold a heap. Sets `complete`. */
ms_error *ms_mi_mark_lists(ms_mimalloc *mi);
/* The heap that owns a page; 0 if its thread has exited. */
uint64_t ms_mi_heap_of(const ms_mimalloc *mi, const ms_mi_page *page);
