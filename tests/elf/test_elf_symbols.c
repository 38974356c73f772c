/* Which name an address gets. */
#include <elf.h>

#include "core/base/file.h"
#include "core/elf/dwarf/locals.h"
#include "core/elf/source_names.h"
#include "tests/elf/workshop.h"

static void ordinary_symbols(void **state)
{
    shell("%s -fno-pic -no-pie $F/symbols.c -o program", (char *)*state);
    ms_module *module = open_module("program");
    assert_string_equal(type_of(module, "stdout")->name, "FILE *");
    assert_string_equal(type_of(module, "optind")->name, "int");
    assert_string_equal(symbol_named(module, "__real_name")->name, "nice_name");
    assert_string_equal(type_of(module, "nice_name")->name, "int");
    assert_true(ms_module_imports(module, "fprintf"));
    assert_false(ms_module_imports(module, "main"));

    const ms_symbol *tls = symbol_named(module, "second_tls"), *found;
    ms_range holds;
    assert_int_equal(tls->kind, MS_SYMBOL_TLS);
    assert_int_equal(tls->range.start, nm_address("program", "second_tls"));
    assert_ok(ms_module_symbol_at(module, tls->range.end - 1, true, &found, &holds));
    assert_ptr_equal(found, tls);
    assert_string_equal(type_of(module, "second_tls")->name, "double");
    assert_string_equal(type_of(module, "first_tls")->name, "int");
    assert_string_equal(name_at(module, tls->range.start), "");

    uint64_t outer = nm_address("program", "outer");
    assert_string_equal(name_at(module, outer + 7), "outer");
    assert_string_equal(name_at(module, outer + 8), "inner");
    assert_ok(ms_module_symbol_at(module, outer + 20, false, &found, &holds));
    assert_true(holds.start == outer + 16 && holds.end == outer + 24);
    assert_string_equal(name_at(module, outer + 24), "");
    assert_true(ms_module_linkage_symbol(module, "label", &holds) && holds.start == outer + 24);
}

static void split_and_shrunk_variables(void **state)
{
    shell("%s $F/symbols.c -o program", (char *)*state);
    ms_module *module = open_module("program");
    assert_string_equal(type_of(module, "point.y")->name, "double");
    assert_string_equal(name_at(module, nm_address("program", "point.0")), "point.x");
    const ms_symbol *shrunk = symbol_named(module, "two_valued");
    const ms_type *type;
    assert_ok(ms_module_symbol_type(module, shrunk, &type));
    assert_int_equal(ms_range_size(shrunk->range), 1);
    assert_null(type);
}

static void redzones_are_not_part_of_a_variable(void **state)
{
    (void)state;
    shell(
        "clang-14 -g -fPIC -fsanitize=address -c $F/layouts.c && ld -shared layouts.o -o program");
    assert_string_equal(type_of(open_module("program"), "twin")->name, "int");
}

static void a_stripped_static_gets_no_name(void **state)
{
    (void)state;
    shell("gcc -g -shared -fPIC $F/symbols.c -o whole && strip whole -o stripped && "
          "strip -x --keep-section='.debug*' whole -o unlisted");
    uint64_t address = nm_address("whole", "after_exported");
    ms_module *module = open_module("stripped");
    assert_string_equal(name_at(module, nm_address("whole", "exported") + 7), "exported");
    assert_string_equal(name_at(module, address), "");
    assert_string_equal(MS_FIND(&module->sections, address)->name, ".data");
    assert_string_equal(name_at(open_module("unlisted"), address + 255), "after_exported");
}

static void assert_function_at(ms_module *module, uint64_t pc, const char *name)
{
    MS_AUTO(ms_locals_free) ms_locals locals = {0};
    assert_ok(ms_module_locals(module, &(ms_frame_state){.pc = pc}, &locals));
    assert_string_equal(locals.functions.count ? locals.functions.items[0] : "", name);
}

static void firmware_at_address_zero(void **state)
{
    shell("%s -g -mthumb -mcpu=cortex-m3 -nostdlib -ffunction-sections -fdata-sections "
          "-Wl,--gc-sections -T $F/firmware.ld $F/firmware.c -o program",
          (char *)*state);
    ms_module *module = open_module("program");
    assert_int_equal(module->platform.pointer_size, 4);
    assert_string_equal(name_at(module, 0), "vectors");
    assert_string_equal(type_of(module, "vectors")->name, "void (*[2])(void)");
    assert_int_equal(count_symbols(module, "discarded_table"), 0);
    assert_int_equal(symbol_named(module, "reset")->range.start, 8);
    assert_string_equal(name_at(module, 0x20000000), "ticks");
    assert_string_equal(name_at(module, 0x20000004), "");
    assert_function_at(module, 4, "");
    assert_function_at(module, 12, "reset");
}

/* Does what a JIT compiler does to an object: writes each section's address into its header. */
static void place_sections(ms_text *object)
{
    Elf64_Ehdr *header = (Elf64_Ehdr *)object->data;
    Elf64_Shdr *sections = (Elf64_Shdr *)(object->data + header->e_shoff);
    for (uint64_t i = 0; i < header->e_shnum; i++) {
        if ((sections[i].sh_flags & SHF_ALLOC) && sections[i].sh_type != SHT_NOBITS)
            sections[i].sh_addr = 0x7f0000000000 + (i << 16);
    }
}

static void a_jit_object(void **state)
{
    (void)state;
    shell("clang-19 -w -g -fPIC -c $F/layouts.c");
    MS_AUTO(ms_text_free) ms_text object = {0};
    assert_ok(ms_read_file("layouts.o", &object));
    place_sections(&object);
    ms_module *module, *again;
    assert_ok(ms_module_set_open_image(module_set, "JIT", object.data, object.length, &module));
    assert_ok(ms_module_set_open_image(module_set, "JIT", object.data, object.length, &again));
    assert_ptr_equal(module, again);
    uint64_t address = symbol_named(module, "greeting")->range.start;
    const ms_section *section = MS_FIND(&module->sections, address);
    assert_string_equal(section->name, ".data");
    assert_int_equal(address - section->range.start, nm_address("layouts.o", "greeting"));
    assert_string_equal(type_of(module, "greeting")->name, "struct message");
    assert_function_at(module, symbol_named(module, "tick")->range.start + 1, "tick");
    assert_int_equal(count_symbols(module, "clash"), 0); /* in .bss, which was left at 0 */
    assert_true(ms_module_has_unplaced(module, "clash"));
    assert_false(ms_module_has_unplaced(module, "greeting"));
    assert_fails(ms_module_set_open_image(module_set, "JIT", "text", 4, &module),
                 "not an ELF file");
}

static void linkage_names_are_spelled_as_in_the_source(void **state)
{
    (void)state;
    static const char *const names[][2] = {
        {"_ZZ4tickvE5calls", "tick::calls"},
        {"_ZNK2ns1A3getEi", "ns::A::get"},
        {"_Z3maxIiET_S0_S0_", "max<int>"},
        {"_ZN1AltERKS_", "A::operator<"},
        {"_ZN1AclEv", "A::operator()"},
        {"_Znam", "operator new[]"},
        {"_ZN12_GLOBAL__N_11xE", "x"},
        {"_Z4nameB5cxx11", "name"},
        {"_Z1fv.cold", "f.cold"},
        {"_ZGVZ4tickvE1x", "guard variable for tick::x"},
        {"_ZTVN2ns1AIFviEEE", "vtable for ns::A<void (int)>"},
        {"count.lto_priv.0", "count"},
        {"_Zbroken", "_Zbroken"},
    };
    for (size_t i = 0; i < MS_COUNT(names); i++) {
        MS_AUTO(ms_text_free) ms_text text = {0};
        ms_format_symbol(&text, names[i][0]);
        assert_string_equal(ms_text_string(&text), names[i][1]);
    }
}

static void a_functions_stem_is_its_last_name(void **state)
{
    (void)state;
    static const char *const names[][2] = {
        {"f", "f"},
        {"ns::Widget::draw(ns::Canvas &) const", "draw"},
        {"int ns::twice<std::string>(int)", "twice"},
        {"(anonymous namespace)::helper(int)", "helper"},
        {"void ns::(anonymous namespace)::helper<int>()", "helper"},
        {"Pool::operator new(unsigned long)", "operator new"},
        {"Foo<int>::bar", "bar"},
        {"ns::Foo<std::pair<int, int> >::bar<long>(int) const", "bar"},
        {"std::vector<int> make<int>(int)", "make"},
        {"Foo<int>::operator<(int)", "operator"},
        {"", ""},
    };
    for (size_t i = 0; i < MS_COUNT(names); i++)
        assert_true(ms_string_is(ms_function_stem(names[i][0]), names[i][1]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        build_test(ordinary_symbols, "gcc -g"),
        build_test(ordinary_symbols, "gcc -g -O2 -gsplit-dwarf"),
        build_test(split_and_shrunk_variables, "clang-14 -g -O2"),
        build_test(split_and_shrunk_variables, "clang-19 -g -O2"),
        workshop_test(redzones_are_not_part_of_a_variable),
        workshop_test(a_stripped_static_gets_no_name),
        build_test(firmware_at_address_zero, "arm-none-eabi-gcc"),
        build_test(firmware_at_address_zero, "clang-14 --target=arm-none-eabi -fuse-ld=lld"),
        workshop_test(a_jit_object),
        cmocka_unit_test(linkage_names_are_spelled_as_in_the_source),
        cmocka_unit_test(a_functions_stem_is_its_last_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
