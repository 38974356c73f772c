#include "core/delta/delta.h"

#include "tests/unit/support/check.h"
#include "tests/unit/support/fake_memory.h"

#define BASE UINT64_C(0x7f0000000000)
#define PAGE(n) (BASE + (n)*MS_PAGE_SIZE)

enum {
    OLD,
    NEW,
};

typedef struct {
    size_t size;
    uint8_t *bytes[2];
    ms_store *stores[2];
    fake_space spaces[2];
    ms_memory memories[2];
    ms_ranges ranges;
    ms_delta delta;
} pair;

static void pair_init(pair *p, size_t size, bool one_store)
{
    *p = (pair){.size = size};
    for (int side = OLD; side <= NEW; side++) {
        p->bytes[side] = calloc(size, 1);
        assert_non_null(p->bytes[side]);
        assert_ok(ms_store_create(&p->stores[side]));
        fake_space_init(&p->spaces[side], BASE, p->bytes[side], size);
        p->memories[side] = fake_memory(p->stores[one_store ? OLD : side], &p->spaces[side]);
    }
}

static void pair_free(pair *p)
{
    ms_delta_free(&p->delta);
    ms_array_free(&p->ranges);
    for (int side = NEW; side >= OLD; side--) {
        ms_memory_free(&p->memories[side]);
        ms_store_free(p->stores[side]);
        free(p->bytes[side]);
    }
}

static void add(pair *p, int side, ms_range range, ms_extent_state state)
{
    fake_memory_add(&p->memories[side], &p->spaces[side], range, state);
}

static ms_error *scan(pair *p, ms_range range)
{
    assert_ok(ms_ranges_add(&p->ranges, range));
    return ms_delta_scan(&p->delta, &p->memories[OLD], &p->memories[NEW], &p->ranges,
                         &(ms_work){.threads = 3});
}

/* Often on or beside the border of a page or a window, where the mistakes are. */
static uint64_t random_offset(uint64_t *seed, size_t size)
{
    uint64_t alignment = (const uint64_t[]){1, MS_PAGE_SIZE, MS_WINDOW_SIZE}[random_below(seed, 3)];
    uint64_t offset = ms_align_down(random_below(seed, size), alignment) + random_below(seed, 3);
    return ms_min(offset ? offset - 1 : 0, size);
}

static ms_range random_range(uint64_t *seed, size_t size)
{
    uint64_t a = random_offset(seed, size), b = random_offset(seed, size);
    if (random_below(seed, 2))
        b = ms_min(a + random_below(seed, 200), size);
    return (ms_range){BASE + ms_min(a, b), BASE + ms_max(a, b)};
}

static void scribble(uint64_t *seed, uint8_t *bytes, size_t size)
{
    for (uint64_t strokes = random_below(seed, 8); strokes--;) {
        ms_range range = random_range(seed, size);
        uint64_t step = (const uint64_t[]){1, 1, 2, 5000}[random_below(seed, 4)];
        for (uint64_t at = range.start; at < range.end; at += step)
            bytes[at - BASE] += 1 + at % 7;
    }
}

static void add_random_extents(pair *p, int side, uint64_t *seed)
{
    const ms_extent_state states[] = {MS_EXTENT_STORED, MS_EXTENT_DEFERRED, MS_EXTENT_ZERO};
    for (uint64_t at = 0, end; at < p->size; at = end) {
        end = random_below(seed, 6) ? ms_max(at + 1, random_offset(seed, p->size)) : p->size;
        ms_extent_state state = states[random_below(seed, 3)];
        if (state == MS_EXTENT_ZERO)
            memset(p->bytes[side] + at, 0, end - at);
        add(p, side, (ms_range){BASE + at, BASE + end}, state);
    }
}

static bool differs(const pair *p, uint64_t address)
{
    return ms_range_has(p->spaces[OLD].range, address) &&
           p->bytes[OLD][address - BASE] != p->bytes[NEW][address - BASE] &&
           MS_FIND(&p->ranges, address);
}

static void check_questions(pair *p, ms_range range)
{
    uint64_t count = 0;
    ms_range first = {range.end, range.end};
    for (uint64_t at = range.end; at-- > range.start;) {
        if (differs(p, at)) {
            count++;
            first = (ms_range){at, first.start == at + 1 ? first.end : at + 1};
        }
    }
    assert_int_equal(ms_delta_count(&p->delta, range), count);
    assert_int_equal(ms_delta_next(&p->delta, range), first.start);
    ms_range run = ms_delta_next_run(&p->delta, range);
    assert_memory_equal(&run, &first, sizeof run);
}

static void check_runs(pair *p)
{
    uint8_t *patched = malloc(p->size);
    assert_non_null(patched);
    memcpy(patched, p->bytes[OLD], p->size);
    uint64_t runs = 0, changed = 0;
    for (ms_range rest = MS_ALL_ADDRESSES, run;
         ms_range_size(run = ms_delta_next_run(&p->delta, rest)); rest.start = run.end) {
        assert_false(differs(p, run.start - 1) || differs(p, run.end));
        for (uint64_t at = run.start; at < run.end; at++) {
            assert_true(differs(p, at));
            patched[at - BASE] = p->bytes[NEW][at - BASE];
        }
        runs++;
        changed += ms_range_size(run);
    }
    MS_EACH (range, &p->ranges)
        assert_true(memcmp(patched + (range->start - BASE), p->bytes[NEW] + (range->start - BASE),
                           ms_range_size(*range)) == 0);
    free(patched);
    assert_int_equal(p->delta.runs, runs);
    assert_int_equal(p->delta.changed, changed);
    assert_false(p->delta.failed || p->delta.unsteady || p->delta.unreadable.count);
}

static void runs_are_exact_and_maximal(void **state)
{
    (void)state;
    for (uint64_t round = 1; round <= 120; round++) {
        uint64_t seed = round;
        bool threaded = round % 60 == 0;
        MS_AUTO(pair_free) pair p;
        pair_init(&p, threaded ? 7 << 20 : 1 + random_below(&seed, round % 4 ? 20000 : 600000),
                  round % 3);
        if (round % 7 == 0)
            ms_store_set_limit(p.stores[OLD], 0);
        scribble(&seed, p.bytes[OLD], p.size);
        add_random_extents(&p, OLD, &seed);
        memcpy(p.bytes[NEW], p.bytes[OLD], p.size);
        scribble(&seed, p.bytes[NEW], p.size);
        add_random_extents(&p, NEW, &seed);
        for (int i = 0; i < 4; i++)
            assert_ok(ms_ranges_add(&p.ranges, random_range(&seed, p.size)));
        assert_ok(scan(&p, round % 5 ? random_range(&seed, p.size) : p.spaces[OLD].range));
        check_runs(&p);
        for (int i = 0; i < (threaded ? 2 : 12); i++)
            check_questions(&p, random_range(&seed, p.size));
    }
}

static void page_numbers_count_only_within_one_store(void **state)
{
    (void)state;
    MS_AUTO(pair_free) pair p;
    pair_init(&p, MS_PAGE_SIZE, false);
    for (int side = OLD; side <= NEW; side++) {
        p.bytes[side][9] = (uint8_t)(1 + side);
        add(&p, side, p.spaces[side].range, MS_EXTENT_STORED);
    }
    assert_int_equal(*p.memories[OLD].extents.items->pages, *p.memories[NEW].extents.items->pages);
    assert_ok(scan(&p, p.spaces[OLD].range));
    assert_int_equal(p.delta.changed, 1);
}

static void shared_pages_and_terabytes_of_zeros_are_skipped(void **state)
{
    (void)state;
    MS_AUTO(pair_free) pair p;
    pair_init(&p, 3 * MS_PAGE_SIZE, true);
    memset(p.bytes[OLD], 7, p.size);
    p.bytes[NEW][2 * MS_PAGE_SIZE] = 7;
    add(&p, OLD, (ms_range){0, BASE}, MS_EXTENT_ZERO);
    add(&p, OLD, (ms_range){PAGE(0), PAGE(2)}, MS_EXTENT_STORED);
    MS_EACH (extent, &p.memories[OLD].extents)
        fake_memory_share(&p.memories[NEW], extent);
    for (int side = OLD; side <= NEW; side++)
        add(&p, side, (ms_range){PAGE(2), PAGE(3)}, MS_EXTENT_STORED);
    assert_ok(scan(&p, (ms_range){0, PAGE(3)}));
    assert_int_equal(p.delta.changed, MS_PAGE_SIZE - 1);
    assert_int_equal(ms_delta_next(&p.delta, MS_ALL_ADDRESSES), PAGE(2) + 1);
}

static void init_against_live(pair *p)
{
    pair_init(p, 8 * MS_PAGE_SIZE, true);
    memset(p->bytes[NEW] + 1, 1, p->size - 1);
    add(p, OLD, p->spaces[OLD].range, MS_EXTENT_ZERO);
    add(p, NEW, p->spaces[NEW].range, MS_EXTENT_DEFERRED);
}

static void a_hole_is_unreadable_and_splits_a_run(void **state)
{
    (void)state;
    MS_AUTO(pair_free) pair p;
    init_against_live(&p);
    p.spaces[NEW].hole = (ms_range){PAGE(3), PAGE(5)};
    assert_ok(scan(&p, p.spaces[NEW].range));
    assert_int_equal(p.delta.unreadable.count, 1);
    assert_memory_equal(p.delta.unreadable.items, &p.spaces[NEW].hole, sizeof(ms_range));
    assert_int_equal(p.delta.changed, 6 * MS_PAGE_SIZE - 1);
    assert_int_equal(p.delta.runs, 2);
}

static void a_failed_space_or_a_missing_range_fails_the_scan(void **state)
{
    (void)state;
    MS_AUTO(pair_free) pair p;
    init_against_live(&p);
    p.spaces[NEW].broken = true;
    assert_fails(scan(&p, p.spaces[NEW].range), "broken");
    assert_fails(scan(&p, (ms_range){PAGE(8), PAGE(9)}), "does not hold");
}

static void a_second_read_that_fails_or_differs_is_flagged(void **state)
{
    (void)state;
    for (int broken = 0; broken < 2; broken++) {
        MS_AUTO(pair_free) pair p;
        init_against_live(&p);
        assert_ok(scan(&p, p.spaces[NEW].range));
        p.spaces[NEW].broken = broken;
        p.bytes[NEW][5] = 0;
        ms_delta_next(&p.delta, MS_ALL_ADDRESSES);
        assert_int_equal(p.delta.failed, broken);
        assert_int_equal(p.delta.unsteady, !broken);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_are_exact_and_maximal),
        cmocka_unit_test(page_numbers_count_only_within_one_store),
        cmocka_unit_test(shared_pages_and_terabytes_of_zeros_are_skipped),
        cmocka_unit_test(a_hole_is_unreadable_and_splits_a_run),
        cmocka_unit_test(a_failed_space_or_a_missing_range_fails_the_scan),
        cmocka_unit_test(a_second_read_that_fails_or_differs_is_flagged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
