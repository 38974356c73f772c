/*
 * A set of array indexes, as a bitmap that stores each distinct block once. So a regular set stays
 * small, however large the array. A set with too many distinct blocks sets `overflowed`, and then
 * keeps only its count and bounds. Start from `{0}`.
 */
#pragma once

#include "core/base/ranges.h"

enum {
    MS_INDEX_BLOCK = 4096, /* indexes */
    MS_INDEX_WORDS = MS_INDEX_BLOCK / 64,
};

/* Neighbouring blocks with the same bits. */
typedef struct ms_index_span {
    ms_range range;
    const uint64_t *bits;
} ms_index_span;

typedef struct ms_index_set {
    uint64_t count;
    ms_range bounds;
    bool overflowed;
    MS_ARRAY(ms_index_span) spans;
    struct ms_index_block *blocks;
} ms_index_set;

/* Adds the block at `start`, which has `count` bits set. Each comes once, roughly in order. */
ms_error *ms_index_set_add(ms_index_set *set, uint64_t start, const uint64_t bits[MS_INDEX_WORDS],
                           uint64_t count);
void ms_index_set_free(ms_index_set *set);

/* The first index of `range` that is a `member`, or that is not; else the end of `range`. */
uint64_t ms_index_set_find(const ms_index_set *set, ms_range range, bool member);
/* For how many indexes, up to `length`, the set looks the same from `a` on as from `b` on. */
uint64_t ms_index_set_match(const ms_index_set *set, uint64_t a, uint64_t b, uint64_t length);
