#include "core/delta/mask.h"

#include "core/base/platform.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#define INLINE static inline __attribute__((always_inline))

/* The mask of 64 bytes. */
typedef uint64_t word_maker(const uint8_t *old, const uint8_t *new);

/* Inlined into each kernel, so that it gets that kernel's instructions. */
INLINE ms_mask_counts compare(word_maker *make, const uint8_t *old, const uint8_t *new, size_t size,
                              uint64_t *mask)
{
    size_t whole = size / 64, rest = size % 64;
    uint64_t any = 0;
    for (size_t i = 0; i < whole; i++)
        any |= mask[i] = make(old + i * 64, new + i * 64);
    if (rest) {
        uint8_t old_tail[64] = {0}, new_tail[64] = {0};
        memcpy(old_tail, old + whole * 64, rest);
        memcpy(new_tail, new + whole * 64, rest);
        any |= mask[whole] = make(old_tail, new_tail);
    }

    ms_mask_counts counts = {0};
    uint64_t carry = 0;
    for (size_t i = 0, words = any ? ms_mask_words(size) : 0; i < words; i++) {
        counts.set += (uint32_t)__builtin_popcountll(mask[i]);
        counts.runs += (uint32_t)__builtin_popcountll(mask[i] & ~(mask[i] << 1 | carry));
        carry = mask[i] >> 63;
    }
    return counts;
}

/*
 * Makes the mask with no intrinsics. The compiler can vectorise the test for no change, and a
 * multiplication does the work of a movemask.
 */
INLINE uint64_t portable_word(const uint8_t *old, const uint8_t *new)
{
    const uint64_t low_bits = UINT64_C(0x7f7f7f7f7f7f7f7f), gather = UINT64_C(0x0102040810204080);
    uint64_t a[8], b[8], any = 0, word = 0;
    memcpy(a, old, 64);
    memcpy(b, new, 64);
    for (int i = 0; i < 8; i++)
        any |= a[i] ^ b[i];
    for (int i = 0; any && i < 8; i++) {
        uint64_t x = MS_HOST_BIG_ENDIAN ? __builtin_bswap64(a[i] ^ b[i]) : a[i] ^ b[i];
        uint64_t nonzero = (((x & low_bits) + low_bits) | x) & ~low_bits;
        word |= ((nonzero >> 7) * gather) >> 56 << (i * 8);
    }
    return word;
}

#ifdef __x86_64__
INLINE uint64_t sse2_word(const uint8_t *old, const uint8_t *new)
{
    uint64_t same = 0;
#pragma GCC unroll 4
    for (int i = 0; i < 64; i += 16) {
        __m128i a = _mm_loadu_si128((const void *)(old + i));
        __m128i b = _mm_loadu_si128((const void *)(new + i));
        same |= (uint64_t)(uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8(a, b)) << i;
    }
    return ~same;
}

MS_FOR_AVX2 INLINE uint64_t avx2_word(const uint8_t *old, const uint8_t *new)
{
    uint64_t same = 0;
#pragma GCC unroll 2
    for (int i = 0; i < 64; i += 32) {
        __m256i a = _mm256_loadu_si256((const void *)(old + i));
        __m256i b = _mm256_loadu_si256((const void *)(new + i));
        same |= (uint64_t)(uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(a, b)) << i;
    }
    return ~same;
}

MS_FOR_AVX512 INLINE uint64_t avx512_word(const uint8_t *old, const uint8_t *new)
{
    return _mm512_cmpneq_epi8_mask(_mm512_loadu_si512(old), _mm512_loadu_si512(new));
}

MS_FOR_AVX2 static ms_mask_counts compare_avx2(const uint8_t *old, const uint8_t *new, size_t size,
                                               uint64_t *mask)
{
    return compare(avx2_word, old, new, size, mask);
}

MS_FOR_AVX512 static ms_mask_counts compare_avx512(const uint8_t *old, const uint8_t *new,
                                                   size_t size, uint64_t *mask)
{
    return compare(avx512_word, old, new, size, mask);
}
#endif

ms_vector_level ms_best_vector_level(void)
{
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("popcnt"))
        return MS_VECTOR_SSE2;
    if (!__builtin_cpu_supports("avx512bw") || !__builtin_cpu_supports("avx512dq") ||
        !__builtin_cpu_supports("avx512vl"))
        return MS_VECTOR_AVX2;
    return MS_VECTOR_AVX512;
#else
    return MS_VECTOR_PORTABLE;
#endif
}

ms_mask_counts ms_mask_compare_at(ms_vector_level level, const uint8_t *old, const uint8_t *new,
                                  size_t size, uint64_t *mask)
{
    switch (level) {
#ifdef __x86_64__
    case MS_VECTOR_AVX512:
        return compare_avx512(old, new, size, mask);
    case MS_VECTOR_AVX2:
        return compare_avx2(old, new, size, mask);
    case MS_VECTOR_SSE2:
        return compare(sse2_word, old, new, size, mask);
#endif
    default:
        return compare(portable_word, old, new, size, mask);
    }
}

ms_mask_counts ms_mask_compare(const uint8_t *old, const uint8_t *new, size_t size, uint64_t *mask)
{
    return ms_mask_compare_at(ms_best_vector_level(), old, new, size, mask);
}

size_t ms_mask_count(const uint64_t *mask, size_t from, size_t end)
{
    size_t count = 0;
    for (; from < end; from = (from | 63) + 1) {
        uint64_t word = mask[from / 64] >> (from % 64);
        if (end - from < 64)
            word &= (UINT64_C(1) << (end - from)) - 1;
        count += (size_t)__builtin_popcountll(word);
    }
    return count;
}
