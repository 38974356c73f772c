#include "tests/unit/support/fake_program.h"

#include "core/report/fields.h"
#include "core/report/report.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/fake_memory.h"

static const ms_platform platform = {.pointer_size = 8};

int fake_program_setup(void **state)
{
    fake_program *program = *state = calloc(1, sizeof *program);
    assert_non_null(program);
    assert_ok(ms_module_set_create(&program->module_set));
    assert_ok(ms_store_create(&program->store));
    program->types = ms_module_set_types(program->module_set);
    return 0;
}

int fake_program_teardown(void **state)
{
    fake_program *program = *state;
    MS_EACH (snapshot, &program->snapshots)
        ms_snapshot_release(*snapshot);
    ms_array_free(&program->snapshots);
    ms_array_free(&program->symbols);
    ms_text_free(&program->text);
    ms_store_free(program->store);
    ms_module_set_free(program->module_set);
    free(program);
    return 0;
}

const ms_type *fake_builtin(fake_program *program, const char *name)
{
    const ms_type *type;
    assert_ok(ms_types_builtin(program->types, name, platform, &type));
    return type;
}

const ms_type *fake_array(fake_program *program, const ms_type *element, uint64_t count)
{
    const ms_type *type;
    assert_ok(ms_types_array_of(program->types, element, count, &type));
    return type;
}

const ms_type *fake_pointer(fake_program *program, const ms_type *pointee)
{
    const ms_type *type;
    assert_ok(ms_types_pointer_to(program->types, pointee, platform, &type));
    return type;
}

const ms_type *fake_record(fake_program *program, ms_type_kind kind, const char *name,
                           uint64_t size, const ms_member *members)
{
    ms_type record = {.kind = kind, .name = name, .size = size};
    while (members[record.member_count].type)
        record.member_count++;
    record.members = ms_arena_copy(ms_types_arena(program->types), members,
                                   (record.member_count + 1) * sizeof *members);
    const ms_type *type;
    assert_ok(ms_types_add(program->types, &record, &type));
    return type;
}

uint64_t fake_global(fake_program *program, const char *name, const ms_type *type)
{
    size_t count = program->symbols.count;
    uint64_t start =
        count ? ms_align_down(program->symbols.items[count - 1].symbol.range.end + 31, 16) : 0;
    assert_true(!program->module && FAKE_DATA + start + type->size <= FAKE_HEAP);
    ms_symbol symbol = {{start, start + type->size}, name, .kind = MS_SYMBOL_DATA};
    assert_ok(MS_APPEND(&program->symbols, (ms_tabled_symbol){symbol, type}));
    return FAKE_DATA + start;
}

void fake_store(fake_program *program, uint64_t address, uint64_t value, size_t size)
{
    assert_true(address >= FAKE_DATA && address + size <= FAKE_END);
    ms_encode_unsigned(platform, value, program->bytes + (address - FAKE_DATA), size);
}

static void link_program(fake_program *program)
{
    ms_section data = {{0, FAKE_HEAP - FAKE_DATA}, ".data", .writable = true, .has_contents = true};
    ms_module header = {"program", "program", "", platform, data.range, {&data, 1, 1}};
    ms_module_tables tables = {&header, program->symbols.items, program->symbols.count};
    assert_ok(ms_module_set_add_tables(program->module_set, &tables, &program->module));
}

const ms_snapshot *fake_snapshot(fake_program *program)
{
    if (!program->module)
        link_program(program);
    ms_snapshot *snapshot;
    fake_space source;
    assert_ok(ms_snapshot_create(program->module_set, program->store, platform, &snapshot));
    fake_space_init(&source, FAKE_DATA, program->bytes, sizeof program->bytes);
    fake_memory_add(&snapshot->host, &source, source.range, MS_EXTENT_STORED);
    ms_range data = {FAKE_DATA, FAKE_HEAP};
    unsigned flags = MS_READABLE | MS_WRITABLE | MS_PRIVATE;
    assert_ok(MS_APPEND(&snapshot->modules, (ms_loaded_module){data, program->module, FAKE_DATA}));
    assert_ok(MS_APPEND(&snapshot->mappings, (ms_mapping){data, flags, "program"}));
    assert_ok(MS_APPEND(&snapshot->mappings, (ms_mapping){{FAKE_HEAP, FAKE_END}, flags, ""}));
    snapshot->parts = MS_PART_PROCESS;
    assert_ok(MS_APPEND(&program->snapshots, snapshot));
    return snapshot;
}

ms_diff *fake_diff(const ms_snapshot *old, const ms_snapshot *new, const ms_diff_options *options)
{
    static ms_work work;
    ms_diff *diff;
    assert_ok(ms_diff_create((ms_named_snapshot){"old", old}, (ms_named_snapshot){"new", new},
                             options, &work, &diff));
    return diff;
}

static ms_error *add_line(void *context, const ms_change *change)
{
    ms_text *out = context;
    ms_path_format(out, change->path);
    if (change->type) {
        ms_text_add(out, " ");
        ms_change_value(out, change, true);
        ms_text_add(out, " -> ");
        ms_change_value(out, change, false);
    }
    ms_text_add(out, change->is_padding ? " (padding)\n" : "\n");
    return NULL;
}

const char *fake_changes(fake_program *program, const ms_snapshot *old, const ms_snapshot *new,
                         bool raw)
{
    MS_AUTO(ms_diff_drop) ms_diff *diff = fake_diff(old, new, &(ms_diff_options){.raw = raw});
    ms_text_truncate(&program->text, 0);
    assert_ok(ms_diff_walk(diff, &(ms_visitor){add_line, NULL, &program->text}));
    return ms_text_string(&program->text);
}

const char *fake_report(fake_program *program, const ms_snapshot *old, const ms_snapshot *new)
{
    MS_AUTO(ms_diff_drop) ms_diff *diff = fake_diff(old, new, &(ms_diff_options){0});
    ms_text_truncate(&program->text, 0);
    MS_AUTO(ms_sink_free) ms_sink out = ms_sink_to_text(&program->text);
    assert_ok(ms_report_text(&(ms_report){diff, &out, MS_NO_LIMIT, .line_budget = 100}));
    assert_ok(ms_sink_flush(&out));
    return ms_text_string(&program->text);
}

ms_error *fake_resolve(const ms_snapshot *snapshot, const char *what, uint64_t *out)
{
    ms_memory_space memory = ms_memory_as_space(&snapshot->host);
    MS_AUTO(ms_selection_free) ms_selection selection = {0};
    ms_resolved resolved;
    MS_TRY(ms_resolve(&(ms_scope){snapshot, &memory.space}, what, &selection, &resolved));
    *out = resolved.range.start;
    return NULL;
}
