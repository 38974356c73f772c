#include "core/delta/mask.h"

#include <string.h>

#include "tests/unit/support/check.h"

enum {
    SIZE = 4096,
};

static void check_kernel(ms_vector_level level, const uint8_t *old, const uint8_t *new, size_t size)
{
    uint64_t mask[SIZE / 64], expected[SIZE / 64] = {0};
    uint32_t set = 0, runs = 0;
    for (size_t i = 0; i < size; i++) {
        bool differs = old[i] != new[i];
        expected[i / 64] |= (uint64_t)differs << (i % 64);
        set += differs;
        runs += differs && (!i || old[i - 1] == new[i - 1]);
    }
    memset(mask, 0xaa, sizeof mask);
    ms_mask_counts counts = ms_mask_compare_at(level, old, new, size, mask);
    assert_memory_equal(mask, expected, ms_mask_words(size) * 8);
    assert_int_equal(counts.set, set);
    assert_int_equal(counts.runs, runs);
}

static void every_kernel_agrees_with_a_byte_loop(void **state)
{
    (void)state;
    uint64_t seed = 1;
    uint8_t old[SIZE + 64], new[SIZE + 64];
    for (int round = 0; round < 400; round++) {
        uint64_t density = (const uint64_t[]){0, 1, 50, 99, 100}[round % 5];
        for (size_t i = 0; i < sizeof old; i++) {
            old[i] = new[i] = (uint8_t)random_next(&seed);
            if (random_below(&seed, 100) < density)
                new[i] ^= 1 << random_below(&seed, 8);
        }
        size_t offset = random_below(&seed, 64);
        size_t size = round % 3 ? random_below(&seed, SIZE) : SIZE;
        for (ms_vector_level level = 0; level <= ms_best_vector_level(); level++)
            check_kernel(level, old + offset, new + offset, size);
    }
}

static void finds_and_counts_within_bounds(void **state)
{
    (void)state;
    const uint64_t mask[] = {0xf0, UINT64_MAX, 0, UINT64_C(1) << 63};
    for (size_t from = 0; from <= 256; from++) {
        size_t count = 0, first[2] = {SIZE_MAX, SIZE_MAX};
        for (size_t end = from; end <= 256; end++) {
            assert_int_equal(ms_mask_count(mask, from, end), count);
            for (int value = 0; value < 2; value++)
                assert_int_equal(ms_mask_find(mask, from, end, value),
                                 first[value] < end ? first[value] : end);
            bool set = end < 256 && ms_mask_has(mask, end);
            count += set;
            if (first[set] == SIZE_MAX)
                first[set] = end;
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kernel_agrees_with_a_byte_loop),
        cmocka_unit_test(finds_and_counts_within_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
