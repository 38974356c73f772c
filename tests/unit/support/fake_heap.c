#include "tests/unit/support/fake_heap.h"

#include <elf.h>

#include "core/elf/tables.h"
#include "tests/unit/support/check.h"

enum {
    BINS = 127,
    CACHE_BINS = 64,
    CACHE_KEY = 0x5ca1ab1e,
};

void fake_heap_put(fake_heap *heap, uint64_t address, uint64_t value)
{
    assert_true(address >= heap->range.start && address + heap->word <= heap->range.end);
    ms_encode_unsigned(heap->platform, value, heap->bytes + (address - heap->range.start),
                       heap->word);
}

uint64_t fake_heap_get(const fake_heap *heap, uint64_t address)
{
    return ms_decode_unsigned(heap->platform, heap->bytes + (address - heap->range.start),
                              heap->word);
}

static const ms_type *node_pointer(fake_heap *heap)
{
    ms_types *types = ms_module_set_types(heap->module_set);
    ms_member *members = ms_arena_alloc(ms_types_arena(types), 2 * sizeof *members);
    ms_type record = {.kind = MS_TYPE_STRUCT,
                      .name = "struct node",
                      .size = 2 * heap->word,
                      .members = members,
                      .member_count = 2};
    const ms_type *node, *pointer, *number;
    assert_non_null(members);
    assert_ok(ms_types_add(types, &record, &node));
    assert_ok(ms_types_pointer_to(types, node, heap->platform, &pointer));
    assert_ok(ms_types_builtin(types, "long", heap->platform, &number));
    members[0] = (ms_member){"val", number, 0};
    members[1] = (ms_member){"next", pointer, heap->word};
    return pointer;
}

static ms_module *add_module(fake_heap *heap, const char *name, const ms_type *head)
{
    ms_section data = {{0, MS_PAGE_SIZE}, ".data", .writable = true, .has_contents = true};
    ms_module header = {name, name, "", heap->platform, data.range, {&data, 1, 1}}, *module;
    ms_tabled_symbol symbol = {{{0, heap->word}, "head", .kind = MS_SYMBOL_DATA}, head};
    const ms_type *node = head ? ms_type_pointee(head) : NULL;
    ms_named_type named = {node ? node->name : NULL, node};
    ms_module_tables tables = {&header, &symbol, head != NULL, &named, head != NULL};
    assert_ok(ms_module_set_add_tables(heap->module_set, &tables, &module));
    return module;
}

static void set_top(fake_heap *heap, uint64_t top)
{
    heap->top = top;
    fake_heap_put(heap, heap->top_field, top);
    fake_heap_put(heap, top + heap->word, (heap->range.end - top) | 1);
}

static void write_arena(fake_heap *heap)
{
    uint64_t word = heap->word, bins = heap->top_field + 2 * word;
    for (uint64_t bin = bins; bin < bins + 2 * word * BINS; bin += 2 * word) {
        fake_heap_put(heap, bin, bin - 2 * word);
        fake_heap_put(heap, bin + word, bin - 2 * word);
    }
    uint64_t next = bins + 2 * word * BINS + 16;
    fake_heap_put(heap, next, heap->arena);
    fake_heap_put(heap, next + 3 * word, heap->range.end - heap->start);
    fake_heap_put(heap, heap->arena - 64, heap->start); /* mp_.sbrk_base */
}

void fake_heap_init(fake_heap *heap, ms_platform platform, uint64_t base, size_t heap_size)
{
    uint64_t word = platform.pointer_size, start = base + 2 * (uint64_t)MS_PAGE_SIZE;
    *heap = (fake_heap){.platform = platform,
                        .word = word,
                        .alignment = word == 8 || platform.machine == EM_386 ? 16 : 8,
                        .range = {base, start + heap_size},
                        .head = base,
                        .arena = base + MS_PAGE_SIZE + 512,
                        .start = start};
    heap->top_field = heap->arena + (word == 8 ? 96 : heap->alignment == 16 ? 56 : 52);
    assert_non_null(heap->bytes = calloc(1, ms_range_size(heap->range)));
    assert_ok(ms_module_set_create(&heap->module_set));
    assert_ok(ms_store_create(&heap->store));
    heap->executable = add_module(heap, "program", node_pointer(heap));
    heap->libc = add_module(heap, "libc.so.6", NULL);
    write_arena(heap);
    set_top(heap, start + heap->alignment - 2 * word);
    heap->cache = fake_malloc(heap, CACHE_BINS * (2 + word));
}

void fake_heap_free(fake_heap *heap)
{
    free(heap->bytes);
    ms_store_free(heap->store);
    ms_module_set_free(heap->module_set);
}

uint64_t fake_malloc(fake_heap *heap, uint64_t size)
{
    uint64_t chunk = heap->top, word = heap->word;
    size = ms_max(4 * word, ms_align_down(size + word + heap->alignment - 1, heap->alignment));
    fake_heap_put(heap, chunk + word, size | 1);
    set_top(heap, chunk + size);
    return chunk + 2 * word;
}

static void push(fake_heap *heap, uint64_t head, uint64_t block, uint64_t link)
{
    fake_heap_put(heap, block, fake_heap_get(heap, head) ^ block >> 12);
    fake_heap_put(heap, head, link);
}

void fake_free(fake_heap *heap, uint64_t block, ms_glibc_list list)
{
    uint64_t word = heap->word, chunk = block - 2 * word;
    uint64_t size = fake_heap_get(heap, chunk + word) & ~(uint64_t)7;
    uint64_t index = (size - 4 * word) / heap->alignment;
    if (list == MS_GLIBC_TCACHE) {
        push(heap, heap->cache + 2 * (uint64_t)CACHE_BINS + index * word, block, block);
        fake_heap_put(heap, block + word, CACHE_KEY);
        heap->bytes[heap->cache - heap->range.start + 2 * index + heap->platform.big_endian]++;
    } else if (list == MS_GLIBC_FASTBIN) {
        push(heap, heap->top_field - (10 - index) * word, block, chunk);
    } else {
        for (uint64_t link = 2 * word; link <= 3 * word; link += word) {
            fake_heap_put(heap, chunk + link, heap->top_field);
            fake_heap_put(heap, heap->top_field + link, chunk);
        }
        fake_heap_put(heap, chunk + size, size);
        fake_heap_put(heap, chunk + size + word, fake_heap_get(heap, chunk + size + word) - 1);
    }
}

ms_snapshot *fake_heap_snapshot(fake_heap *heap)
{
    ms_snapshot *snapshot;
    assert_ok(ms_snapshot_create(heap->module_set, heap->store, heap->platform, &snapshot));
    fake_space source;
    fake_space_init(&source, heap->range.start, heap->bytes, ms_range_size(heap->range));
    fake_memory_add(&snapshot->host, &source, heap->range, MS_EXTENT_STORED);
    ms_module *modules[] = {heap->executable, heap->libc};
    unsigned flags = MS_READABLE | MS_WRITABLE | MS_PRIVATE;
    for (uint32_t i = 0; i < 2; i++) {
        uint64_t bias = heap->range.start + (uint64_t)i * MS_PAGE_SIZE;
        ms_range range = {bias, bias + MS_PAGE_SIZE};
        assert_ok(MS_APPEND(&snapshot->modules, (ms_loaded_module){range, modules[i], bias, i}));
        assert_ok(MS_APPEND(&snapshot->mappings, (ms_mapping){range, flags, modules[i]->path}));
    }
    ms_range range = {heap->start, heap->range.end};
    assert_ok(MS_APPEND(&snapshot->mappings, (ms_mapping){range, flags, "[heap]"}));
    snapshot->parts = MS_PART_PROCESS;
    return snapshot;
}
