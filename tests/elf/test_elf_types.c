/* Types from every compiler, DWARF form and target, checked against the bytes compiled beside them.
 */
#include <elf.h>

#include "core/base/file.h"
#include "core/types/scalar.h"
#include "tests/elf/workshop.h"

static void assert_reads(ms_module *module, const uint8_t *bytes, const ms_type *record,
                         const char *name, const char *expected)
{
    ms_member member = member_named(record, name);
    MS_AUTO(ms_text_free) ms_text text = {0};
    ms_format_scalar(&text, &(ms_scalar){member.type, bytes + member.offset, member.bit_offset,
                                         member.bit_size, module->platform});
    assert_string_equal(ms_text_string(&text), expected);
}

static void check_values(ms_module *module, const ms_type *sample)
{
    MS_AUTO(ms_text_free) ms_text file = {0};
    assert_ok(ms_read_file(module->path, &file));
    const uint8_t *bytes = memmem(file.data, file.length, "SAMPLE!", 8);
    assert_non_null(bytes);
    static const char *const fields[][2] = {
        {"a", "6"},       {"b", "17"},     {"mode", "FAST"},        {"flag", "true"},
        {"level", "LOW"}, {"whole", "-7"}, {"count", "4000000000"}, {"wide", "-5000000000"},
        {"ratio", "0.25"}};
    for (size_t i = 0; i < MS_COUNT(fields); i++)
        assert_reads(module, bytes, sample, fields[i][0], fields[i][1]);
    if (module->platform.machine == EM_PPC)
        assert_int_equal(member_named(sample, "precise").type->kind, MS_TYPE_BYTES);
    else
        assert_reads(module, bytes, sample, "precise", "1.5");
    ms_member packed = member_named(sample, "packed");
    assert_reads(module, bytes + packed.offset, packed.type, "low", "5");
    assert_reads(module, bytes + packed.offset, packed.type, "middle", "-33");
    assert_reads(module, bytes + packed.offset, packed.type, "high", "123456789");
}

static void check_statics(ms_module *module)
{
    MS_AUTO(ms_array_free) ms_symbol_list found = {0};
    assert_ok(ms_module_lookup(module, "twin", &found));
    assert_ok(ms_module_lookup(module, "tick::calls", &found));
    assert_int_equal(found.count, 4);
    MS_EACH (symbol, &found) {
        const ms_type *type;
        assert_ok(ms_module_symbol_type(module, *symbol, &type));
        assert_non_null(type);
        assert_non_null((*symbol)->file);
        assert_string_equal((*symbol)->file, ms_type_is_record(type) ? "other.c" : "layouts.c");
        if (symbol >= found.items + 2)
            assert_string_equal((*symbol)->name, type->size == 4 ? "tick::calls" : "tick::calls#2");
    }
}

static void c_layouts(void **state)
{
    shell("%s -w -nostdlib -static -Wl,-e,main $F/layouts.c $F/other.c -o program", (char *)*state);
    ms_module *module = open_module("program");
    const ms_type *sample = type_of(module, "sample");
    assert_string_equal(sample->name, "struct sample");
    assert_int_equal(symbol_named(module, "sample")->range.start, nm_address("program", "sample"));
    check_values(module, sample);
    check_statics(module);

    static const char *const types[][2] = {{"marker", "char[8]"},
                                           {"count", "unsigned long"},
                                           {"grid", "short[2][3]"},
                                           {"lanes", "quad"},
                                           {"wave", "complex float"},
                                           {"secret", "struct secret *"},
                                           {"callback", "int (*)(char *, ...)"},
                                           {"row", "int (*)[3]"}};
    for (size_t i = 0; i < MS_COUNT(types); i++)
        assert_string_equal(member_named(sample, types[i][0]).type->name, types[i][1]);
    assert_true(ms_type_is_text(member_named(sample, "marker").type));
    assert_false(ms_type_is_text(member_named(sample, "bytes").type));
    assert_int_equal(member_named(sample, "lanes").type->count, 4);
    assert_int_equal(ms_type_pointee(member_named(sample, "secret").type)->member_count, 1);
    assert_int_equal(member_named(type_of(module, "greeting"), "words").type->count, 3);

    assert_int_equal(member_named(type_named(module, "message"), "words").type->count, 0);
    assert_int_equal(type_named(module, "struct sample")->size, sample->size);
    assert_null(type_named(module, "union sample"));
    const ms_type *clash;
    bool ambiguous;
    assert_ok(ms_module_find_type(module, "struct clash", &clash, &ambiguous));
    assert_true(clash && ambiguous);
}

static uint64_t expected(ms_module *module, const char *name)
{
    return ms_range_size(symbol_named(module, name)->range) - 1;
}

static void check_cpp_names(ms_module *module)
{
    static const char *const variables[][2] = {{"ns::counter", "int"},
                                               {"ns::hidden", "long"},
                                               {"Holder::total", "int"},
                                               {"Holder::next::calls", "int"},
                                               {"ns::Widget<unsigned long, 2>::instances", "int"},
                                               {"ns::widget", "ns::Widget<unsigned long, 2>"}};
    for (size_t i = 0; i < MS_COUNT(variables); i++) {
        assert_string_equal(type_of(module, variables[i][0])->name, variables[i][1]);
        assert_string_equal(symbol_named(module, variables[i][0])->name, variables[i][0]);
    }
    assert_ptr_equal(symbol_named(module, "_ZN2ns7counterE"), symbol_named(module, "ns::counter"));
    assert_int_equal(count_symbols(module, "counter"), 0);
    assert_string_equal(name_at(module, nm_address("program", "_ZTV5Keyed") + 16),
                        "vtable for Keyed");
    assert_string_equal(name_at(module, nm_address("program", "_ZZZN6Holder4next.*depth")),
                        "Holder::next::{lambda}::operator()::depth");
    assert_non_null(type_named(module, "ns::Widget<char const*, 1>"));
    assert_non_null(type_named(module, "ns::Widget<const char *, 1>"));
    assert_null(type_named(module, "Base"));
}

static void cpp_classes(void **state)
{
    shell("%s -w $F/classes.cpp $F/keyed.cpp -o program", (char *)*state);
    ms_module *module = open_module("program");
    check_cpp_names(module);
    const ms_type *widget = type_of(module, "ns::widget");
    assert_int_equal(widget->size, expected(module, "widget_size"));
    assert_int_equal(widget->member_count, 4);
    assert_int_equal(member_named(widget, "in_tail_padding").offset,
                     expected(module, "tail_offset"));
    assert_int_equal(member_named(widget, "_vptr").offset, 0);
    assert_string_equal(ms_type_argument(widget, 0)->name, "unsigned long");

    const ms_type *diamond = type_of(module, "diamond");
    assert_true(diamond->has_unplaced_bases);
    assert_int_equal(member_named(diamond, "right").offset, expected(module, "right_offset"));
    assert_true(diamond->members[0].type->size <= diamond->members[1].offset);
    assert_int_equal(member_named(diamond, "shared").offset, expected(module, "shared_offset"));

    const ms_type *holder = type_of(module, "holder");
    assert_true(member_named(holder, "reference").type->is_reference);
    assert_string_equal(member_named(holder, "field").type->name, "int Shared::*");
    assert_string_equal(member_named(member_named(holder, "keyed").type, "key").type->name, "int");
    assert_int_equal(member_named(holder, "after").offset, expected(module, "after_offset"));
}

static void a_member_defined_elsewhere_is_bytes(void **state)
{
    (void)state;
    shell("g++ -c $F/keyed.cpp && clang++-19 -w -g $F/classes.cpp keyed.o -o program");
    ms_module *module = open_module("program");
    ms_member keyed = member_named(type_of(module, "holder"), "keyed");
    assert_int_equal(keyed.type->kind, MS_TYPE_BYTES);
    assert_int_equal(keyed.offset + keyed.type->size, expected(module, "after_offset"));
}

static void nesting_is_limited(void **state)
{
    (void)state;
    shell("(echo 'struct s0 {int x;};'; for i in $(seq 400); do "
          "echo \"struct s$i {struct s$((i-1)) m;};\"; done; echo 'struct s400 deep;') | "
          "gcc -g -shared -xc - -o program");
    unsigned depth = 0;
    const ms_type *type = type_of(open_module("program"), "deep");
    for (; type->member_count; type = type->members[0].type)
        depth++;
    assert_true(depth <= MS_TYPE_DEPTH_LIMIT);
    assert_int_equal(type->kind, MS_TYPE_BYTES);
    assert_int_equal(type->size, sizeof(int));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        build_test(c_layouts, "gcc -g"),
        build_test(c_layouts, "gcc -g -O2 -gz"),
        build_test(c_layouts, "gcc -g -O2 -flto"),
        build_test(c_layouts, "gcc -gdwarf-2 -gstrict-dwarf -m32"),
        build_test(c_layouts, "gcc -gdwarf-4 -fdebug-types-section"),
        build_test(c_layouts, "gcc -g -gsplit-dwarf"),
        build_test(c_layouts, "gcc -gdwarf-4 -gsplit-dwarf -O2"),
        build_test(c_layouts, "clang-14 -g -O2"),
        build_test(c_layouts, "clang-14 -g -O2 -flto -fuse-ld=lld"),
        build_test(c_layouts, "clang-19 -g"),
        build_test(c_layouts, "clang-19 -g -O2 -gsplit-dwarf"),
        build_test(c_layouts, "clang-14 -gdwarf-4 --target=powerpc-linux-gnu -fuse-ld=lld"),
        build_test(c_layouts, "clang-14 -g -O2 --target=aarch64_be-linux-gnu -fuse-ld=lld"),
        build_test(c_layouts, "arm-none-eabi-gcc -g -Os -mthumb"),
        build_test(c_layouts, "arm-none-eabi-gcc -g -mbig-endian"),
        build_test(cpp_classes, "g++ -g"),
        build_test(cpp_classes, "g++ -g -O2 -flto"),
        build_test(cpp_classes, "g++ -g -fdebug-types-section"),
        build_test(cpp_classes, "g++ -gdwarf-4 -gsplit-dwarf"),
        build_test(cpp_classes, "clang++-14 -gdwarf-4 -fdebug-types-section"),
        build_test(cpp_classes, "clang++-19 -g"),
        build_test(cpp_classes, "clang++-19 -g -gsplit-dwarf -fdebug-types-section"),
        workshop_test(a_member_defined_elsewhere_is_bytes),
        workshop_test(nesting_is_limited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
