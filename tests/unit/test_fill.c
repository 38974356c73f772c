#include <fcntl.h>
#include <sys/mman.h>

#include "core/capture/fill.h"
#include "core/linux/pagemap.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/fake_memory.h"

#define BASE UINT64_C(0x10000000)
#define PAGES 1500
#define SIZE (PAGES * MS_PAGE_SIZE)

static uint8_t bytes[SIZE], copied[SIZE];

static uint64_t stored(ms_store *store)
{
    return ms_store_get_usage(store).in_memory + ms_store_get_usage(store).on_disk;
}

static void scribble(uint64_t *seed, uint64_t count)
{
    while (count--)
        bytes[random_below(seed, SIZE)] ^= (uint8_t)(1 + random_below(seed, 255));
}

/* Readable exactly where it was asked for and the space could be read, and equal there. */
static void check_memory(ms_memory *memory, const ms_ranges *asked, ms_range hole)
{
    MS_AUTO(ms_array_free) ms_ranges held = {0}, readable = {0}, expected = {0};
    assert_ok(ms_memory_ranges(memory, MS_ANY_STATE, &held));
    assert_ok(ms_memory_ranges(memory, MS_READABLE_STATES, &readable));
    assert_ok(ms_ranges_add_difference(&expected, asked, &(ms_ranges){&hole, 1, 1}));
    assert_int_equal(held.count, asked->count);
    assert_memory_equal(held.items, asked->items, held.count * sizeof(ms_range));
    assert_int_equal(readable.count, expected.count);
    assert_memory_equal(readable.items, expected.items, readable.count * sizeof(ms_range));
    MS_EACH (range, &readable) {
        assert_ok(ms_memory_copy(memory, *range, copied));
        assert_true(memcmp(copied, bytes + (range->start - BASE), ms_range_size(*range)) == 0);
    }
}

static void many_small_ranges_share_their_pages(void **state)
{
    (void)state;
    uint64_t seed = 5;
    MS_AUTO(ms_store_drop) ms_store *store = NULL;
    MS_AUTO(ms_array_free) ms_ranges asked = {0};
    assert_ok(ms_store_create(&store));
    scribble(&seed, SIZE);
    fake_space space;
    fake_space_init(&space, BASE, bytes, SIZE);
    space.hole = (ms_range){BASE + 7 * MS_PAGE_SIZE, BASE + 8 * MS_PAGE_SIZE};
    for (uint64_t at = 3; at < 100 * MS_PAGE_SIZE - 24; at += 25 + random_below(&seed, 40))
        assert_ok(ms_ranges_add(&asked, (ms_range){BASE + at, BASE + at + 24}));
    ms_memory memory = fake_memory(store, &space);
    assert_ok(ms_memory_fill(&memory, &(ms_fill){&space.space, &asked}, &(ms_work){.threads = 4}));
    check_memory(&memory, &asked, space.hole);
    assert_true(stored(store) <= 100 * MS_PAGE_SIZE);
    ms_memory_free(&memory);
}

static void any_ranges_are_copied_around_holes_and_past_the_budget(void **state)
{
    (void)state;
    uint64_t seed = 3;
    for (int round = 0; round < 20; round++) {
        MS_AUTO(ms_store_drop) ms_store *store = NULL;
        assert_ok(ms_store_create(&store));
        ms_store_set_limit(store, random_below(&seed, SIZE));
        memset(bytes, 0, sizeof bytes);
        scribble(&seed, PAGES);
        fake_space space;
        fake_space_init(&space, BASE, bytes, SIZE);
        space.hole.start = BASE + random_below(&seed, PAGES - 3) * MS_PAGE_SIZE;
        space.hole.end = space.hole.start + (1 + random_below(&seed, 3)) * MS_PAGE_SIZE;
        MS_AUTO(ms_array_free) ms_ranges asked = {0};
        for (int i = 0; i < 6; i++) {
            uint64_t start = random_below(&seed, SIZE - 1),
                     size = 1 + random_below(&seed, i % 2 ? SIZE : 100);
            assert_ok(
                ms_ranges_add(&asked, (ms_range){BASE + start, BASE + ms_min(SIZE, start + size)}));
        }

        ms_work work = {.threads = 4};
        ms_memory first = fake_memory(store, &space), second = fake_memory(store, &space);
        assert_ok(ms_memory_fill(&first, &(ms_fill){&space.space, &asked}, &work));
        check_memory(&first, &asked, space.hole);
        assert_true(ms_store_get_usage(store).in_memory <= ms_store_get_usage(store).limit);

        uint64_t before = stored(store);
        scribble(&seed, 10);
        assert_ok(ms_memory_fill(&second, &(ms_fill){&space.space, &asked, .base = &first}, &work));
        assert_true(stored(store) - before <= 12 * MS_PAGE_SIZE);
        ms_memory_free(&first);
        check_memory(&second, &asked, space.hole);
        ms_memory_free(&second);
        assert_int_equal(stored(store), 0);
    }
}

static void zero_pages_are_not_stored_and_unchanged_ones_not_read(void **state)
{
    (void)state;
    MS_AUTO(ms_store_drop) ms_store *store = NULL;
    assert_ok(ms_store_create(&store));
    memset(bytes, 0, sizeof bytes);
    bytes[0] = bytes[SIZE - 1] = 1;
    fake_space space;
    fake_space_init(&space, BASE, bytes, SIZE);
    ms_ranges all = {&(ms_range){BASE, BASE + SIZE}, 1, 1};
    ms_ranges unchanged = {&(ms_range){BASE + MS_PAGE_SIZE, BASE + SIZE}, 1, 1};
    ms_work work = {0};
    MS_AUTO(ms_memory_free) ms_memory first = fake_memory(store, &space), second = first;
    assert_ok(ms_memory_fill(&first, &(ms_fill){&space.space, &all}, &work));
    assert_int_equal(stored(store), 2 * MS_PAGE_SIZE);

    bytes[1] = 2;
    space.bytes_read = 0;
    assert_ok(ms_memory_fill(
        &second, &(ms_fill){&space.space, &all, .base = &first, .unchanged = &unchanged}, &work));
    assert_int_equal(space.bytes_read, MS_PAGE_SIZE);
    check_memory(&second, &all, (ms_range){0, 1});
}

static void a_failed_fill_keeps_no_pages(void **state)
{
    (void)state;
    MS_AUTO(ms_store_drop) ms_store *store = NULL;
    assert_ok(ms_store_create(&store));
    fake_space space;
    fake_space_init(&space, BASE, bytes, SIZE);
    ms_ranges all = {&(ms_range){BASE, BASE + SIZE}, 1, 1};
    ms_memory memory = fake_memory(store, &space);
    assert_fails(
        ms_memory_fill(&memory, &(ms_fill){&space.space, &all}, &(ms_work){.cancelled = true}),
        "interrupted");
    ms_ranges vast = {&(ms_range){0, UINT64_C(1) << 60}, 1, 1};
    assert_fails(ms_memory_fill(&memory, &(ms_fill){&space.space, &vast}, &(ms_work){0}), "1 EiB");
    assert_int_equal(space.bytes_read, 0);
    assert_int_equal(memory.extents.count, 0);
    assert_int_equal(stored(store), 0);
}

static void both_ways_of_listing_touched_pages_find_them(void **state)
{
    (void)state;
    size_t page = (size_t)sysconf(_SC_PAGESIZE), size = 20000 * page;
    uint8_t *mapped = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(mapped != MAP_FAILED);
    madvise(mapped, size, MADV_NOHUGEPAGE);
    mapped[3 * page] = mapped[19999 * page] = 1;
    uint64_t start = (uintptr_t)mapped;
    ms_range whole = {start, start + size};
    const ms_range expected[] = {{start + 3 * page, start + 4 * page},
                                 {start + 19999 * page, whole.end}};
    MS_AUTO(ms_close_fd) int fd = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    MS_AUTO(ms_array_free) ms_ranges scanned = {0}, listed = {0};
    assert_ok(ms_pagemap_touched(fd, &(ms_ranges){&whole, 1, 1}, &(ms_work){0}, &scanned));
    assert_ok(ms_pagemap_read_touched(fd, whole, &(ms_work){0}, &listed));
    assert_true(scanned.count == 2 && listed.count == 2);
    assert_memory_equal(scanned.items, expected, sizeof expected);
    assert_memory_equal(listed.items, expected, sizeof expected);
    munmap(mapped, size);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(many_small_ranges_share_their_pages),
        cmocka_unit_test(any_ranges_are_copied_around_holes_and_past_the_budget),
        cmocka_unit_test(zero_pages_are_not_stored_and_unchanged_ones_not_read),
        cmocka_unit_test(a_failed_fill_keeps_no_pages),
        cmocka_unit_test(both_ways_of_listing_touched_pages_find_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
