/* Summaries against an element-by-element count, and their words. */
#include <math.h>

#include "core/numeric/grade.h"
#include "core/report/text/array.h"
#include "tests/unit/support/array_pair.h"
#include "tests/unit/support/check.h"

#define FLOAT_TYPE(bytes, format)                                                                  \
    {                                                                                              \
        MS_TYPE_FLOAT, .size = (bytes), .float_format = (format)                                   \
    }
#define INT_TYPES(bytes)                                                                           \
    {MS_TYPE_INT, .size = (bytes)},                                                                \
    {                                                                                              \
        MS_TYPE_INT, .size = (bytes), .is_signed = true                                            \
    }

static const ms_type types[] = {
    FLOAT_TYPE(4, MS_FLOAT_SINGLE),
    FLOAT_TYPE(8, MS_FLOAT_DOUBLE),
    FLOAT_TYPE(2, MS_FLOAT_HALF),
    FLOAT_TYPE(2, MS_FLOAT_BRAIN),
    FLOAT_TYPE(16, MS_FLOAT_QUAD),
    FLOAT_TYPE(12, MS_FLOAT_X87),
    INT_TYPES(8),
    INT_TYPES(1),
    INT_TYPES(2),
    INT_TYPES(3),
    INT_TYPES(4),
};
static const ms_type *const f32 = &types[0], *const f64 = &types[1], *const f16 = &types[2],
                            *const quad = &types[4], *const i64 = &types[7];

static const ms_tolerance tolerances[] = {
    {0}, {.ulps = 1}, {.absolute = 0.5}, {.relative = 0.01}, {1e-3, 1e-3, 70000},
};

static ms_scalar element(const array_pair *pair, const uint8_t *bytes, size_t index)
{
    const ms_type *type = pair->numbers.element;
    return (ms_scalar){type, bytes + index * type->size, .platform = pair->platform};
}

/* Bytes such as these make zeros, subnormals, infinities, NaNs and the extremes often. */
static uint8_t random_byte(uint64_t *seed)
{
    const uint8_t special[] = {0, 0, 0, 0, 0, 0x80, 0x7f, 0xff, 0x7c, 0xf0, 0x3f};
    uint64_t choice = random_below(seed, sizeof special + 3);
    return choice < sizeof special ? special[choice] : (uint8_t)random_next(seed);
}

static void fill_randomly(array_pair *pair, uint64_t *seed, uint64_t changes)
{
    size_t size = pair->numbers.element->size;
    while (changes--) {
        size_t at = random_below(seed, pair->count) * size;
        for (size_t i = 0; i < size; i++)
            pair->old[at + i] = pair->new[at + i] = random_byte(seed);
        if (random_below(seed, 2))
            pair->new[at + (pair->platform.big_endian ? size - 1 : 0)] += random_below(seed, 3);
        else
            for (size_t i = random_below(seed, size); i < size; i++)
                pair->new[at + i] = random_byte(seed);
    }
}

static long double value_of(ms_scalar s)
{
    if (s.type->kind == MS_TYPE_FLOAT)
        return ms_decode_float(s.platform, s.type->float_format, s.bytes);
    return s.type->is_signed ? (long double)(int64_t)ms_scalar_integer(&s) : ms_scalar_integer(&s);
}

static void count_element(const array_pair *pair, const ms_tolerance *tolerance, size_t i,
                          ms_summary *s)
{
    ms_scalar old = element(pair, pair->old, i), new = element(pair, pair->new, i);
    unsigned bytes = 0;
    for (size_t b = 0; b < old.type->size; b++)
        bytes += old.bytes[b] != new.bytes[b];
    if (!bytes)
        return;
    s->changed++;
    s->one_ulp += ms_ulp_distance(&old, &new) == 1;
    if (ms_is_tolerated(tolerance, &old, &new)) {
        s->tolerated++;
        s->tolerated_bytes += bytes;
    } else if (s->sample_count < MS_SAMPLE_LIMIT) {
        s->samples[s->sample_count++] = i;
    }
    long double from = value_of(old), to = value_of(new);
    if (isnan(to) && !isnan(from) && !s->new_nan++)
        s->first_nan = i;
    if (isinf(to) && to != from && !s->new_inf++)
        s->first_inf = i;
    long double distance = old.type == quad ? ms_abs_distance(&old, &new) : fabsl(to - from);
    if (isfinite(distance) && (!s->has_max || distance > s->max_abs)) {
        s->has_max = true;
        s->max_abs = distance;
        s->max_index = i;
    }
}

static void check_skipping(array_pair *pair, const ms_tolerance *tolerance, const ms_summary *s)
{
    const ms_numbers *numbers = &pair->numbers;
    ms_range rest = numbers->within;
    uint64_t size = numbers->element->size, listed = 0;
    for (; rest.start < rest.end; rest.start += size, listed++) {
        assert_ok(
            ms_skip_tolerated(&pair->delta, numbers->element, tolerance, &(ms_work){0}, &rest));
        if (rest.start == rest.end)
            break;
        if (listed < s->sample_count)
            assert_int_equal(rest.start, numbers->address + s->samples[listed] * size);
    }
    assert_int_equal(listed, s->changed - s->tolerated);
}

static void check_summary(array_pair *pair, ms_tolerance tolerance, ms_range indexes)
{
    const ms_type *type = pair->numbers.element;
    pair->numbers.within = (ms_range){pair->numbers.address + indexes.start * type->size,
                                      pair->numbers.address + indexes.end * type->size};
    ms_summary got = array_pair_summarize(pair, tolerance);
    ms_summary expected = {.elements = ms_range_size(indexes)};
    for (size_t i = indexes.start; i < indexes.end; i++)
        count_element(pair, &tolerance, i, &expected);
    assert_memory_equal(&got, &expected, offsetof(ms_summary, has_max));
    assert_int_equal(got.sample_count, expected.sample_count);
    assert_memory_equal(got.samples, expected.samples, sizeof got.samples);
    check_skipping(pair, &tolerance, &expected);
    assert_int_equal(got.has_max, expected.has_max);
    if (got.max_index == expected.max_index) {
        assert_true(got.max_abs == expected.max_abs);
    } else {
        assert_int_equal(type->kind, MS_TYPE_FLOAT);
        assert_true(type->size == 8 ? (double)got.max_abs == (double)expected.max_abs
                                    : (float)got.max_abs == (float)expected.max_abs);
    }
}

static void summaries_agree_with_a_count_by_element(void **state)
{
    (void)state;
    for (uint64_t round = 0; round < 60 * MS_COUNT(types); round++) {
        uint64_t seed = round + 1;
        const ms_type *type = &types[round % MS_COUNT(types)];
        uint64_t count = 1 + random_below(&seed, round % 3 ? 4000 : 20);
        if (round < MS_COUNT(types))
            count = (round ? 600000 : 7000000) / type->size;
        MS_AUTO(array_pair_free) array_pair pair;
        array_pair_init(&pair, type, (ms_shape){1, {count}}, 0x10000 + random_below(&seed, 4096));
        pair.platform.big_endian = type->float_format != MS_FLOAT_X87 && !random_below(&seed, 3);
        fill_randomly(&pair, &seed, random_below(&seed, 2) ? ms_min(count, 3000) : 40);
        uint64_t skipped = random_below(&seed, 2) ? random_below(&seed, count) / 3 : 0;
        check_summary(&pair, tolerances[random_below(&seed, MS_COUNT(tolerances))],
                      (ms_range){skipped, count - skipped});
    }
}

static void every_vector_level_grades_alike(void **state)
{
    (void)state;
    for (uint64_t round = 0; round < 4 * MS_COUNT(types) * MS_COUNT(tolerances); round++) {
        uint64_t seed = round + 1;
        const ms_type *type = &types[round % MS_COUNT(types)];
        size_t count = 1 + random_below(&seed, MS_GRADE_LIMIT / type->size);
        MS_AUTO(array_pair_free) array_pair pair;
        array_pair_init(&pair, type, (ms_shape){1, {count}}, 0);
        fill_randomly(&pair, &seed, count);
        ms_grader grader = {type, pair.platform,
                            tolerances[round / MS_COUNT(types) % MS_COUNT(tolerances)]};
        uint8_t expected[MS_GRADE_LIMIT], grades[MS_GRADE_LIMIT];
        ms_graded portable = ms_grade(&grader, pair.old, pair.new, count, expected);
        while (grader.level++ < ms_best_vector_level()) {
            ms_graded graded = ms_grade(&grader, pair.old, pair.new, count, grades);
            assert_memory_equal(grades, expected, count);
            assert_int_equal(graded.grades, portable.grades);
            assert_int_equal(graded.tolerated_bytes, portable.tolerated_bytes);
            assert_int_equal(graded.one_ulp, portable.one_ulp);
            assert_true(graded.max_abs == portable.max_abs);
        }
    }
}

#define SCALAR(type, c_type, ...)                                                                  \
    (&(ms_scalar){type, (const uint8_t *)(c_type[]){__VA_ARGS__},                                  \
                  .platform.big_endian = MS_HOST_BIG_ENDIAN})
#define F32(value) SCALAR(f32, float, value)
#define F64(value) SCALAR(f64, double, value)

static void ulps_are_counted_across_zero_and_binades(void **state)
{
    (void)state;
    assert_int_equal(ms_ulp_distance(F32(1), F32(nextafterf(1, 0))), 1);
    assert_int_equal(ms_ulp_distance(F32(1), F32(4)), 2 << 23);
    assert_int_equal(ms_ulp_distance(F32(0.0F), F32(-0.0F)), 0);
    assert_int_equal(ms_ulp_distance(F64(nextafter(0, -1)), F64(nextafter(0, 1))), 2);
    assert_int_equal(ms_ulp_distance(SCALAR(f16, uint16_t, 0x3c00), SCALAR(f16, uint16_t, 0x4000)),
                     1024);
    assert_int_equal(ms_ulp_distance(F32(1), F32(INFINITY)), UINT64_MAX);
}

static void tolerance_never_excuses_a_nan_or_an_infinity(void **state)
{
    (void)state;
    const ms_tolerance loose = {1e300, 1e300, UINT64_MAX};
    assert_false(ms_is_tolerated(&loose, F32(1), F32(NAN)));
    assert_false(ms_is_tolerated(&loose, F32(NAN), F32(1)));
    assert_false(ms_is_tolerated(&loose, F32(3.4028235e38F), F32(INFINITY)));
    assert_false(ms_is_tolerated(&loose, F32(-INFINITY), F32(INFINITY)));
    assert_true(ms_is_tolerated(&loose, F32(NAN), F32(-NAN)));
    assert_false(ms_is_tolerated(&loose, SCALAR(i64, int64_t, 1), SCALAR(i64, int64_t, 2)));
    assert_false(ms_is_tolerated(&(ms_tolerance){0}, F32(0.0F), F32(-0.0F)));

    const ms_tolerance sum = {.absolute = 1, .relative = 0.25};
    assert_true(ms_is_tolerated(&sum, F64(8), F64(11)));
    assert_false(ms_is_tolerated(&sum, F64(8), F64(nextafter(11, 12))));
    assert_false(ms_is_tolerated(&sum, F64(5), F64(8)));
}

static void quads_closer_than_a_long_double_are_told_apart(void **state)
{
    (void)state;
    const uint8_t one[16] = {[14] = 0xff, 0x3f}, above[16] = {3, [14] = 0xff, 0x3f};
    ms_scalar old = {quad, one}, new = {quad, above};
    assert_true(ms_abs_distance(&old, &new) == ldexpl(3, -112));
    assert_false(ms_is_tolerated(&(ms_tolerance){.ulps = 2}, &old, &new));
    assert_true(ms_is_tolerated(&(ms_tolerance){.ulps = 3}, &old, &new));
}

static void check_words(array_pair *pair, ms_tolerance tolerance, const char *expected)
{
    ms_summary summary = array_pair_summarize(pair, tolerance);
    MS_AUTO(ms_text_free) ms_text text = {0};
    ms_format_summary(&text, &pair->numbers, &summary, &tolerance);
    assert_string_equal(ms_text_string(&text), expected);
}

static void a_summary_reads_as_one_line(void **state)
{
    (void)state;
    MS_AUTO(array_pair_free) array_pair pair;
    array_pair_init(&pair, f32, (ms_shape){2, {40, 50}}, 0x10000);
    pair.platform.big_endian = MS_HOST_BIG_ENDIAN;
    float *old = (void *)pair.old, *new = (void *)pair.new;
    for (size_t i = 0; i < pair.count; i++)
        new[i] = nextafterf(old[i] = 1, 2);
    new[60] = new[61] = NAN;
    new[1999] = 1.5F;
    check_words(&pair, (ms_tolerance){0},
                "all 2,000 changed; 1,997 by only 1 ULP (--ulp 1); max abs 0.5 at [39][49]; "
                "2 new NaN, first at [1][10]");
    check_words(&pair, (ms_tolerance){.ulps = 1},
                "all 2,000 changed, 1,997 within 1 ULP, 3 beyond: [1][10..11] and [39][49]; "
                "max abs 0.5 at [39][49]; 2 new NaN, first at [1][10]");
    pair.numbers.within.start += 100 * sizeof(float);
    check_words(&pair, (ms_tolerance){.absolute = 0.25, .relative = 0.25},
                "1,900 of the 1,900 compared changed, all within atol 0.25 + rtol 0.25; "
                "max abs 0.5 at [39][49]; no new NaN or Inf");
}

static void the_largest_integer_change_is_exact(void **state)
{
    (void)state;
    MS_AUTO(array_pair_free) array_pair pair;
    array_pair_init(&pair, i64, (ms_shape){1, {4}}, 0x10000);
    pair.numbers.first_index = 10;
    ms_encode_unsigned(pair.platform, INT64_MAX, pair.old + 8, 8);
    ms_encode_unsigned(pair.platform, (uint64_t)INT64_MIN, pair.new + 8, 8);
    check_words(&pair, (ms_tolerance){0},
                "1 of 4 changed: [11]; max abs 18,446,744,073,709,551,615 at [11]");
}

static void one_float_says_how_far_it_moved(void **state)
{
    (void)state;
    const struct {
        float old, new;
        const char *text;
    } cases[] = {
        {1, 1.5F, "abs 0.5, 4,194,304 ULP"}, {1, NAN, "new NaN"}, {NAN, -INFINITY, "new Inf"},
        {NAN, -NAN, "another NaN"},          {NAN, 1, ""},
    };
    for (size_t i = 0; i < MS_COUNT(cases); i++) {
        MS_AUTO(ms_text_free) ms_text text = {0};
        ms_format_error(&text, F32(cases[i].old), F32(cases[i].new));
        assert_string_equal(ms_text_string(&text), cases[i].text);
    }
}

static void memory_that_fails_or_an_interrupt_is_an_error(void **state)
{
    (void)state;
    MS_AUTO(array_pair_free) array_pair pair;
    array_pair_init(&pair, f32, (ms_shape){1, {10}}, 0x10000);
    pair.new[0] = 1;
    array_pair_scan(&pair);
    ms_summary summary;
    assert_ptr_equal(
        ms_numbers_summarize(&pair.numbers, tolerances, &(ms_work){.cancelled = true}, &summary),
        &ms_interrupted);
    pair.spaces[1].broken = true;
    assert_fails(ms_numbers_summarize(&pair.numbers, tolerances, &(ms_work){0}, &summary),
                 "broken");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(summaries_agree_with_a_count_by_element),
        cmocka_unit_test(every_vector_level_grades_alike),
        cmocka_unit_test(ulps_are_counted_across_zero_and_binades),
        cmocka_unit_test(tolerance_never_excuses_a_nan_or_an_infinity),
        cmocka_unit_test(quads_closer_than_a_long_double_are_told_apart),
        cmocka_unit_test(a_summary_reads_as_one_line),
        cmocka_unit_test(the_largest_integer_change_is_exact),
        cmocka_unit_test(one_float_says_how_far_it_moved),
        cmocka_unit_test(memory_that_fails_or_an_interrupt_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
