#include <math.h>

#include "commands/options.h"
#include "core/base/ranges.h"
#include "core/linux/process.h"
#include "core/types/scalar.h"
#include "tests/unit/support/check.h"

enum {
    UNIVERSE = 64, /* so that a set fits in one word */
};

static uint64_t bits_of(const ms_ranges *set)
{
    uint64_t bits = 0;
    MS_EACH (range, set) {
        assert_true(range->start < range->end);
        assert_true(range == set->items || range[-1].end < range->start);
        for (uint64_t i = range->start; i < range->end; i++)
            bits |= UINT64_C(1) << i;
    }
    return bits;
}

static uint64_t fill_at_random(ms_ranges *set, uint64_t *seed)
{
    uint64_t bits = 0;
    for (uint64_t n = random_below(seed, 7); n; n--) {
        uint64_t start = random_below(seed, UNIVERSE),
                 end = ms_min(UNIVERSE, start + random_below(seed, 12));
        assert_ok(ms_ranges_add(set, (ms_range){start, end}));
        for (uint64_t i = start; i < end; i++)
            bits |= UINT64_C(1) << i;
    }
    assert_int_equal(bits_of(set), bits);
    return bits;
}

static void range_sets_agree_with_bit_sets(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < 3000; round++) {
        MS_AUTO(ms_array_free) ms_ranges a = {0}, b = {0}, common = {0}, only_a = {0};
        uint64_t x = fill_at_random(&a, &seed), y = fill_at_random(&b, &seed);
        assert_ok(ms_ranges_add_common(&common, &a, &b));
        assert_ok(ms_ranges_add_difference(&only_a, &a, &b));
        assert_int_equal(bits_of(&common), x & y);
        assert_int_equal(bits_of(&only_a), x & ~y);

        uint64_t at = random_below(&seed, UNIVERSE);
        ms_range holds = {0, UNIVERSE};
        uint64_t inside = MS_FIND_NARROWING(&a, at, &holds) != NULL;
        for (uint64_t i = holds.start; i < holds.end; i++)
            assert_int_equal(x >> i & 1, inside);
        assert_true(holds.end == UNIVERSE || (x >> holds.end & 1) != inside);

        assert_ok(ms_ranges_unite(&a, &b));
        assert_int_equal(bits_of(&a), x | y);
        assert_int_equal(ms_ranges_size(&a), __builtin_popcountll(x | y));
    }
}

static void overlaps_are_dropped_or_merged(void **state)
{
    (void)state;
    ms_range items[] = {{30, 40}, {12, 14}, {10, 20}, {18, 25}, {20, 22}};
    ms_ranges list = {items, MS_COUNT(items), MS_COUNT(items)};
    MS_AUTO(ms_array_free) ms_ranges set = {0};
    assert_ok(ms_ranges_add(&set, (ms_range){40, 50}));
    assert_ok(ms_ranges_add_unsorted(&set, &list));
    const ms_range merged[] = {{10, 25}, {30, 50}}, kept[] = {{10, 20}, {20, 22}, {30, 40}};
    assert_int_equal(set.count, MS_COUNT(merged));
    assert_memory_equal(set.items, merged, sizeof merged);
    MS_DROP_OVERLAPS(&list);
    assert_int_equal(list.count, MS_COUNT(kept));
    assert_memory_equal(list.items, kept, sizeof kept);
}

static void sizes_are_read_and_written(void **state)
{
    (void)state;
    uint64_t size;
    assert_ok(ms_parse_size("4K", &size));
    assert_int_equal(size, 4096);
    assert_ok(ms_parse_size("0x10MiB", &size));
    assert_int_equal(size, 16 << 20);
    assert_fails(ms_parse_size("-1", &size), "0 or more");
    assert_fails(ms_parse_size("99999999999T", &size), "64 bits");
    assert_fails(ms_parse_size("4 K", &size), "not a size");
    assert_string_equal(ms_size(816).text, "816 B");
    assert_string_equal(ms_size(1536).text, "1.5 KiB");
    assert_string_equal(ms_size(UINT64_C(1) << 40).text, "1 TiB");
    assert_string_equal(ms_count(1048576).text, "1,048,576");
}

static void terminal_controls_become_text(void **state)
{
    (void)state;
    MS_AUTO(ms_text_free) ms_text text = {0};
    static const char hostile[] = "é\033[2J\n\xc2\x9b\xe2\x80\xae\xff\"";
    ms_text_add_escaped(&text, hostile, sizeof hostile - 1, true);
    assert_string_equal(text.data, "é\\x1b[2J\\n\\xc2\\x9b\\xe2\\x80\\xae\\xff\\\"");
}

static void floats_read_back_in_either_byte_order(void **state)
{
    (void)state;
    const ms_type type = {.kind = MS_TYPE_FLOAT, .size = 4, .float_format = MS_FLOAT_SINGLE};
    uint64_t seed = 2;
    for (int round = 0; round < 5000; round++) {
        uint32_t bits = (uint32_t)random_next(&seed), again;
        ms_platform platform = {.big_endian = round % 2};
        uint8_t bytes[4];
        ms_encode_unsigned(platform, bits, bytes, sizeof bytes);
        MS_AUTO(ms_text_free) ms_text text = {0};
        ms_format_scalar(&text, &(ms_scalar){&type, bytes, .platform = platform});
        float value = strtof(text.data, NULL);
        memcpy(&again, &value, sizeof again);
        assert_true(isnan(value) ? (bits & 0x7fffffff) > 0x7f800000 : again == bits);
    }
}

static void the_kernels_map_is_parsed(void **state)
{
    (void)state;
    MS_AUTO(ms_arena_free) ms_arena arena = {0};
    MS_AUTO(ms_array_free) ms_mappings mappings = {0};
    assert_ok(
        ms_parse_mappings("1000-3000 r-xp 00000000 fe:00 77     /a path/with spaces (deleted)\n"
                          "3000-4000 rw-s 00000000 00:00 0 \n",
                          &arena, &mappings));
    assert_int_equal(mappings.count, 2);
    assert_string_equal(mappings.items[0].name, "/a path/with spaces (deleted)");
    assert_int_equal(mappings.items[0].flags, MS_READABLE | MS_EXECUTABLE | MS_PRIVATE);
    assert_string_equal(mappings.items[1].name, "");
    assert_int_equal(mappings.items[1].flags, MS_READABLE | MS_WRITABLE | MS_SHARED);
    assert_fails(ms_parse_mappings("nonsense\n", &arena, &mappings), "nonsense");
    assert_fails(ms_parse_mappings("2000-5000 rw-p 00000000 00:00 0 \n", &arena, &mappings),
                 "2000");
}

static void options_stand_anywhere_before_the_dashes(void **state)
{
    (void)state;
    static const ms_option table[] = {{"count", 'c', "N", ""}, {"raw", 'R', NULL, ""}, {0}};
    const ms_option *const tables[] = {table, NULL};
    const char *words[] = {"-c5", "pre", "--count=6", "-R", "--count", "7", "--", "--raw"};
    MS_AUTO(ms_args_free) ms_args args = {0}, failed = {0};
    assert_ok(ms_args_parse(tables, MS_COUNT(words), words, &args));
    assert_int_equal(args.options.count, 4);
    assert_string_equal(ms_args_value(&args, "count"), "7");
    assert_int_equal(args.before_dashes, 1);
    assert_string_equal(args.words.items[1], "--raw");
    assert_fails(ms_args_parse(tables, 1, (const char *[]){"--coutn"}, &failed),
                 "did you mean --count");
    assert_fails(ms_args_parse(tables, 1, (const char *[]){"-c"}, &failed), "needs a value");
    assert_fails(ms_args_parse(tables, 1, (const char *[]){"--raw=1"}, &failed), "takes no value");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(range_sets_agree_with_bit_sets),
        cmocka_unit_test(overlaps_are_dropped_or_merged),
        cmocka_unit_test(sizes_are_read_and_written),
        cmocka_unit_test(terminal_controls_become_text),
        cmocka_unit_test(floats_read_back_in_either_byte_order),
        cmocka_unit_test(the_kernels_map_is_parsed),
        cmocka_unit_test(options_stand_anywhere_before_the_dashes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
