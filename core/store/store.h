/*
 * Reference-counted pages within a memory budget. Snapshots hold page numbers, so two snapshots
 * that agree on a page share it, and a diff skips it without looking. Past the budget, new pages
 * go to an unlinked temporary file.
 *
 * Adding and reading are safe from several threads. So is retaining, as long as no two threads
 * retain the same page at once. Everything else belongs to the command's own thread.
 */
#pragma once

#include "core/base/error.h"
#include "core/base/scope.h"

#define MS_PAGE_SIZE UINT64_C(4096)

typedef struct ms_store ms_store;
typedef uint32_t ms_page;

enum {
    MS_ZERO_PAGE = 0, /* never stored; retaining and releasing it do nothing */
};

extern const uint8_t ms_zeros[MS_PAGE_SIZE];

typedef struct ms_store_usage {
    uint64_t in_memory, on_disk, limit; /* bytes */
} ms_store_usage;

ms_error *ms_store_create(ms_store **out);
void ms_store_free(ms_store *store);
MS_DEFINE_DROP(ms_store, ms_store_free)

/* Applies to pages added from now on. */
void ms_store_set_limit(ms_store *store, uint64_t bytes);
ms_store_usage ms_store_get_usage(ms_store *store);
/* Refuses, with the sizes, if `bytes` more would fit neither in the budget nor on the disk. */
ms_error *ms_store_check_room(ms_store *store, uint64_t bytes);

/*
 * Copies `count` pages in. The caller holds one reference to each of `out`, even after a failure:
 * what was not added is then MS_ZERO_PAGE.
 */
ms_error *ms_store_add(ms_store *store, const uint8_t *const *pages, size_t count, ms_page *out);
void ms_store_retain(ms_store *store, const ms_page *pages, size_t count);
void ms_store_release(ms_store *store, const ms_page *pages, size_t count);

/* The page's bytes, or null if it was spilled. */
const uint8_t *ms_store_peek(const ms_store *store, ms_page page);
/* Points `out` at the page's bytes: in the store or, if it was spilled, in `spare`. */
ms_error *ms_store_view(ms_store *store, ms_page page, uint8_t spare[MS_PAGE_SIZE],
                        const uint8_t **out);
