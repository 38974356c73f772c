/*
 * Finds bytes or words in a snapshot's memory. One pass, on several threads, counts the hits in
 * each window. Their addresses are found again on demand, so a value that is everywhere costs no
 * memory.
 */
#pragma once

#include "core/base/work.h"
#include "core/snapshot/memory.h"
#include "core/types/types.h"

enum {
    MS_NEEDLE_LIMIT = 4,
    MS_NEEDLE_SIZE_LIMIT = 4096,
};

typedef struct ms_needle {
    size_t size;
    /* Either these bytes, at any address. They are borrowed. */
    const uint8_t *bytes;
    /* Or an unsigned word from `low` to `high`, at a multiple of its size: 1, 2, 4 or 8. */
    uint64_t low, high;
} ms_needle;

typedef struct ms_needles {
    ms_needle items[MS_NEEDLE_LIMIT];
    size_t count;
    ms_type_kind
        kind; /* what they stand for: MS_TYPE_INT, MS_TYPE_FLOAT, or MS_TYPE_ARRAY for text */
} ms_needles;

typedef struct ms_scan_hit {
    uint64_t address;
    unsigned needle;
} ms_scan_hit;

typedef struct ms_scan_window {
    ms_range range; /* in which hits may start */
    uint64_t end;   /* of the bytes that they may go on into */
    uint64_t count;
} ms_scan_window;

/* Start from `{0}`. The memory must outlive it. */
typedef struct ms_hits {
    const ms_memory *memory;
    ms_needles needles;
    uint64_t total;
    uint64_t searched;    /* bytes */
    ms_ranges unreadable; /* held by the memory, but not to be had */
    ms_ranges untouched;  /* vast stretches of zeros, which a needle of zeros is not sought in */

    MS_ARRAY(ms_scan_window) windows; /* those that have a hit */
    /* The hits of one of those, each as its offset times MS_NEEDLE_LIMIT, plus its needle. */
    const ms_scan_window *loaded;
    MS_ARRAY(uint32_t) codes;
    uint8_t *buffer;
} ms_hits;

ms_error *ms_hits_find(ms_hits *hits, const ms_memory *memory, const ms_needles *needles,
                       ms_work *work);
void ms_hits_free(ms_hits *hits);

/* The first hit at `from` or above. Where several needles fit, it is the first one's. */
ms_error *ms_hits_next(ms_hits *hits, uint64_t from, ms_scan_hit *out, bool *found);
/* How many start in `range`. */
ms_error *ms_hits_count(ms_hits *hits, ms_range range, uint64_t *out);

/* Whether a register that holds `value` holds the needle. */
bool ms_needle_is_in_word(const ms_needle *needle, ms_platform platform, uint64_t value);
