#include <elf.h>
#include <inttypes.h>
#include <stdio.h>

#include "core/diff/diff.h"
#include "core/select/selection.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/fake_heap.h"

enum {
    BASE = 0x10000000,
    SMALL_HEAP = 4 * MS_PAGE_SIZE,
};

static const ms_platform platforms[] = {
    {EM_X86_64, 8, false}, {EM_386, 4, false}, {EM_ARM, 4, true}, {EM_S390, 8, true}};

/* All that can be read from a fake heap as it is now. */
typedef struct {
    ms_snapshot *snapshot;
    ms_blocks blocks;
    ms_address_map *address_map;
    ms_graph *graph;
    ms_work work;
    ms_text name, path;
} view;

static void look(view *out, fake_heap *heap, const view *earlier)
{
    *out = (view){.snapshot = fake_heap_snapshot(heap)};
    assert_ok(
        ms_blocks_read(&out->blocks, out->snapshot, earlier ? &earlier->blocks : NULL, &out->work));
    assert_ok(ms_address_map_create(out->snapshot, &out->address_map));
    assert_ok(ms_graph_create(&out->blocks, out->address_map, NULL, NULL, &out->work, &out->graph));
}

static void forget(view *seen)
{
    ms_text_free(&seen->name);
    ms_text_free(&seen->path);
    ms_graph_free(seen->graph);
    ms_address_map_release(seen->address_map);
    ms_blocks_free(&seen->blocks);
    ms_snapshot_release(seen->snapshot);
}

static int list_at(const view *seen, uint64_t address)
{
    const ms_block *block = ms_blocks_find(&seen->blocks, address);
    if (!block || block->range.start != address)
        return -1;
    assert_int_equal(block->state, block->list ? MS_BLOCK_FREE : MS_BLOCK_USED);
    return block->list;
}

static const char *path_at(view *seen, uint64_t address, ms_path_style style)
{
    ms_node_id id = ms_graph_find(seen->graph, address).node;
    ms_object object;
    ms_text_truncate(&seen->path, 0);
    if (!id)
        return "";
    assert_ok(ms_graph_object(seen->graph, id, style, &seen->name, &object));
    MS_AUTO(ms_path_free) ms_path path = {&object};
    ms_path_push(&path, (ms_step){MS_STEP_MEMBER, "val"});
    ms_path_format(&seen->path, &path);
    return ms_text_string(&seen->path);
}

static ms_error *resolve(view *seen, const char *what, uint64_t *address)
{
    ms_memory_space memory = ms_memory_as_space(&seen->snapshot->host);
    ms_scope scope = {seen->snapshot, &memory.space};
    MS_AUTO(ms_selection_free) ms_selection selection = {0};
    ms_resolved resolved;
    MS_TRY(ms_resolve(&scope, what, &selection, &resolved));
    *address = resolved.range.start;
    return NULL;
}

static void make_list(fake_heap *heap, uint64_t *nodes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        nodes[i] = fake_malloc(heap, 2 * heap->word);
        fake_heap_put(heap, i ? nodes[i - 1] + heap->word : heap->head, nodes[i]);
    }
}

static void every_kind_of_free_block_is_found(void **unused)
{
    (void)unused;
    static const ms_glibc_list lists[] = {MS_GLIBC_NO_LIST, MS_GLIBC_TCACHE, MS_GLIBC_FASTBIN,
                                          MS_GLIBC_TCACHE,  MS_GLIBC_BIN,    MS_GLIBC_NO_LIST,
                                          MS_GLIBC_FASTBIN};
    for (size_t p = 0; p < MS_COUNT(platforms); p++) {
        fake_heap heap;
        fake_heap_init(&heap, platforms[p], BASE, SMALL_HEAP);
        uint64_t blocks[MS_COUNT(lists)], end;
        for (size_t i = 0; i < MS_COUNT(lists); i++)
            blocks[i] = fake_malloc(&heap, 40);
        for (size_t i = 0; i < MS_COUNT(lists); i++)
            if (lists[i] != MS_GLIBC_NO_LIST)
                fake_free(&heap, blocks[i], lists[i]);
        view seen;
        look(&seen, &heap, NULL);
        for (size_t i = 0; i < MS_COUNT(lists); i++)
            assert_int_equal(list_at(&seen, blocks[i]), lists[i]);
        assert_int_equal(ms_blocks_find(&seen.blocks, heap.cache)->state, MS_BLOCK_INTERNAL);
        assert_int_equal(list_at(&seen, heap.top + 2 * heap.word), MS_GLIBC_TOP);
        assert_int_equal(seen.blocks.damage.count, 0);
        assert_int_equal(ms_blocks_use(&seen.blocks, blocks[0], &end), MS_BYTES_USED);
        assert_int_equal(end, blocks[1] - heap.word);
        assert_int_equal(ms_blocks_use(&seen.blocks, end, &end), MS_BYTES_BOOKKEEPING);
        assert_int_equal(ms_blocks_use(&seen.blocks, blocks[1], &end), MS_BYTES_BOOKKEEPING);
        assert_int_equal(ms_blocks_use(&seen.blocks, end, &end), MS_BYTES_FREE);
        assert_int_equal(ms_blocks_use(&seen.blocks, heap.top_field, &end), MS_BYTES_BOOKKEEPING);
        assert_int_equal(ms_blocks_use(&seen.blocks, heap.head, &end), MS_BYTES_UNKNOWN);
        forget(&seen);
        fake_heap_free(&heap);
    }
}

/* As when it is cut from a free chunk that has too little over to be split. */
static void a_cache_in_a_larger_chunk_is_found(void **unused)
{
    (void)unused;
    fake_heap heap;
    fake_heap_init(&heap, platforms[0], BASE, SMALL_HEAP);
    heap.top = heap.cache - 2 * heap.word;
    assert_int_equal(fake_malloc(&heap, 64 * (2 + heap.word) + heap.alignment), heap.cache);
    fake_heap_put(&heap, heap.top - heap.word, 0); /* the old top's size */
    uint64_t block = fake_malloc(&heap, 24);
    fake_free(&heap, block, MS_GLIBC_TCACHE);
    view seen;
    look(&seen, &heap, NULL);
    assert_int_equal(list_at(&seen, block), MS_GLIBC_TCACHE);
    forget(&seen);
    fake_heap_free(&heap);
}

static void a_damaged_header_is_bridged_or_admitted(void **unused)
{
    (void)unused;
    /* Text; an off-by-one terminator; a plausible size; and a cleared in-use flag. */
    static const uint64_t fields[] = {0x4141414141414141, 0x100, 0x141, 0x110};
    for (size_t f = 0; f < MS_COUNT(fields); f++) {
        fake_heap heap;
        fake_heap_init(&heap, platforms[0], BASE, SMALL_HEAP);
        uint64_t blocks[5];
        for (size_t i = 0; i < MS_COUNT(blocks); i++)
            blocks[i] = fake_malloc(&heap, 0x108);
        view before, after, alone;
        look(&before, &heap, NULL);
        fake_heap_put(&heap, blocks[1] - 8, fields[f]);
        look(&after, &heap, &before);
        assert_int_equal(after.blocks.damage.count, 1);
        assert_int_equal(after.blocks.damage.items[0].block, blocks[1]);
        for (size_t i = 0; i < MS_COUNT(blocks); i++)
            assert_int_equal(list_at(&after, blocks[i]), MS_GLIBC_NO_LIST);
        look(&alone, &heap, NULL);
        assert_int_equal(alone.blocks.damage.count, 1);
        assert_null(ms_blocks_find(&alone.blocks, blocks[3]));
        assert_non_null(MS_FIND(&alone.blocks.unknown, blocks[3]));
        forget(&alone);
        forget(&after);
        forget(&before);
        fake_heap_free(&heap);
    }
}

static void blocks_behind_damage_neither_come_nor_go_without_a_map(void **unused)
{
    (void)unused;
    fake_heap heap;
    fake_heap_init(&heap, platforms[0], BASE, SMALL_HEAP);
    uint64_t first = fake_malloc(&heap, 24), size = fake_heap_get(&heap, first - 8);
    fake_malloc(&heap, 24);
    fake_heap_put(&heap, first - 8, 0x4141);
    ms_snapshot *damaged = fake_heap_snapshot(&heap);
    damaged->mappings.count = 0;
    fake_heap_put(&heap, first - 8, size);
    fake_malloc(&heap, 200);
    ms_snapshot *mended = fake_heap_snapshot(&heap);

    ms_work work = {0};
    ms_diff *diff;
    assert_ok(ms_diff_create((ms_named_snapshot){"old", damaged},
                             (ms_named_snapshot){"new", mended}, &(ms_diff_options){0}, &work,
                             &diff));
    assert_int_equal(diff->blocks.allocated.count, 1);
    assert_int_equal(diff->blocks.allocated.size, 200);
    assert_int_equal(diff->blocks.freed.count, 0);
    ms_diff_free(diff);
    ms_snapshot_release(mended);
    ms_snapshot_release(damaged);
    fake_heap_free(&heap);
}

static void a_broken_or_circular_free_list_loses_no_block(void **unused)
{
    (void)unused;
    for (int is_cycle = 0; is_cycle < 2; is_cycle++) {
        fake_heap heap;
        fake_heap_init(&heap, platforms[0], BASE, SMALL_HEAP);
        uint64_t blocks[3];
        for (size_t i = 0; i < MS_COUNT(blocks); i++)
            fake_free(&heap, blocks[i] = fake_malloc(&heap, 24), MS_GLIBC_TCACHE);
        view before, after;
        look(&before, &heap, NULL);
        fake_heap_put(&heap, blocks[2], is_cycle ? blocks[2] ^ blocks[2] >> 12 : 0);
        look(&after, &heap, &before);
        assert_int_equal(after.blocks.damage.count, 1);
        assert_int_equal(after.blocks.damage.items[0].kind,
                         is_cycle ? MS_DAMAGE_DOUBLE_FREE : MS_DAMAGE_LINK);
        for (size_t i = 0; i < MS_COUNT(blocks); i++)
            assert_int_equal(list_at(&after, blocks[i]), MS_GLIBC_TCACHE);
        forget(&after);
        forget(&before);
        fake_heap_free(&heap);
    }
}

static void a_deep_circular_list_is_spelled_and_read_back(void **unused)
{
    (void)unused;
    static uint64_t nodes[100000];
    for (size_t p = 0; p < 3; p++) {
        fake_heap heap;
        fake_heap_init(&heap, platforms[p], BASE, 4 << 20);
        make_list(&heap, nodes, MS_COUNT(nodes));
        fake_heap_put(&heap, nodes[MS_COUNT(nodes) - 1] + heap.word, nodes[0]);
        view seen;
        look(&seen, &heap, NULL);
        assert_string_equal(path_at(&seen, nodes[2], MS_PATH_SHORT), "head->next->next->val");
        assert_string_equal(path_at(&seen, nodes[4], MS_PATH_SHORT), "head->next{4}->val");
        assert_string_equal(path_at(&seen, nodes[4], MS_PATH_EXACT),
                            "head->next->next->next->next->val");
        assert_string_equal(path_at(&seen, nodes[99999], MS_PATH_SHORT), "head->next{99999}->val");
        char cast[64];
        snprintf(cast, sizeof cast, "((struct node *)0x%" PRIx64 ")->val", nodes[99999]);
        assert_string_equal(path_at(&seen, nodes[99999], MS_PATH_EXACT), cast);
        uint64_t address;
        assert_ok(resolve(&seen, cast, &address));
        assert_int_equal(address, nodes[99999]);
        assert_ok(resolve(&seen, "head->next{777}->val", &address));
        assert_int_equal(address, nodes[777]);
        if (p == 0) {
            assert_ok(resolve(&seen, "head->next{1000000000000000005}->val", &address));
            assert_int_equal(address, nodes[5]);
            assert_fails(resolve(&seen, "head{3}", &address), "cannot understand");
            assert_fails(resolve(&seen, "head->next{0}", &address), "cannot understand");
        }
        forget(&seen);
        fake_heap_free(&heap);
    }
}

static void nothing_is_named_through_a_free_block(void **unused)
{
    (void)unused;
    fake_heap heap;
    fake_heap_init(&heap, platforms[0], BASE, SMALL_HEAP);
    uint64_t nodes[3];
    make_list(&heap, nodes, 3);
    fake_free(&heap, nodes[1], MS_GLIBC_FASTBIN); /* which leaves its `next` in place */
    view seen;
    look(&seen, &heap, NULL);
    assert_string_equal(path_at(&seen, nodes[0], MS_PATH_EXACT), "head->val");
    assert_string_equal(path_at(&seen, nodes[1], MS_PATH_EXACT), "");
    assert_string_equal(path_at(&seen, nodes[2], MS_PATH_EXACT), "");
    assert_int_not_equal(ms_graph_find_dangling(seen.graph, nodes[1] + 8), 0);
    forget(&seen);
    fake_heap_free(&heap);
}

static void check_invariants(view *seen, const fake_heap *heap)
{
    uint64_t end = heap->range.start;
    MS_EACH (block, &seen->blocks.all) {
        assert_true(end <= block->range.start && block->range.start < block->range.end);
        assert_ptr_equal(ms_blocks_find(&seen->blocks, block->range.start), block);
        end = block->range.end;
    }
    assert_true(end <= heap->range.end);
    for (uint64_t at = heap->start; at < heap->range.end; at = end) {
        ms_blocks_use(&seen->blocks, at, &end);
        ms_heap_owner owner = ms_graph_find(seen->graph, at);
        assert_true(end > at && ms_range_has(owner.holds, at));
        end = ms_min(end, owner.holds.end);
        ms_node node;
        uint64_t address;
        if (!owner.node)
            continue;
        assert_ok(ms_graph_node(seen->graph, owner.node, &node));
        assert_ok(resolve(seen, path_at(seen, at, MS_PATH_SHORT), &address));
        assert_int_equal(address, node.range.start);
    }
}

static void any_bytes_give_a_consistent_answer(void **unused)
{
    (void)unused;
    uint64_t random = 4, nodes[100];
    for (size_t round = 0; round < 600; round++) {
        fake_heap heap;
        fake_heap_init(&heap, platforms[round % MS_COUNT(platforms)], BASE, SMALL_HEAP);
        make_list(&heap, nodes, MS_COUNT(nodes));
        for (size_t i = 90; i < 96; i++)
            fake_free(&heap, nodes[i], i % 2 ? MS_GLIBC_TCACHE : MS_GLIBC_FASTBIN);
        view before, after;
        look(&before, &heap, NULL);
        uint64_t words = (heap.top - heap.arena) / heap.word + 16;
        for (uint64_t hits = 1 + random_below(&random, 40); hits; hits--) {
            uint64_t at = heap.arena - 64 + random_below(&random, words) * heap.word;
            uint64_t values[] = {random_next(&random), random_below(&random, 200),
                                 heap.start + random_below(&random, 1024) * heap.word,
                                 fake_heap_get(&heap, at) ^ 1 << random_below(&random, 8)};
            fake_heap_put(&heap, at, values[random_below(&random, MS_COUNT(values))]);
        }
        look(&after, &heap, round % 3 ? &before : NULL);
        check_invariants(&after, &heap);
        forget(&after);
        forget(&before);
        fake_heap_free(&heap);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_free_block_is_found),
        cmocka_unit_test(a_cache_in_a_larger_chunk_is_found),
        cmocka_unit_test(a_damaged_header_is_bridged_or_admitted),
        cmocka_unit_test(blocks_behind_damage_neither_come_nor_go_without_a_map),
        cmocka_unit_test(a_broken_or_circular_free_list_loses_no_block),
        cmocka_unit_test(a_deep_circular_list_is_spelled_and_read_back),
        cmocka_unit_test(nothing_is_named_through_a_free_block),
        cmocka_unit_test(any_bytes_give_a_consistent_answer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
