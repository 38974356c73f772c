/*
 * What a snapshot holds of one address space: sorted extents. Zero, unreadable and not captured
 * are three different states, and the last is simply the absence of an extent.
 */
#pragma once

#include "core/base/text.h"
#include "core/store/store.h"
#include "core/target/space.h"

struct ms_type;

/* The most that is read or compared in one piece: it stays in the processor's cache. */
#define MS_WINDOW_SIZE (64 * MS_PAGE_SIZE)

typedef enum {
    MS_EXTENT_STORED,
    MS_EXTENT_ZERO,
    MS_EXTENT_UNREADABLE,
    MS_EXTENT_DEFERRED, /* still in the memory's `source`, and read from there when needed */
} ms_extent_state;

typedef struct ms_extent {
    ms_range range;
    ms_extent_state state;
    /* If stored: one for each aligned page that it touches. Its other bytes are zero, or those of
     * other extents. */
    ms_page *pages;
} ms_extent;

typedef struct ms_memory {
    const char *name; /* "host", "cuda:0" */
    ms_platform platform;
    ms_store *store;
    ms_space *source; /* retained; null unless an extent is deferred */
    MS_ARRAY(ms_extent) extents;
    const struct ms_snapshot *layout; /* as in ms_space */
    /* The read cache. Small reads update it even through a const pointer. */
    struct ms_page_cache *cache; /* of pages that are not in the store's memory */
    ms_range recent;             /* the part of a page that was last peeked at */
    const uint8_t *recent_page;
    size_t recent_extent; /* an index that is tried first */
} ms_memory;

static inline size_t ms_pages_touched(ms_range range)
{
    return (size_t)((range.end - 1) / MS_PAGE_SIZE - range.start / MS_PAGE_SIZE + 1);
}

/* Where the page that holds `address` stands in a stored extent. */
static inline ms_page *ms_extent_page(const ms_extent *extent, uint64_t address)
{
    return extent->pages + (address / MS_PAGE_SIZE - extent->range.start / MS_PAGE_SIZE);
}

/* Appends an extent above all earlier ones. Takes over `pages` and their references, always. */
ms_error *ms_memory_append(ms_memory *memory, ms_extent extent);
void ms_memory_free(ms_memory *memory);

/* Adds the ranges that are in any of `states`, a mask of `1 << state`. */
ms_error *ms_memory_ranges(const ms_memory *memory, unsigned states, ms_ranges *out);
#define MS_ANY_STATE 0xfU
#define MS_READABLE_STATES (MS_ANY_STATE & ~(1U << MS_EXTENT_UNREADABLE))

/*
 * Small reads, from the command's own thread. ms_memory_peek points at the bytes from `address`
 * to at most the end of its page and says how many they are; it returns null if they are not
 * there. The pointer holds until the next small read of this memory. They also find the literals of
 * the host's modules: see ms_module_literals.
 */
const uint8_t *ms_memory_peek(const ms_memory *memory, uint64_t address, size_t *size);
bool ms_memory_read(const ms_memory *memory, uint64_t address, void *bytes, size_t size);
bool ms_memory_read_unsigned(const ms_memory *memory, uint64_t address, size_t size, uint64_t *out);
bool ms_memory_read_pointer(const ms_memory *memory, uint64_t address, uint64_t *out);

/*
 * A bulk read of any size; fails if a byte is missing. Safe from several threads at once if
 * ms_memory_is_concurrent.
 */
ms_error *ms_memory_copy(const ms_memory *memory, ms_range range, uint8_t *bytes);
bool ms_memory_is_concurrent(const ms_memory *memory);

/* A space that makes small reads of `memory`, which must outlive it. */
typedef struct ms_memory_space {
    ms_space space;
    const ms_memory *memory;
} ms_memory_space;
ms_memory_space ms_memory_as_space(const ms_memory *memory);
/* Adds the bytes before the first NUL in `range`, but at most `limit` of them. */
void ms_memory_read_text(ms_text *out, const ms_memory *memory, ms_range range, uint64_t limit);
/* A value of a type that is text, less any blanks that its language pads it with. */
ms_range ms_memory_unpadded(const ms_memory *memory, const struct ms_type *type, ms_range range);
