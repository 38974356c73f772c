/* A summary's `where`, read back by a parser of its own and compared with the elements. */
#include "core/numeric/pattern.h"

#include "tests/unit/support/array_pair.h"
#include "tests/unit/support/check.h"

static const ms_type byte = {.kind = MS_TYPE_INT, .name = "u8", .size = 1};

typedef struct {
    uint64_t first, last, width, step;
} slice;

static void paint(uint8_t *cells, const ms_shape *shape, const slice *box, unsigned d, uint64_t at,
                  uint8_t value)
{
    if (d == shape->rank) {
        cells[at] = value;
        return;
    }
    assert_true(box[d].first <= box[d].last && box[d].last < shape->lengths[d]);
    for (uint64_t i = box[d].first; i <= box[d].last; i++)
        if ((i - box[d].first) % box[d].step < box[d].width)
            paint(cells, shape, box, d + 1, at * shape->lengths[d] + i, value);
}

static bool eat(const char **text, const char *word)
{
    bool found = ms_starts_with(*text, word);
    *text += found ? strlen(word) : 0;
    return found;
}

static uint64_t number(const char **text)
{
    char *end;
    uint64_t value = strtoull(*text, &end, 10);
    assert_ptr_not_equal(end, *text);
    *text = end;
    return value;
}

static slice parse_slice(const char **text, uint64_t length, uint64_t origin)
{
    if (eat(text, "[*]"))
        return (slice){0, length - 1, 1, 1};
    assert_true(eat(text, "["));
    slice s = {number(text) - origin, .width = 1, .step = 1};
    s.last = eat(text, "..") ? number(text) - origin : s.first;
    if (eat(text, ", "))
        s.width = number(text);
    if (eat(text, " step ") || eat(text, " of every "))
        s.step = number(text);
    assert_true(eat(text, "]"));
    return s;
}

/* Marks the elements that `text` names. Returns whether it claims to be exact. */
static bool parse(const char *text, const array_pair *pair, uint8_t *cells)
{
    const ms_shape *shape = &pair->numbers.shape;
    bool is_bound = eat(&text, "scattered"), is_all = eat(&text, "all");
    if (eat(&text, "[i][j] where j ")) {
        for (uint64_t at = 0, n = shape->lengths[1]; at < pair->count; at++)
            cells[at] = !strchr(text, at % n < at / n   ? '<'
                                      : at % n > at / n ? '>'
                                                        : '=') == (*text == '!');
        return true;
    }
    memset(cells, is_all || (is_bound && !*text), pair->count);
    for (bool more = eat(&text, is_all ? " except " : " within ") || *text; more;
         more = eat(&text, ", ") || eat(&text, " and ")) {
        slice box[MS_RANK_LIMIT];
        for (unsigned d = 0; d < shape->rank; d++)
            box[d] = parse_slice(&text, shape->lengths[d], d ? 0 : pair->numbers.first_index);
        paint(cells, shape, box, 0, 0, !is_all);
    }
    assert_string_equal(text, "");
    return !is_bound;
}

static void check_round_trip(ms_shape shape, const char *text, const char *expected)
{
    MS_AUTO(array_pair_free) array_pair pair;
    array_pair_init(&pair, &byte, shape, 0x10003);
    parse(text, &pair, pair.new);
    assert_string_equal(array_pair_summarize(&pair, (ms_tolerance){0}).where,
                        expected ? expected : text);
}

static void common_patterns_read_as_a_programmer_would_write_them(void **state)
{
    (void)state;
    const ms_shape flat = {1, {20000}}, square = {2, {300, 300}}, cube = {3, {20, 30, 40}};
    const struct {
        ms_shape shape;
        const char *text, *expected;
    } cases[] = {
        {flat, "all"},
        {flat, "[17]"},
        {flat, "[0..9999]"},
        {flat, "[0..98 step 2]"},
        {flat, "[1..19999 step 2]"},
        {flat, "[3], [17] and [900]"},
        {flat, "[3] and [5]"},
        {flat, "[100..199] and [5000..5900 step 100]"},
        {flat, "[512..9791, 64 of every 1024]"},
        {flat, "[0..19996 step 4] and [1..19997 step 4]", "[0..19997, 2 of every 4]"},
        {flat, "[0..19992 step 8] and [5..19997 step 8]"},
        {flat, "[0..19998]", "all except [19999]"},
        {flat, "all except [0] and [19999]"},
        {flat, "all except [7..19907 step 100]"},
        {square, "[25..31][51..57]"},
        {square, "[*][7]"},
        {square, "[7][*]"},
        {square, "[*][7] and [*][100]"},
        {square, "[*][7] and [50][*]"},
        {square, "[*][7] and [50..59][0..20]"},
        {square, "[0..298 step 2][0..297 step 3]"},
        {square, "[0..298 step 2][0..298 step 2] and [1..299 step 2][1..299 step 2]"},
        {square, "[0..298][0..298]", "all except [*][299] and [299][*]"},
        {square, "[1..298][1..298]"},
        {square, "[0][*], [*][0], [*][299] and [299][*]"},
        {square, "all except [10..19][20..29]"},
        {square, "[i][j] where j == i"},
        {square, "[i][j] where j <= i"},
        {square, "[i][j] where j > i"},
        {square, "[i][j] where j != i"},
        {cube, "[*][*][3]"},
        {cube, "[2..5][*][0..36 step 4]"},
        {cube, "[*][*][39], [*][29][*] and [19][*][*]"},
    };
    for (size_t i = 0; i < MS_COUNT(cases); i++)
        check_round_trip(cases[i].shape, cases[i].text, cases[i].expected);
}

static void paint_random_box(array_pair *pair, uint64_t *seed, uint8_t value)
{
    const ms_shape *shape = &pair->numbers.shape;
    slice box[MS_RANK_LIMIT];
    for (unsigned d = 0; d < shape->rank; d++) {
        uint64_t a = random_below(seed, shape->lengths[d]),
                 b = random_below(seed, shape->lengths[d]);
        uint64_t step = random_below(seed, 2) ? 1 : 2 + random_below(seed, 9);
        box[d] = (slice){ms_min(a, b), ms_max(a, b), 1 + random_below(seed, step), step};
        if (!random_below(seed, 3))
            box[d] = random_below(seed, 2) ? (slice){0, shape->lengths[d] - 1, 1, 1}
                                           : (slice){a, a, 1, 1};
    }
    paint(pair->new, shape, box, 0, 0, value);
}

static void where_is_exact_or_says_that_it_is_a_bound(void **state)
{
    (void)state;
    unsigned bounds = 0, rounds = 3000;
    for (uint64_t round = 1; round <= rounds; round++) {
        uint64_t seed = round;
        ms_shape shape = {1 + (unsigned)random_below(&seed, 4)};
        const uint64_t longest[] = {0, 30000, 200, 30, 12};
        for (unsigned d = 0; d < shape.rank; d++)
            shape.lengths[d] = 1 + random_below(&seed, round % 3 ? longest[shape.rank] : 8);
        MS_AUTO(array_pair_free) array_pair pair;
        array_pair_init(&pair, &byte, shape, 0x10000 + random_below(&seed, 4096));
        pair.numbers.first_index = round % 7 ? 0 : 1000;
        bool inverted = round % 5 == 0;
        memset(pair.new, inverted, pair.size);
        uint64_t strokes = 1 + random_below(&seed, round % 4 ? 3 : 12);
        for (uint64_t i = 0; i < strokes; i++)
            paint_random_box(&pair, &seed, !inverted);

        ms_summary summary = array_pair_summarize(&pair, (ms_tolerance){0});
        MS_AUTO_FREE uint8_t *cells = malloc(pair.count);
        assert_non_null(cells);
        bool exact = parse(summary.where, &pair, cells);
        bounds += !exact;
        for (size_t i = 0; i < pair.count; i++)
            if (exact ? cells[i] != pair.new[i] : cells[i] < pair.new[i])
                fail_msg("round %d: \"%s\" is wrong about %zu", (int)round, summary.where, i);
        if (strokes == 1 && !inverted && !exact)
            fail_msg("round %d: one box became \"%s\"", (int)round, summary.where);
    }
    assert_in_range(bounds, 1, rounds / 3);
}

static void a_bound_is_tight_in_every_dimension(void **state)
{
    (void)state;
    MS_AUTO(array_pair_free) array_pair pair;
    array_pair_init(&pair, &byte, (ms_shape){2, {100, 100}}, 0x10000);
    uint64_t seed = 1;
    for (int i = 0; i < 200; i++)
        pair.new[(10 + random_below(&seed, 20)) * 100 + 50 + random_below(&seed, 20)] = 1;
    assert_string_equal(array_pair_summarize(&pair, (ms_tolerance){0}).where,
                        "scattered within [10..29][50..69]");
}

static void what_was_not_looked_at_is_no_exception(void **state)
{
    (void)state;
    MS_AUTO(array_pair_free) array_pair pair;
    array_pair_init(&pair, &byte, (ms_shape){1, {100}}, 0x10000);
    memset(pair.new, 1, pair.size);
    pair.numbers.within.end--;
    assert_string_equal(array_pair_summarize(&pair, (ms_tolerance){0}).where, "[0..98]");
}

static void a_set_too_irregular_to_keep_still_has_bounds(void **state)
{
    (void)state;
    MS_AUTO(ms_index_set_free) ms_index_set set = {0};
    uint64_t blocks = 20000;
    for (uint64_t i = 1; i <= blocks; i++)
        assert_ok(ms_index_set_add(&set, i * MS_INDEX_BLOCK, (uint64_t[MS_INDEX_WORDS]){i},
                                   (uint64_t)__builtin_popcountll(i)));
    assert_true(set.overflowed);
    MS_AUTO(ms_text_free) ms_text text = {0};
    ms_pattern_format(&text, &(ms_numbers){.element = &byte, .shape = {2, {30000, 4096}}}, &set);
    assert_string_equal(ms_text_string(&text), "scattered within [1..20000][*]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(common_patterns_read_as_a_programmer_would_write_them),
        cmocka_unit_test(where_is_exact_or_says_that_it_is_a_bound),
        cmocka_unit_test(a_bound_is_tight_in_every_dimension),
        cmocka_unit_test(what_was_not_looked_at_is_no_exception),
        cmocka_unit_test(a_set_too_irregular_to_keep_still_has_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
