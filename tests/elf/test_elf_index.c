/* The index of names must give the answers that a search of every symbol gives. */
#include "core/elf/internal.h"
#include "tests/elf/workshop.h"

static void check_name(ms_module *module, const char *name)
{
    MS_AUTO(ms_array_free) ms_symbol_list searched = {0}, indexed = {0};
    module->contents->names.searches = 0;
    assert_ok(ms_module_lookup(module, name, &searched));
    module->contents->names.searches = 1000;
    assert_ok(ms_module_lookup(module, name, &indexed));
    if (searched.count != indexed.count)
        fail_msg("%s: %zu by searching, %zu by the index", name, searched.count, indexed.count);
    for (size_t i = 0; i < searched.count; i++)
        assert_ptr_equal(searched.items[i], indexed.items[i]);
}

static void the_index_agrees(void **state)
{
    shell("%s -o program", (char *)*state);
    ms_module *module = open_module("program");
    check_name(module, "main"); /* builds it before DWARF has added its names */
    MS_AUTO(ms_array_free) ms_symbol_list symbols = {0};
    assert_ok(ms_module_symbols(module, &symbols));
    MS_EACH (symbol, &symbols)
        check_name(module, (*symbol)->name);
    MS_EACH (entry, &module->contents->entries)
        check_name(module, entry->name);
    assert_true(module->contents->names.has_variables);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        build_test(the_index_agrees, "clang-14 -g -O2 $F/symbols.c"),
        build_test(the_index_agrees, "g++ -g -static-libstdc++ -Wl,--gc-sections "
                                     "$F/../../programs/assorted.cpp"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
