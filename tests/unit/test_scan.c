#include "core/where/scan.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/fake_memory.h"

#define BASE UINT64_C(0x10000000)
#define SIZE (2 * MS_WINDOW_SIZE + 5 * MS_PAGE_SIZE)

enum {
    ROUNDS = 60,
};

static uint8_t bytes[SIZE];
static bool is_held[SIZE];

/* Extents of every state, with gaps, that start and end anywhere. Few values, so that many match.
 */
static void make_memory(uint64_t *seed, fake_space *source, ms_memory *memory)
{
    memset(is_held, 0, sizeof is_held);
    for (size_t i = 0; i < SIZE; i++)
        bytes[i] = random_below(seed, 3) ? 0 : (uint8_t)(1 + random_below(seed, 2));
    for (uint64_t at = random_below(seed, 9), end; at < SIZE; at = end) {
        end = ms_min(SIZE, at + 1 + random_below(seed, random_below(seed, 2) ? 20 : SIZE));
        ms_extent_state state = (ms_extent_state)random_below(seed, MS_EXTENT_DEFERRED + 2);
        if (state > MS_EXTENT_DEFERRED)
            continue;
        if (state == MS_EXTENT_ZERO)
            memset(bytes + at, 0, end - at);
        memset(is_held + at, state != MS_EXTENT_UNREADABLE, end - at);
        fake_memory_add(memory, source, (ms_range){BASE + at, BASE + end}, state);
    }
}

static ms_needle make_needle(uint64_t *seed, ms_platform platform)
{
    const uint8_t *sample = bytes + random_below(seed, SIZE - 16);
    if (random_below(seed, 2))
        return (ms_needle){1 + random_below(seed, 12), sample};
    size_t size = (size_t)1 << random_below(seed, 4);
    uint64_t low = ms_decode_unsigned(platform, sample, size);
    uint64_t span = random_below(seed, 2) ? 0 : UINT64_C(1) << random_below(seed, 8 * size - 2);
    return (ms_needle){size, NULL, low, low + span};
}

static bool lies_at(const ms_needle *needle, ms_platform platform, size_t at)
{
    if (at + needle->size > SIZE || memchr(is_held + at, false, needle->size))
        return false;
    if (needle->bytes)
        return memcmp(bytes + at, needle->bytes, needle->size) == 0;
    uint64_t value = ms_decode_unsigned(platform, bytes + at, needle->size);
    return at % needle->size == 0 && value >= needle->low && value <= needle->high;
}

static void check_hits(ms_hits *hits, ms_range counted)
{
    ms_platform platform = hits->memory->platform;
    uint64_t total = 0, within = 0, from = 0;
    ms_scan_hit hit;
    bool found;
    for (size_t at = 0; at < SIZE; at++) {
        bool is_first = lies_at(&hits->needles.items[0], platform, at);
        if (!is_first && !lies_at(&hits->needles.items[1], platform, at))
            continue;
        total++;
        within += ms_range_has(counted, BASE + at);
        assert_ok(ms_hits_next(hits, from, &hit, &found));
        assert_true(found && hit.address == BASE + at && hit.needle == !is_first);
        from = hit.address + 1;
    }
    assert_ok(ms_hits_next(hits, from, &hit, &found));
    assert_false(found);
    assert_int_equal(hits->total, total);
    assert_ok(ms_hits_count(hits, counted, &total));
    assert_int_equal(total, within);
}

static void a_scan_finds_what_a_plain_loop_does(void **state)
{
    (void)state;
    for (uint64_t round = 1; round <= ROUNDS; round++) {
        uint64_t seed = round;
        MS_AUTO(ms_store_drop) ms_store *store = NULL;
        assert_ok(ms_store_create(&store));
        fake_space source;
        fake_space_init(&source, BASE, bytes, SIZE);
        ms_platform platform = source.space.platform;
        source.space.platform.big_endian = platform.big_endian = round % 2;
        MS_AUTO(ms_memory_free) ms_memory memory = fake_memory(store, &source);
        make_memory(&seed, &source, &memory);
        ms_needles needles = {.count = 2};
        for (size_t n = 0; n < needles.count; n++)
            needles.items[n] = make_needle(&seed, platform);
        MS_AUTO(ms_hits_free) ms_hits hits = {0};
        assert_ok(ms_hits_find(&hits, &memory, &needles, &(ms_work){.threads = 2}));
        uint64_t start = BASE + random_below(&seed, SIZE);
        check_hits(&hits, (ms_range){start, start + random_below(&seed, SIZE)});
    }
}

static void a_page_that_fails_late_is_reported_and_hides_no_other(void **state)
{
    (void)state;
    fake_space source;
    memset(bytes, 7, SIZE);
    fake_space_init(&source, BASE, bytes, SIZE);
    source.hole = (ms_range){BASE + 3 * MS_PAGE_SIZE, BASE + 5 * MS_PAGE_SIZE};
    MS_AUTO(ms_memory_free) ms_memory memory = fake_memory(NULL, &source);
    fake_memory_add(&memory, &source, source.range, MS_EXTENT_DEFERRED);
    MS_AUTO(ms_hits_free) ms_hits hits = {0};
    assert_ok(ms_hits_find(&hits, &memory, &(ms_needles){{{2, bytes}}, 1}, &(ms_work){0}));
    assert_int_equal(hits.searched, SIZE - ms_range_size(source.hole));
    assert_int_equal(hits.total, hits.searched - 2);
    assert_int_equal(hits.unreadable.count, 1);
    assert_memory_equal(hits.unreadable.items, &source.hole, sizeof source.hole);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_scan_finds_what_a_plain_loop_does),
        cmocka_unit_test(a_page_that_fails_late_is_reported_and_hides_no_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
