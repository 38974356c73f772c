/* Heat maps against an element-by-element count, and the bound on a trace's page. */
#include <math.h>

#include "core/numeric/grade.h"
#include "core/numeric/heat.h"
#include "core/report/html/html.h"
#include "tests/unit/support/array_pair.h"
#include "tests/unit/support/check.h"

enum {
    SIDE = 32,
};

static const ms_type f32 = {MS_TYPE_FLOAT, .size = 4, .float_format = MS_FLOAT_SINGLE};
static const ms_type record = {MS_TYPE_STRUCT, .size = 4};

static void check_cells(const array_pair *pair, const ms_heat *heat, ms_range indexes)
{
    static ms_heat_cell expected[SIDE * SIDE];
    memset(expected, 0, sizeof expected);
    assert_true(heat->height <= SIDE && heat->width <= SIDE);
    const float *values = (const float *)pair->new;
    bool is_number = pair->numbers.element == &f32;
    for (uint64_t i = indexes.start; i < indexes.end; i++) {
        uint64_t row = i / heat->columns / heat->cell_rows;
        ms_heat_cell *cell = &expected[row * heat->width + i % heat->columns / heat->cell_columns];
        cell->compared++;
        cell->changed += values[i] != 0;
        cell->grades |= is_number && isnan(values[i]) ? MS_GRADE_NEW_NAN : 0;
        cell->max_abs = is_number ? fmax(cell->max_abs, values[i]) : 0;
    }
    for (size_t i = 0; i < (size_t)heat->height * heat->width; i++) {
        assert_int_equal(heat->cells[i].compared, expected[i].compared);
        assert_int_equal(heat->cells[i].changed, expected[i].changed);
        assert_int_equal(heat->cells[i].grades & MS_GRADE_NEW_NAN, expected[i].grades);
        assert_true(heat->cells[i].max_abs == expected[i].max_abs);
    }
}

static void cells_count_their_elements(void **unused)
{
    (void)unused;
    uint64_t seed = 1;
    for (int round = 0; round < 200; round++) {
        ms_shape shape = {1 + round % 3};
        for (unsigned i = 0; i < shape.rank; i++)
            shape.lengths[i] = 1 + random_below(&seed, (uint64_t[]){20000, 200, 40}[round % 3]);
        array_pair pair;
        array_pair_init(&pair, round % 4 ? &f32 : &record, shape, 0x10000 + 2 * (round % 5));
        for (uint64_t left = random_below(&seed, pair.count / (1 + round % 7) + 2); left; left--)
            ((float *)pair.new)[random_below(&seed, pair.count)] = left % 50 ? (float)left : NAN;
        array_pair_scan(&pair);

        ms_range indexes = {0, pair.count};
        if (round % 2) {
            indexes.start = random_below(&seed, pair.count);
            indexes.end -= random_below(&seed, pair.count - indexes.start);
        }
        pair.numbers.within = (ms_range){pair.numbers.address + 4 * indexes.start,
                                         pair.numbers.address + 4 * indexes.end};
        ms_heat heat = {0};
        assert_ok(ms_heat_create(&pair.numbers, &(ms_tolerance){0}, SIDE, &(ms_work){0}, &heat));
        check_cells(&pair, &heat, indexes);
        ms_heat_free(&heat);
        array_pair_free(&pair);
    }
}

/* The size of the page after that many calls that each have three buffers. */
static size_t trace_page(uint64_t calls, bool *is_full)
{
    ms_object buffers[] = {
        {{0, 1 << 20}, "cuda:0", "a"}, {{0, 64}, "cuda:0", "b"}, {{0, 8}, NULL, "c"}};
    ms_snapshot snapshot = {.objects = {buffers, MS_COUNT(buffers)}};
    ms_diff diff = {.old = &snapshot, .new = &snapshot, .work = &(ms_work){0}};
    static ms_page_memo memo;
    MS_AUTO(ms_text_free) ms_text page = {0};
    MS_AUTO(ms_sink_free) ms_sink sink = ms_sink_to_text(&page);
    for (uint64_t index = 1; index <= calls; index++) {
        ms_traced_call call = {"kernel", "saxpy", index};
        assert_ok(ms_report_html(
            &(ms_report){&diff, &sink, .call = &call, .page = &memo, .continues = index > 1}));
    }
    assert_ok(ms_sink_flush(&sink));
    *is_full = strstr(page.data, "The page is full") != NULL;
    return page.length;
}

static void a_long_trace_stops_growing_and_says_so(void **unused)
{
    (void)unused;
    bool is_full;
    trace_page(20000, &is_full);
    assert_false(is_full);
    assert_true(trace_page(100000, &is_full) < 4 << 20);
    assert_true(is_full);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cells_count_their_elements),
        cmocka_unit_test(a_long_trace_stops_growing_and_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
