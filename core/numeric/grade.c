/*
 * The loops here have no branches, so the compiler vectorises them, once for each vector level.
 * They must round as tolerance.c does: no fused multiply-add.
 */
#ifdef __clang__
#pragma STDC FP_CONTRACT OFF
#else
#pragma GCC optimize("tree-vectorize", "vect-cost-model=dynamic", "fp-contract=off")
#endif

#include "core/numeric/grade.h"

#include <math.h>

#define INLINE static inline __attribute__((always_inline))

/* Elements in the host's byte order. */
typedef struct {
    const uint8_t *old, *new;
    size_t count;
    uint8_t *grades;
} batch;

#define LOAD(type, bytes, index)                                                                   \
    ({                                                                                             \
        type loaded;                                                                               \
        memcpy(&loaded, (bytes) + (index) * sizeof(type), sizeof(type));                           \
        loaded;                                                                                    \
    })
#define PUN(type, value) LOAD(type, (const uint8_t *)&(__typeof__(value)){value}, 0)
#define GAP(a, b) (((a) > (b) ? (a) : (b)) - ((a) > (b) ? (b) : (a)))

/* Flipping the sign bit puts signed integers in unsigned order. */
#define DEFINE_INTEGERS(name, word)                                                                \
    INLINE ms_graded name(batch b, bool is_signed)                                                 \
    {                                                                                              \
        word flip = (word)((word)is_signed << (sizeof(word) * 8 - 1)), max = 0;                    \
        for (size_t i = 0; i < b.count; i++) {                                                     \
            word from = LOAD(word, b.old, i) ^ flip, to = LOAD(word, b.new, i) ^ flip;             \
            word gap = GAP(from, to);                                                              \
            max = gap > max ? gap : max;                                                           \
            b.grades[i] = gap ? MS_GRADE_LISTED : 0;                                               \
        }                                                                                          \
        return max ? (ms_graded){MS_GRADE_LISTED, .max_abs = max} : (ms_graded){.max_abs = -1};    \
    }

DEFINE_INTEGERS(grade_8_bits, uint8_t)
DEFINE_INTEGERS(grade_16_bits, uint16_t)
DEFINE_INTEGERS(grade_32_bits, uint32_t)
DEFINE_INTEGERS(grade_64_bits, uint64_t)

/* Returns the half times 2^-112, which is exact for subnormals too. Callers scale it back. */
INLINE float half_value(uint32_t bits)
{
    return PUN(float, (uint32_t)(int16_t)bits << 13 & 0x8fffffff);
}

INLINE float bfloat16_value(uint32_t bits)
{
    return PUN(float, bits << 16);
}

INLINE float single_value(uint32_t bits)
{
    return PUN(float, bits);
}

INLINE double double_value(uint64_t bits)
{
    return PUN(double, bits);
}

INLINE uint16_t nonzero_bytes_16(uint16_t x)
{
    return (uint16_t)(((x & 0xff) != 0) + (x > 0xff));
}

INLINE uint32_t nonzero_bytes_32(uint32_t x)
{
    x = ((((x & 0x7f7f7f7f) + 0x7f7f7f7f) | x) & 0x80808080) >> 7;
    x += x >> 16;
    return (x + (x >> 8)) & 7;
}

INLINE uint64_t nonzero_bytes_64(uint64_t x)
{
    const uint64_t low_bits = UINT64_C(0x7f7f7f7f7f7f7f7f);
    x = ((((x & low_bits) + low_bits) | x) & ~low_bits) >> 7;
    x += x >> 32;
    x += x >> 16;
    return (x + (x >> 8)) & 15;
}

/*
 * Works in lanes of `width` bits, where true is all ones. Positive floats sort like their bit
 * patterns, so `max` is kept as an integer of type `key`; -1 means none.
 */
#define TRUTH(condition) ((word)(0 - (word)(condition)))
#define DEFINE_FLOATS(name, width, infinity, value, scale, key)                                    \
    INLINE ms_graded name(batch b, bool tolerant, ms_tolerance tolerance)                          \
    {                                                                                              \
        typedef uint##width##_t word;                                                              \
        const word sign = (word)1 << ((width)-1);                                                  \
        const word ulps = (word)ms_min(tolerance.ulps, (word)-1);                                  \
        word seen = 0, bytes = 0, one_ulp = 0;                                                     \
        const key no_sign = (key)(UINT64_MAX >> (65 - sizeof(key) * 8));                           \
        key max = -1;                                                                              \
        for (size_t i = 0; i < b.count; i++) {                                                     \
            word from = LOAD(word, b.old, i), to = LOAD(word, b.new, i);                           \
            word x = from & ~sign, y = to & ~sign, changed = TRUTH(from != to);                    \
            word was_nan = TRUTH(x > (infinity)), is_nan = TRUTH(y > (infinity));                  \
            word finite = TRUTH((x > y ? x : y) < (infinity)) & changed;                           \
            word crossed = TRUTH((word)(from ^ to) >= sign);                                       \
            word steps = (crossed & (x + y)) | (~crossed & GAP(x, y)), tolerated = 0;              \
            if (tolerant) {                                                                        \
                double before = (scale)*value(from), after = (scale)*value(to);                    \
                word near = TRUTH(fabs(after - before) <=                                          \
                                  tolerance.absolute + tolerance.relative * fabs(before));         \
                tolerated =                                                                        \
                    (finite & (near | TRUTH(steps <= ulps))) | (changed & was_nan & is_nan);       \
                bytes += nonzero_bytes_##width((from ^ to) & tolerated);                           \
            }                                                                                      \
            word grade = (changed & ~tolerated & MS_GRADE_LISTED) |                                \
                         (tolerated & MS_GRADE_TOLERATED) |                                        \
                         (is_nan & ~was_nan & MS_GRADE_NEW_NAN) |                                  \
                         (changed & TRUTH(y == (infinity)) & MS_GRADE_NEW_INF);                    \
            key gap = PUN(key, value(to) - value(from)) & no_sign;                                 \
            gap |= (int##width##_t) ~finite;                                                       \
            max = gap > max ? gap : max;                                                           \
            one_ulp += finite & TRUTH(steps == 1) & 1;                                             \
            seen |= grade;                                                                         \
            b.grades[i] = (uint8_t)grade;                                                          \
        }                                                                                          \
        return (ms_graded){(unsigned)seen, (uint32_t)bytes, (uint32_t)one_ulp,                     \
                           max < 0 ? -1 : (scale)*PUN(__typeof__(value(0)), max)};                 \
    }

DEFINE_FLOATS(grade_halves, 16, 0x7c00, half_value, 0x1p112, int32_t)
DEFINE_FLOATS(grade_bfloat16s, 16, 0x7f80, bfloat16_value, 1.0, int32_t)
DEFINE_FLOATS(grade_singles, 32, 0x7f800000, single_value, 1.0, int32_t)
DEFINE_FLOATS(grade_doubles, 64, UINT64_C(0x7ff) << 52, double_value, 1.0, int64_t)

INLINE ms_graded grade_floats(const ms_grader *grader, batch b, bool tolerant)
{
    switch (grader->element->float_format) {
    case MS_FLOAT_HALF:
        return grade_halves(b, tolerant, grader->tolerance);
    case MS_FLOAT_BRAIN:
        return grade_bfloat16s(b, tolerant, grader->tolerance);
    case MS_FLOAT_SINGLE:
        return grade_singles(b, tolerant, grader->tolerance);
    default:
        return grade_doubles(b, tolerant, grader->tolerance);
    }
}

INLINE ms_graded grade_batch(const ms_grader *grader, batch b)
{
    const ms_type *type = grader->element;
    if (type->kind == MS_TYPE_FLOAT)
        return ms_tolerance_is_exact(&grader->tolerance) ? grade_floats(grader, b, false)
                                                         : grade_floats(grader, b, true);
    switch (type->size) {
    case 1:
        return grade_8_bits(b, type->is_signed);
    case 2:
        return grade_16_bits(b, type->is_signed);
    case 4:
        return grade_32_bits(b, type->is_signed);
    default:
        return grade_64_bits(b, type->is_signed);
    }
}

#ifdef __x86_64__
MS_FOR_AVX2 static ms_graded grade_avx2(const ms_grader *grader, batch b)
{
    return grade_batch(grader, b);
}

MS_FOR_AVX512 static ms_graded grade_avx512(const ms_grader *grader, batch b)
{
    return grade_batch(grader, b);
}
#endif

static ms_graded grade_quickly(const ms_grader *grader, batch b)
{
#ifdef __x86_64__
    if (grader->level == MS_VECTOR_AVX512)
        return grade_avx512(grader, b);
    if (grader->level == MS_VECTOR_AVX2)
        return grade_avx2(grader, b);
#endif
    return grade_batch(grader, b);
}

static uint8_t grade_float(const ms_grader *grader, const ms_scalar *old, const ms_scalar *new,
                           ms_graded *graded)
{
    graded->one_ulp += ms_ulp_distance(old, new) == 1;
    if (ms_is_tolerated(&grader->tolerance, old, new)) {
        for (size_t i = 0; i < old->type->size; i++)
            graded->tolerated_bytes += old->bytes[i] != new->bytes[i];
        return MS_GRADE_TOLERATED;
    }
    long double from = ms_decode_float(old->platform, old->type->float_format, old->bytes);
    long double to = ms_decode_float(new->platform, new->type->float_format, new->bytes);
    return MS_GRADE_LISTED | (isnan(to) && !isnan(from) ? MS_GRADE_NEW_NAN : 0) |
           (isinf(to) && to != from ? MS_GRADE_NEW_INF : 0);
}

/* For any size and format, in the target's byte order. */
static ms_graded grade_slowly(const ms_grader *grader, batch b)
{
    const ms_type *type = grader->element;
    ms_graded graded = {.max_abs = -1};
    for (size_t i = 0; i < b.count; i++) {
        ms_scalar old = {type, b.old + i * type->size, .platform = grader->platform};
        ms_scalar new = {type, b.new + i * type->size, .platform = grader->platform};
        b.grades[i] = 0;
        if (memcmp(old.bytes, new.bytes, type->size) == 0)
            continue;
        graded.grades |= b.grades[i] = type->kind == MS_TYPE_FLOAT
                                           ? grade_float(grader, &old, &new, &graded)
                                           : MS_GRADE_LISTED;
        long double distance = ms_abs_distance(&old, &new);
        if (isfinite(distance) && distance > graded.max_abs)
            graded.max_abs = distance;
    }
    return graded;
}

static bool has_quick_loop(const ms_type *type)
{
    if (type->kind == MS_TYPE_FLOAT)
        return type->float_format >= MS_FLOAT_HALF && type->float_format <= MS_FLOAT_DOUBLE;
    return type->size <= 8 && !(type->size & (type->size - 1));
}

static const uint8_t *swap(uint8_t *restrict to, const uint8_t *from, size_t size, size_t count)
{
    for (size_t i = 0; i < count * size / 2; i++)
        memcpy(to + i * 2, &(uint16_t){__builtin_bswap16(LOAD(uint16_t, from, i ^ (size / 2 - 1)))},
               2);
    return to;
}

ms_graded ms_grade(const ms_grader *grader, const uint8_t *old, const uint8_t *new, size_t count,
                   uint8_t *grades)
{
    batch given = {old, new, count, grades}, native = given;
    size_t size = grader->element->size;
    if (!has_quick_loop(grader->element))
        return grade_slowly(grader, given);
    uint8_t swapped[2][MS_GRADE_LIMIT];
    if (size > 1 && grader->platform.big_endian != MS_HOST_BIG_ENDIAN) {
        native.old = swap(swapped[0], old, size, count);
        native.new = swap(swapped[1], new, size, count);
    }
    ms_graded graded = grade_quickly(grader, native);
    /* The difference of two huge floats overflowed, so compute it again in long double. */
    return isinf(graded.max_abs) ? grade_slowly(grader, given) : graded;
}

uint32_t ms_grade_mask(const ms_grader *grader, const ms_graded *graded, const uint8_t *grades,
                       size_t count, unsigned grade, uint64_t *mask)
{
    uint8_t chosen[MS_GRADE_LIMIT];
    if (graded->grades != grade) {
        for (size_t i = 0; i < count; i++)
            chosen[i] = (uint8_t)(grades[i] & grade);
        grades = chosen;
    }
    return ms_mask_compare_at(grader->level, grades, ms_zeros, count, mask).set;
}
