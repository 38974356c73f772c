/*
 * The allocator table, on a made-up allocator beside glibc's. Its variable `slots` points at a row
 * of slots, each a word that is 1 while it is in use and then room for a node. The row may be in
 * the array `pool` in .bss, or in a block from malloc.
 */
#include <elf.h>

#include "core/diff/diff.h"
#include "core/elf/tables.h"
#include "core/report/report.h"
#include "core/restore/restore.h"
#include "core/where/where.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/fake_heap.h"

enum {
    WORD = 8,
    SLOT = 3 * WORD,
    SLOT_COUNT = 4,
    ROW = SLOT_COUNT * SLOT,
    BASE = 0x10000000,
    /* The module "rtos", and its variables. */
    BSS = 0x20000000,
    TICKS = BSS,
    SLOTS = BSS + WORD,
    POOL = BSS + 2 * WORD,
    BSS_SIZE = MS_PAGE_SIZE,
};

static unsigned walks;

static bool lives_in(const ms_snapshot *snapshot, const ms_module *module)
{
    (void)snapshot;
    return strcmp(module->name, "rtos") == 0;
}

static ms_error *find_pools(const ms_snapshot *snapshot, ms_ranges *out)
{
    (void)snapshot;
    return ms_ranges_add(out, (ms_range){POOL, POOL + ROW});
}

static ms_error *find_state(ms_blocks *own)
{
    return ms_ranges_add(&own->state, (ms_range){SLOTS, SLOTS + WORD});
}

static ms_error *read_slots(ms_blocks *own, const ms_blocks *earlier, ms_work *work)
{
    (void)earlier;
    (void)work;
    walks++;
    uint64_t row, is_used;
    MS_TRY(find_state(own));
    if (!ms_memory_read_pointer(&own->snapshot->host, SLOTS, &row) || !row)
        return NULL;
    for (uint64_t at = row; at < row + ROW; at += SLOT) {
        assert_true(ms_memory_read_pointer(&own->snapshot->host, at, &is_used));
        MS_TRY(MS_APPEND(&own->all, (ms_block){{at + WORD, at + SLOT},
                                               is_used ? MS_BLOCK_USED : MS_BLOCK_FREE}));
    }
    return ms_blocks_add_segment(own, (ms_range){row, row + ROW});
}

static bool fits(const ms_blocks *blocks, const ms_block *block, uint64_t size)
{
    (void)blocks;
    return size == ms_range_size(block->range);
}

static const ms_allocator slots = {"slots",   .lives_in = lives_in, find_state, read_slots, fits,
                                   find_pools};
extern const ms_allocator ms_glibc_allocator;

/* The linker takes this list, and so leaves out the one in core/alloc/allocators.c. */
const ms_allocator *const ms_allocators[] = {&ms_glibc_allocator, &slots, NULL};

typedef struct {
    fake_heap heap;
    uint8_t bss[BSS_SIZE];
    ms_module *rtos;
    uint64_t row;
    MS_ARRAY(ms_snapshot *) snapshots;
    ms_work work;
    ms_diff *diff;
    ms_text report;
} program;

static int start(void **state)
{
    program *p = *state = calloc(1, sizeof *p);
    assert_non_null(p);
    fake_heap_init(&p->heap, (ms_platform){EM_X86_64, WORD}, BASE, 4 * (size_t)MS_PAGE_SIZE);
    ms_section bss = {{BSS, BSS + BSS_SIZE}, ".bss", .writable = true};
    ms_module header = {"rtos", "rtos", "", p->heap.platform, bss.range, {&bss, 1, 1}};
    ms_tabled_symbol symbols[] = {
        {{{TICKS, SLOTS}, "ticks"}}, {{{SLOTS, POOL}, "slots"}}, {{{POOL, POOL + ROW}, "pool"}}};
    ms_module_tables tables = {&header, symbols, MS_COUNT(symbols)};
    assert_ok(ms_module_set_add_tables(p->heap.module_set, &tables, &p->rtos));
    walks = 0;
    return 0;
}

static int stop(void **state)
{
    program *p = *state;
    ms_diff_drop(&p->diff);
    MS_EACH (snapshot, &p->snapshots)
        ms_snapshot_release(*snapshot);
    ms_array_free(&p->snapshots);
    ms_text_free(&p->report);
    fake_heap_free(&p->heap);
    free(p);
    return 0;
}

static void put(program *p, uint64_t address, uint64_t value)
{
    if (address >= BSS)
        ms_encode_unsigned(p->heap.platform, value, p->bss + (address - BSS), WORD);
    else
        fake_heap_put(&p->heap, address, value);
}

static void put_row(program *p, uint64_t row)
{
    put(p, SLOTS, p->row = row);
}

/* Returns the slot's block. */
static uint64_t set_slot(program *p, uint64_t index, bool is_used)
{
    put(p, p->row + index * SLOT, is_used);
    return p->row + index * SLOT + WORD;
}

static ms_snapshot *save(program *p)
{
    ms_snapshot *snapshot = fake_heap_snapshot(&p->heap);
    assert_ok(MS_APPEND(&p->snapshots, snapshot));
    fake_space source;
    fake_space_init(&source, BSS, p->bss, BSS_SIZE);
    fake_memory_add(&snapshot->host, &source, source.range, MS_EXTENT_STORED);
    assert_ok(MS_APPEND(&snapshot->modules, (ms_loaded_module){source.range, p->rtos, 0, 2}));
    assert_ok(
        MS_APPEND(&snapshot->mappings,
                  (ms_mapping){source.range, MS_READABLE | MS_WRITABLE | MS_PRIVATE, "rtos"}));
    return snapshot;
}

/* Compares `old` with the program as it is now, and returns the changes as CSV. */
static const char *compare(program *p, ms_snapshot *old)
{
    assert_ok(ms_diff_create((ms_named_snapshot){"old", old}, (ms_named_snapshot){"new", save(p)},
                             &(ms_diff_options){0}, &p->work, &p->diff));
    MS_AUTO(ms_sink_free) ms_sink out = ms_sink_to_text(&p->report);
    assert_ok(ms_report_csv(&(ms_report){p->diff, &out, MS_NO_LIMIT}));
    assert_ok(ms_sink_flush(&out));
    return ms_text_string(&p->report);
}

/* In the row at `p->row`: changes the first node, frees the second and allocates the third. */
static void check_diff_of_row(program *p)
{
    uint64_t first = set_slot(p, 0, true), second = set_slot(p, 1, true);
    put(p, p->heap.head, first);
    put(p, first + WORD, second);
    ms_snapshot *old = save(p);
    put(p, first, 7);
    set_slot(p, 1, false);
    uint64_t third = set_slot(p, 2, true);
    put(p, first + WORD, third);

    assert_non_null(strstr(compare(p, old), "head->val"));
    const ms_group *groups = p->diff->groups.items;
    assert_int_equal(p->diff->groups.count, 3);
    const ms_change_kind kinds[] = {MS_MODIFIED, MS_ADDED, MS_REMOVED};
    const uint64_t starts[] = {first, third, second};
    for (size_t i = 0; i < MS_COUNT(kinds); i++) {
        assert_int_equal(groups[i].kind, kinds[i]);
        assert_int_equal(groups[i].class, MS_CLASS_HEAP);
        assert_int_equal(groups[i].place.area, MS_AREA_HEAP);
        assert_int_equal(groups[i].heap.kind, i ? MS_HEAP_BLOCK : MS_HEAP_OBJECT);
        assert_int_equal(groups[i].heap.block.start, starts[i]);
    }
    assert_int_equal(p->diff->totals.hidden[MS_CLASS_ALLOCATOR], 2);
}

static void blocks_in_bss_are_named_and_counted(void **state)
{
    put_row(*state, POOL);
    check_diff_of_row(*state);
}

static void blocks_in_a_block_are_named_and_counted(void **state)
{
    program *p = *state;
    put_row(p, fake_malloc(&p->heap, ROW + 64) + 16);
    check_diff_of_row(p);
}

static void a_change_outside_the_heap_reads_no_blocks(void **state)
{
    program *p = *state;
    put_row(p, POOL);
    ms_snapshot *old = save(p);
    put(p, TICKS, 1);
    assert_non_null(strstr(compare(p, old), "ticks"));
    assert_int_equal(walks, 0);
}

static void a_pool_without_a_segment_is_a_variable(void **state)
{
    program *p = *state;
    ms_snapshot *old = save(p);
    put(p, POOL + WORD, 1);
    assert_non_null(strstr(compare(p, old), "pool+8"));
    assert_int_equal(p->diff->groups.items[0].class, MS_CLASS_GLOBAL);
}

static void a_segment_takes_the_place_of_its_outer_block(void **state)
{
    program *p = *state;
    uint64_t before = fake_malloc(&p->heap, 24), outer = fake_malloc(&p->heap, ROW + 64);
    uint64_t after = fake_malloc(&p->heap, 24), end;
    put_row(p, outer + 16);
    uint64_t inner = set_slot(p, 0, true);
    MS_AUTO(ms_blocks_free) ms_blocks blocks = {0};
    assert_ok(ms_blocks_read(&blocks, save(p), NULL, &p->work));

    assert_ptr_equal(ms_block_allocator(ms_blocks_find(&blocks, before)), &ms_glibc_allocator);
    assert_ptr_equal(ms_block_allocator(ms_blocks_find(&blocks, inner)), &slots);
    assert_ptr_equal(ms_block_allocator(ms_blocks_find(&blocks, after)), &ms_glibc_allocator);
    assert_int_equal(ms_blocks_use(&blocks, outer, &end), MS_BYTES_UNKNOWN);
    assert_int_equal(end, p->row);
    assert_int_equal(ms_blocks_use(&blocks, p->row, &end), MS_BYTES_BOOKKEEPING);
    assert_int_equal(ms_blocks_use(&blocks, inner + SLOT, &end), MS_BYTES_FREE);
    assert_int_equal(ms_blocks_use(&blocks, p->row + ROW, &end), MS_BYTES_UNKNOWN);
    assert_int_equal(end, after - WORD);
}

static void an_outer_block_is_not_freed_by_being_divided(void **state)
{
    program *p = *state;
    uint64_t outer = fake_malloc(&p->heap, ROW);
    ms_snapshot *old = save(p);
    put_row(p, outer);
    set_slot(p, 0, true);
    compare(p, old);
    assert_int_equal(p->diff->blocks.allocated.count, 1);
    assert_int_equal(p->diff->blocks.freed.count, 0);
}

static void a_segment_that_has_no_room_is_left_out(void **state)
{
    program *p = *state;
    uint64_t small = fake_malloc(&p->heap, 24), freed = fake_malloc(&p->heap, ROW);
    fake_free(&p->heap, freed, MS_GLIBC_TCACHE);
    const uint64_t rows[] = {small, freed};
    for (size_t i = 0; i < MS_COUNT(rows); i++) {
        put_row(p, rows[i]);
        MS_AUTO(ms_blocks_free) ms_blocks blocks = {0};
        assert_ok(ms_blocks_read(&blocks, save(p), NULL, &p->work));
        assert_int_equal(blocks.segments.count, 1);
        assert_int_equal(ms_blocks_find(&blocks, rows[i] + WORD)->range.start, rows[i]);
    }
}

static void blocks_in_bss_are_paired_by_their_pointers(void **state)
{
    program *p = *state;
    put_row(p, POOL);
    uint64_t first = set_slot(p, 0, true);
    put(p, p->heap.head, first);
    put(p, first, 5);
    ms_snapshot *old = save(p);
    old->process_id++;
    put(p, set_slot(p, 0, false), 0);
    uint64_t moved = set_slot(p, 2, true);
    put(p, p->heap.head, moved);
    put(p, moved, 6);
    set_slot(p, 3, true);

    assert_non_null(strstr(compare(p, old), "head->val"));
    assert_int_equal(ms_diff_visible(p->diff), 1);
    assert_int_equal(p->diff->groups.count, 2);
    const ms_group *lone = &p->diff->groups.items[1];
    assert_int_equal(lone->range.start, moved + SLOT);
    assert_int_equal(lone->class, MS_CLASS_HEAP);
}

static void restore_refuses_a_free_block_in_bss(void **state)
{
    program *p = *state;
    put_row(p, POOL);
    uint64_t block = set_slot(p, 0, true);
    ms_snapshot *saved = save(p);
    put(p, set_slot(p, 0, false), 9);
    ms_snapshot *present = save(p);
    ms_selection only = {.ranges = {&(ms_range){block, block + WORD}, 1, 1}};
    MS_AUTO(ms_restore_free) ms_restore plan = {0};
    assert_ok(ms_restore_plan_host(&plan, saved, present, &only, false, &p->work));
    assert_true(plan.may_hit_free_block);
    assert_fails(ms_restore_check_heap(&plan, present, &p->work), "is free");
}

static void where_finds_a_block_in_bss(void **state)
{
    program *p = *state;
    put_row(p, POOL);
    uint64_t block = set_slot(p, 1, true);
    put(p, p->heap.head, block);
    MS_AUTO(ms_address_info_free) ms_address_info info = {0};
    assert_ok(ms_address_info_find(&info, save(p), block + WORD, &p->work));
    assert_string_equal(info.place.section->name, ".bss");
    assert_int_equal(info.block->range.start, block);
    assert_int_equal(info.owner_count, 1);
    assert_string_equal(info.owners[0].object.type->name, "struct node");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start, stop)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(blocks_in_bss_are_named_and_counted),
        TEST(blocks_in_a_block_are_named_and_counted),
        TEST(a_change_outside_the_heap_reads_no_blocks),
        TEST(a_pool_without_a_segment_is_a_variable),
        TEST(a_segment_takes_the_place_of_its_outer_block),
        TEST(an_outer_block_is_not_freed_by_being_divided),
        TEST(a_segment_that_has_no_room_is_left_out),
        TEST(blocks_in_bss_are_paired_by_their_pointers),
        TEST(restore_refuses_a_free_block_in_bss),
        TEST(where_finds_a_block_in_bss),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
