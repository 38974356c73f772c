/* Finding, keeping and distrusting the files behind modules. */
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>

#include "core/base/file.h"
#include "core/elf/dwarf/locals.h"
#include "core/elf/internal.h"
#include "tests/elf/workshop.h"

#define BUILD "gcc -w -g $F/layouts.c $F/other.c -o program"

static void only_elf_files_open(void **state)
{
    (void)state;
    shell("mkfifo pipe && echo text > text");
    ms_module *module;
    assert_fails(ms_module_set_open(module_set, "pipe", NULL, &module), "not a regular file");
    assert_fails(ms_module_set_open(module_set, "text", NULL, &module), "not an ELF file");
    assert_fails(ms_module_set_open(module_set, "missing", NULL, &module), "No such file");
}

static void names_outlive_a_rebuild(void **state)
{
    (void)state;
    shell(BUILD);
    ms_module *old = open_module("program"), *module;
    assert_ptr_equal(open_module("./program"), old);
    shell("gcc -g $F/symbols.c -o program");
    assert_ptr_not_equal(open_module("program"), old);
    assert_ok(ms_module_set_open(module_set, "program", old->build_id, &module));
    assert_ptr_equal(module, old);
    assert_string_equal(type_of(old, "sample")->name, "struct sample");
    assert_fails(ms_module_set_open(module_set, "program", "0123", &module), "rebuilt");
}

static void a_file_overwritten_in_place_gives_no_names(void **state)
{
    (void)state;
    shell(BUILD " && gcc -g $F/symbols.c -o another");
    ms_module *module = open_module("program");
    shell("cp another program");
    assert_int_equal(count_symbols(module, "main"), 0);
    assert_null(type_named(module, "FILE"));
}

static void split_files_may_change_or_be_pipes(void **state)
{
    (void)state;
    shell(BUILD " -gsplit-dwarf && rm *other.dwo && mkfifo program-other.dwo");
    ms_module *module = open_module("program");
    assert_int_equal(count_symbols(module, "sample"), 1);
    shell("truncate -s 0 program-layouts.dwo");
    assert_string_equal(member_named(type_of(module, "sample"), "grid").type->name, "short[2][3]");
}

static void a_debug_link_must_match(void **state)
{
    shell(BUILD " %s && mkdir .debug && objcopy --only-keep-debug --compress-debug-sections "
                "program .debug/info && objcopy -S --add-gnu-debuglink=.debug/info program && "
                "cp program copy",
          (char *)*state);
    assert_string_equal(type_of(open_module("program"), "tick::calls#2")->name, "short");
    shell("gcc -g $F/symbols.c -o .debug/info");
    assert_null(ms_elf_debug_source(open_module("copy")));
}

static void many_modules_hold_few_descriptors(void **state)
{
    (void)state;
    shell("gcc -g -shared -fPIC $F/other.c -o lib && tee $(seq 500) < lib");
    uint64_t before = shell_number("printf %%x $(ls /proc/%d/fd | wc -l)", getpid());
    for (int i = 1; i <= 500; i++) {
        char path[16];
        snprintf(path, sizeof path, "%d", i);
        assert_string_equal(type_of(open_module(path), "twin")->name, "struct secret");
    }
    assert_true(shell_number("printf %%x $(ls /proc/%d/fd | wc -l)", getpid()) < before + 140);
}

static ms_module *open_installed(const char *name)
{
    struct link_map *map;
    void *handle = dlopen(name, RTLD_NOW);
    assert_non_null(handle);
    assert_int_equal(dlinfo(handle, RTLD_DI_LINKMAP, &map), 0);
    return open_module(map->l_name);
}

static void debian_debug_packages(void **state)
{
    (void)state;
    ms_module *libc = open_installed("libc.so.6"), *lua = open_installed("liblua5.4.so.0");
    assert_string_equal(type_of(libc, "main_arena")->name, "struct malloc_state");
    assert_string_equal(symbol_named(libc, "__environ")->name, "environ");
    assert_string_equal(symbol_named(libc, "__libc_malloc")->name, "malloc");
    assert_int_equal(type_named(libc, "FILE")->size, sizeof(FILE));
    assert_false(libc->is_loader);
    /* Lua's package went through dwz, which moves shared types to partial units in another file. */
    const ms_type *table = type_named(lua, "Table");
    assert_string_equal(table->canonical->name, "struct Table");
    assert_int_equal(ms_type_pointee(member_named(table, "metatable").type)->size, table->size);
}

static void check_invariants(const ms_type *type, unsigned depth)
{
    assert_true(depth <= MS_TYPE_DEPTH_LIMIT);
    for (uint32_t i = 0; i < type->member_count; i++) {
        assert_true(type->members[i].offset + ms_member_size(&type->members[i]) <= type->size);
        check_invariants(type->members[i].type, depth + 1);
    }
    if (type->kind == MS_TYPE_ARRAY) {
        assert_int_equal(type->count * type->element->size, type->size);
        check_invariants(type->element, depth + 1);
    }
}

static void read_everything(ms_module *module)
{
    MS_AUTO(ms_array_free) ms_symbol_list symbols = {0};
    assert_ok(ms_module_symbols(module, &symbols));
    MS_EACH (symbol, &symbols) {
        const ms_type *type;
        assert_ok(ms_module_symbol_type(module, *symbol, &type));
        if (type) {
            assert_int_equal(type->size, ms_range_size((*symbol)->range));
            check_invariants(type, 0);
        }
        MS_AUTO(ms_locals_free) ms_locals locals = {0};
        ms_frame_state frame = {.pc = (*symbol)->range.end - 1, .cfa = 0x1000};
        assert_ok(ms_module_locals(module, &frame, &locals));
    }
}

static void damaged_dwarf_means_fewer_names(void **state)
{
    shell("%s -w -o program", (char *)*state);
    uint64_t start = shell_number("objdump -h program | awk '/debug_info/ {print $6}'");
    uint64_t end = shell_number("objdump -h program | awk '/debug_line /{print $6}'"), seed = 2;
    MS_AUTO(ms_text_free) ms_text file = {0};
    assert_ok(ms_read_file("program", &file));
    for (int round = 0; round < 1000; round++) {
        MS_AUTO(ms_text_free) ms_text damaged = {0};
        ms_text_add_bytes(&damaged, file.data, file.length);
        for (int i = 0; i <= round % 8; i++)
            damaged.data[start + random_below(&seed, end - start)] = (char)random_next(&seed);
        MS_AUTO(ms_module_set_drop) ms_module_set *own = NULL;
        ms_module *module;
        assert_ok(ms_module_set_create(&own));
        assert_ok(ms_module_set_open_image(own, "damaged", damaged.data, damaged.length, &module));
        read_everything(module);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        workshop_test(only_elf_files_open),
        workshop_test(names_outlive_a_rebuild),
        workshop_test(a_file_overwritten_in_place_gives_no_names),
        workshop_test(split_files_may_change_or_be_pipes),
        build_test(a_debug_link_must_match, "-Wl,--build-id"),
        build_test(a_debug_link_must_match, "-Wl,--build-id=none"),
        workshop_test(many_modules_hold_few_descriptors),
        workshop_test(debian_debug_packages),
        build_test(damaged_dwarf_means_fewer_names,
                   "gcc -g -O2 $F/layouts.c $F/other.c $F/frames.c"),
        build_test(damaged_dwarf_means_fewer_names, "g++ -g $F/classes.cpp $F/keyed.cpp"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
