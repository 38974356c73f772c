/* The snapshot file format: memory that comes back as it went in, and tables that lie. */
#include <sys/mman.h>

#include "core/base/file.h"
#include "core/elf/tables.h"
#include "core/file/chunks.h"
#include "core/file/msnap.h"
#include "core/report/report.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/fake_memory.h"

enum {
    BASE = 0x10000,
    MEMORY_SIZE = 20 << 20, /* more chunks than a reader keeps decompressed */
    MUTATIONS = 1500,
};

typedef struct {
    ms_module_set *module_set;
    ms_store *store;
    ms_work work;
    ms_snapshots snapshots;
} world;

static world make_world(void)
{
    world w = {.work.threads = 4};
    assert_ok(ms_module_set_create(&w.module_set));
    assert_ok(ms_store_create(&w.store));
    return w;
}

static void free_world(world *w)
{
    ms_snapshots_free(&w->snapshots);
    ms_module_set_free(w->module_set);
    ms_store_free(w->store);
}

static ms_snapshot *add_snapshot(world *w, const fake_space *source)
{
    ms_snapshot *snapshot;
    assert_ok(ms_snapshot_create(w->module_set, w->store, source->space.platform, &snapshot));
    assert_ok(ms_snapshots_add(&w->snapshots, "made-up", snapshot));
    ms_snapshot_release(snapshot);
    return snapshot;
}

static ms_input *as_file(const ms_text *contents)
{
    MS_AUTO(ms_close_fd) int fd = memfd_create("msnap", 0);
    MS_AUTO(ms_text_free) ms_text path = {0};
    ms_input *input;
    assert_true(ms_pwrite_all(fd, contents->data, contents->length, 0));
    ms_text_format(&path, "/proc/self/fd/%d", fd);
    assert_ok(ms_input_open(path.data, &(ms_work){0}, &input));
    return input;
}

static ms_input *export(world *w)
{
    MS_AUTO(ms_text_free) ms_text contents = {0};
    ms_sink sink = ms_sink_to_text(&contents);
    uint64_t size;
    assert_ok(ms_msnap_write(&w->snapshots, &sink, &w->work, &size));
    assert_int_equal(size, contents.length);
    return as_file(&contents);
}

static void add_random_extents(ms_memory *memory, fake_space *source, uint64_t *seed)
{
    for (uint64_t at = BASE + random_below(seed, 100); at < source->range.end;) {
        ms_range range = {at, ms_min(at + 1 + random_below(seed, 1 << 20), source->range.end)};
        uint64_t kind = random_below(seed, 16);
        if (kind)
            fake_memory_add(memory, source, range,
                            kind < 4 ? (ms_extent_state)kind : MS_EXTENT_STORED);
        at = range.end;
    }
}

static void assert_same_memory(const ms_memory *a, const ms_memory *b, uint64_t *seed)
{
    MS_AUTO(ms_delta_free) ms_delta delta = {0};
    const unsigned states[] = {MS_ANY_STATE, MS_READABLE_STATES};
    for (size_t i = 0; i < MS_COUNT(states); i++) {
        MS_AUTO(ms_array_free) ms_ranges x = {0}, y = {0};
        assert_ok(ms_memory_ranges(a, states[i], &x));
        assert_ok(ms_memory_ranges(b, states[i], &y));
        assert_int_equal(x.count, y.count);
        assert_memory_equal(x.items, y.items, x.count * sizeof *x.items);
        if (states[i] == MS_READABLE_STATES)
            assert_ok(ms_delta_scan(&delta, a, b, &x, &(ms_work){.threads = 4}));
    }
    assert_int_equal(delta.changed, 0);
    /* Scattered small reads, as following pointers makes, go through the unpacked copies. */
    for (int i = 0; i < 2000; i++) {
        uint64_t address = BASE + random_below(seed, MEMORY_SIZE), x = 0, y = 0;
        assert_int_equal(ms_memory_read_unsigned(a, address, 8, &x),
                         ms_memory_read_unsigned(b, address, 8, &y));
        assert_int_equal(x, y);
    }
}

static void memory_comes_back_in_all_its_states(void **state)
{
    (void)state;
    uint64_t seed = 1;
    MS_AUTO_FREE uint64_t *old = calloc(1, MEMORY_SIZE), *new = malloc(MEMORY_SIZE);
    for (size_t i = 0; i < MEMORY_SIZE / 8; i++)
        old[i] = i / 512 % 9 ? random_next(&seed) : 0;
    memcpy(new, old, MEMORY_SIZE);
    for (int i = 0; i < 500; i++)
        new[random_below(&seed, MEMORY_SIZE / 8)]++;
    fake_space sources[2];
    fake_space_init(&sources[0], BASE, old, MEMORY_SIZE);
    fake_space_init(&sources[1], BASE, new, MEMORY_SIZE);

    MS_AUTO(free_world) world live = make_world(), later = make_world();
    ms_memory *device;
    ms_snapshot *made[2];
    for (int i = 0; i < 2; i++) {
        made[i] = add_snapshot(&live, &sources[i]);
        add_random_extents(&made[i]->host, &sources[i], &seed);
    }
    assert_ok(ms_snapshot_add_device(made[1], "cuda:0", (ms_platform){0, 4, true}, &device));
    fake_memory_add(device, &sources[0], (ms_range){BASE + 5000, BASE + 9001}, MS_EXTENT_STORED);

    MS_AUTO(ms_input_drop) ms_input *file = export(&live);
    assert_true(file->size < MEMORY_SIZE * 5 / 4);
    assert_ok(ms_msnap_read(file, later.module_set, later.store, &later.work, &later.snapshots));
    assert_int_equal(later.snapshots.count, 2);
    for (int i = 0; i < 2; i++)
        assert_same_memory(&made[i]->host, &later.snapshots.items[i].snapshot->host, &seed);
    const ms_memory *copy = ms_snapshot_memory(later.snapshots.items[1].snapshot, "cuda:0");
    assert_true(copy && copy->platform.big_endian && copy->platform.pointer_size == 4);
    assert_same_memory(device, copy, &seed);
}

static const ms_type *make_node_type(ms_types *types, ms_platform platform)
{
    const ms_type *number, *real, *row, *node, *pointer;
    ms_member *members = ms_arena_alloc(ms_types_arena(types), 4 * sizeof *members);
    assert_ok(ms_types_builtin(types, "int", platform, &number));
    assert_ok(ms_types_builtin(types, "float", platform, &real));
    assert_ok(ms_types_array_of(types, real, 12, &row));
    ms_type record = {.kind = MS_TYPE_STRUCT,
                      .name = "struct node",
                      .size = 64,
                      .members = members,
                      .member_count = 4};
    assert_ok(ms_types_add(types, &record, &node));
    assert_ok(ms_types_pointer_to(types, node, platform, &pointer));
    members[0] = (ms_member){"id", number, 0};
    members[1] = (ms_member){"bits", number, 4, 3, 9};
    members[2] = (ms_member){"next", pointer, 8};
    members[3] = (ms_member){"row", row, 16};
    return node;
}

/* A process in miniature, with one of everything that a file describes. */
static void describe_process(ms_snapshot *snapshot, ms_module *module, const ms_type *node)
{
    ms_range all = {BASE, BASE + 1024};
    ms_local *local = ms_arena_copy(
        &snapshot->arena, &(ms_local){"own", node, MS_LOCAL_IN_MEMORY, BASE + 800}, sizeof *local);
    ms_thread thread = {{1, 7}, BASE + 768, {BASE + 512, all.end}, {BASE + 640, BASE + 768}};
    assert_ok(MS_APPEND(&thread.frames,
                        (ms_frame){{BASE + 768, BASE + 900}, 0, 1, "main", NULL, local, 1}));
    assert_ok(MS_APPEND(&thread.tls, (ms_tls_block){{BASE + 400, BASE + 464}, module}));
    assert_ok(MS_APPEND(&snapshot->threads, thread));
    assert_ok(MS_APPEND(&snapshot->mappings, (ms_mapping){all, MS_READABLE | MS_WRITABLE, ""}));
    assert_ok(MS_APPEND(&snapshot->modules, (ms_loaded_module){{BASE, BASE + 256}, module, BASE}));
    assert_ok(
        MS_APPEND(&snapshot->objects,
                  (ms_object){{BASE + 300, BASE + 364}, NULL, "p", node, MS_NAME_OF_POINTER}));
    snapshot->parts = MS_PART_PROCESS;
    snapshot->thread = 1;
}

static ms_input *export_miniature(void)
{
    uint64_t seed = 2, words[2][128];
    fake_space sources[2];
    MS_AUTO(free_world) world w = make_world();
    ms_platform platform = {0, 8};
    const ms_type *node = make_node_type(ms_module_set_types(w.module_set), platform);
    ms_section data = {{0, 256}, ".data", true};
    ms_module header = {"program", "/program", "", platform, data.range, {&data, 1, 1}}, *module;
    ms_tabled_symbol symbols[] = {{{{0, 64}, "head"}, node, (const char *[]){"first"}, 1},
                                  {{{0, 64}, "mine", .kind = MS_SYMBOL_TLS}, node}};
    ms_module_tables tables = {&header, symbols, 2, &(ms_named_type){"struct node", node}, 1};
    assert_ok(ms_module_set_add_tables(w.module_set, &tables, &module));
    for (int side = 0; side < 2; side++) {
        for (size_t i = 0; i < MS_COUNT(words[side]); i++)
            words[side][i] = BASE + 8 * random_below(&seed, 128);
        fake_space_init(&sources[side], BASE, words[side], sizeof words[side]);
        ms_snapshot *snapshot = add_snapshot(&w, &sources[side]);
        fake_memory_add(&snapshot->host, &sources[side], sources[side].range, MS_EXTENT_STORED);
        describe_process(snapshot, module, node);
    }
    return export(&w);
}

typedef void editor(ms_chunk *chunk, ms_text *contents, void *context);

/* The same file with edited chunks, and with checksums that are right. */
static ms_input *rewrite(const ms_input *file, editor *edit, void *context)
{
    MS_AUTO(ms_array_free) ms_chunks chunks = {0};
    MS_AUTO(ms_text_free) ms_text result = {0};
    MS_AUTO(ms_chunk_writer_free) ms_chunk_writer container;
    ms_sink sink = ms_sink_to_text(&result);
    assert_ok(ms_chunk_writer_begin(&container, &sink));
    assert_ok(ms_chunks_list(file->fd, file->size, &chunks));
    MS_EACH (chunk, &chunks) {
        MS_AUTO_FREE uint8_t *bytes = NULL;
        MS_AUTO(ms_text_free) ms_text contents = {0};
        assert_ok(ms_chunk_load(file->fd, chunk, &bytes));
        ms_text_add_bytes(&contents, bytes, chunk->size);
        edit(chunk, &contents, context);
        assert_ok(ms_chunk_writer_add(&container, chunk->kind, &contents));
        container.directory.items[container.directory.count - 1].flags = chunk->flags;
    }
    assert_ok(ms_chunk_writer_end(&container));
    return as_file(&result);
}

static ms_error *show_diff(ms_input *file, ms_text *out)
{
    MS_AUTO(free_world) world w = make_world();
    MS_AUTO(ms_diff_drop) ms_diff *diff = NULL;
    MS_AUTO(ms_sink_free) ms_sink sink = ms_sink_to_text(out);
    MS_TRY(ms_msnap_read(file, w.module_set, w.store, &w.work, &w.snapshots));
    MS_TRY(ms_diff_create(w.snapshots.items[0], w.snapshots.items[w.snapshots.count - 1],
                          &(ms_diff_options){0}, &w.work, &diff));
    MS_TRY(ms_report_text(&(ms_report){diff, &sink, 1000}));
    MS_TRY(ms_report_json(&(ms_report){diff, &sink, 1000}));
    return ms_sink_flush(&sink);
}

static void mutate(ms_chunk *chunk, ms_text *contents, void *seed)
{
    while (chunk->kind != MS_CHUNK_DATA && !random_below(seed, 3)) {
        char *byte = contents->data + random_below(seed, contents->length);
        *byte = (char)(random_below(seed, 2) ? random_below(seed, 12)
                                             : *byte ^ 1U << random_below(seed, 8));
    }
}

static void tables_that_lie_are_refused_or_harmless(void **state)
{
    (void)state;
    MS_AUTO(ms_input_drop) ms_input *file = export_miniature();
    uint64_t seed = 3, refused = 0;
    for (int i = 0; i < MUTATIONS; i++) {
        MS_AUTO(ms_input_drop) ms_input *mutant = rewrite(file, mutate, &seed);
        MS_AUTO(ms_text_free) ms_text shown = {0};
        ms_error *error = show_diff(mutant, &shown);
        refused += error != NULL;
        assert_null(strchr(ms_text_string(&shown), '\033'));
        ms_error_free(error);
    }
    assert_in_range(refused, MUTATIONS / 10, MUTATIONS * 9 / 10);
}

/* Walks step by `holds`, and would never end on an empty one. */
static void a_module_that_starts_below_its_bias_can_be_walked(void **state)
{
    (void)state;
    MS_AUTO(free_world) world w = make_world();
    MS_AUTO(ms_input_drop) ms_input *file = export_miniature();
    MS_AUTO(ms_address_map_drop) ms_address_map *address_map = NULL;
    assert_ok(ms_msnap_read(file, w.module_set, w.store, &w.work, &w.snapshots));
    w.snapshots.items[0].snapshot->modules.items[0].bias = BASE + 8;
    assert_ok(ms_address_map_create(w.snapshots.items[0].snapshot, &address_map));
    for (uint64_t address = BASE; address < BASE + 16; address++) {
        ms_place place;
        assert_ok(ms_address_map_find(address_map, address, &place));
        assert_true(ms_range_has(place.holds, address));
    }
}

static void add_a_field(ms_chunk *chunk, ms_text *contents, void *context)
{
    (void)context;
    if (chunk->kind != MS_CHUNK_DATA)
        ms_text_add(contents, "\x05more");
}

/* Turns the second snapshot into a chunk of an unknown kind, with these flags. */
static void add_a_kind(ms_chunk *chunk, ms_text *contents, void *context)
{
    (void)contents;
    unsigned *snapshots_and_flags = context;
    if (chunk->kind == MS_CHUNK_SNAPSHOT && snapshots_and_flags[0]++)
        *chunk = (ms_chunk){MS_CHUNK_KIND('N', 'E', 'X', 'T'), snapshots_and_flags[1]};
}

static void the_format_can_grow(void **state)
{
    (void)state;
    MS_AUTO(ms_input_drop) ms_input *file = export_miniature();
    MS_AUTO(ms_input_drop) ms_input *longer = rewrite(file, add_a_field, NULL);
    MS_AUTO(ms_input_drop) ms_input *optional = rewrite(file, add_a_kind, (unsigned[]){0, 0});
    MS_AUTO(ms_input_drop)
    ms_input *required = rewrite(file, add_a_kind, (unsigned[]){0, MS_CHUNK_REQUIRED});
    MS_AUTO(ms_text_free) ms_text plain = {0}, grown = {0};
    assert_ok(show_diff(file, &plain));
    assert_ok(show_diff(longer, &grown));
    assert_non_null(strstr(plain.data, "\"head.row[2]\""));
    assert_string_equal(plain.data, grown.data);
    assert_ok(show_diff(optional, &grown));
    assert_fails(show_diff(required, &grown), "'NEXT'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(memory_comes_back_in_all_its_states),
        cmocka_unit_test(tables_that_lie_are_refused_or_harmless),
        cmocka_unit_test(a_module_that_starts_below_its_bias_can_be_walked),
        cmocka_unit_test(the_format_can_grow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
