/*
 * Masks: one bit for each byte that differs between two buffers, made with the widest vector
 * compares that the processor has. Bit 0 of word 0 stands for the first byte.
 */
#pragma once

#include "core/base/error.h"

/* Each level is usable wherever the next one is. */
typedef enum {
    MS_VECTOR_PORTABLE,
    MS_VECTOR_SSE2,
    MS_VECTOR_AVX2,
    MS_VECTOR_AVX512,
} ms_vector_level;

#ifdef __x86_64__
#define MS_FOR_AVX2 __attribute__((target("avx2,popcnt")))
#define MS_FOR_AVX512 __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,popcnt")))
#endif

ms_vector_level ms_best_vector_level(void);

/* Prefetching one stored page while an earlier one is compared halves the total time. */
static inline void ms_prefetch(const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i += 64)
        __builtin_prefetch(bytes + i, 0, 2);
}

typedef struct ms_mask_counts {
    uint32_t set;  /* bits */
    uint32_t runs; /* of set bits */
} ms_mask_counts;

static inline size_t ms_mask_words(size_t bits)
{
    return (bits + 63) / 64;
}

static inline bool ms_mask_has(const uint64_t *mask, size_t bit)
{
    return mask[bit / 64] >> (bit % 64) & 1;
}

/* Fills ms_mask_words(size) words. The bits past `size` are clear. */
ms_mask_counts ms_mask_compare(const uint8_t *old, const uint8_t *new, size_t size, uint64_t *mask);
ms_mask_counts ms_mask_compare_at(ms_vector_level level, const uint8_t *old, const uint8_t *new,
                                  size_t size, uint64_t *mask);

/* The first bit in `from` to `end`, end excluded, that equals `value`; or `end`. */
static inline size_t ms_mask_find(const uint64_t *mask, size_t from, size_t end, bool value)
{
    for (; from < end; from = (from | 63) + 1) {
        uint64_t word = (value ? mask[from / 64] : ~mask[from / 64]) >> (from % 64);
        if (word) {
            from += (size_t)__builtin_ctzll(word);
            break;
        }
    }
    return from < end ? from : end;
}

size_t ms_mask_count(const uint64_t *mask, size_t from, size_t end);
