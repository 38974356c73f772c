/* The names of Rust's functions and types. */
#include "core/base/array.h"
#include "core/elf/rust_functions.h"
#include "core/elf/source_names.h"
#include "core/types/rust.h"
#include "tests/unit/support/check.h"

typedef struct {
    void (*format)(ms_text *out, const char *name);
    const char *given, *expected;
} spelling;

static const spelling spellings[] = {
    {ms_format_symbol, "_ZN3zoo4feed17h0123456789abcdefE.llvm.77", "zoo::feed"},
    {ms_format_symbol, "_RNvCs1234_3zoo4feed", "zoo::feed"},
    {ms_format_symbol, "_ZN3zoo17holds_seventeen_cEv", "zoo::holds_seventeen_c"},
    {ms_format_symbol, "_RESET", "_RESET"},
    {ms_format_debuggers_name, "_$LT$a..B$u20$as$u20$a..C$GT$::f::h0123456789abcdef",
     "<a::B as a::C>::f"},
    {ms_format_debuggers_name, "zoo[ec03a19ba6d5bd32]::feed", "zoo::feed"},
    {ms_format_debuggers_name, "ns::Grid<int>::operator[](int)", "ns::Grid<int>::operator[](int)"},
    {ms_rust_format_short_name,
     "std::collections::hash::map::HashMap<&str, alloc::vec::Vec<zoo::core::Dog, "
     "alloc::alloc::Global>, std::hash::random::RandomState, alloc::alloc::Global>",
     "HashMap<&str, Vec<zoo::core::Dog>>"},
};

static void test_spellings(void **state)
{
    (void)state;
    for (size_t i = 0; i < MS_COUNT(spellings); i++) {
        MS_AUTO(ms_text_free) ms_text name = {0};
        spellings[i].format(&name, spellings[i].given);
        assert_string_equal(ms_text_string(&name), spellings[i].expected);
    }
}

static void test_the_ends_of_paths(void **state)
{
    (void)state;
    static const char *const names[] = {"zoo::Dog::feed", "<zoo::Dog as zoo::Animal>::feed",
                                        "<zoo::Dog<fn() -> u8>>::feed::<u8>", "zoo::Dog<T>::feed",
                                        "farm::<impl zoo::Animal for zoo::Dog<T>>::feed"};
    for (size_t i = 0; i < MS_COUNT(names); i++) {
        assert_true(ms_rust_function_is_called(names[i], names[i]));
        assert_true(ms_rust_function_is_called(names[i], "feed"));
        assert_true(ms_rust_function_is_called(names[i], "zoo::Dog::feed"));
        assert_false(ms_rust_function_is_called(names[i], "eed"));
        assert_false(ms_rust_function_is_called(names[i], "Animal::feed"));
    }
    assert_false(ms_rust_function_is_called("zoo::feed::{{closure}}", "feed"));
}

/* Each tuple holds the one before it twice, by references to its place. */
static void test_a_name_that_doubles_is_left_mangled(void **state)
{
    (void)state;
    static const char digits[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    MS_AUTO(ms_text_free) ms_text symbol = {0}, name = {0};
    ms_text_add(&symbol, "_RINvC1a1f");
    size_t previous = symbol.length - strlen("_R");
    ms_text_add(&symbol, "TuuE");
    for (int level = 0; level < 60; level++) {
        char high = digits[(previous - 1) / 62], low = digits[(previous - 1) % 62];
        previous = symbol.length - strlen("_R");
        ms_text_format(&symbol, "TB%c%c_B%c%c_E", high, low, high, low);
        if (level == 0) {
            ms_text_add(&symbol, "E");
            ms_format_symbol(&name, symbol.data);
            assert_string_equal(name.data, "a::f::<((), ()), (((), ()), ((), ()))>");
            ms_text_truncate(&symbol, symbol.length - 1);
        }
    }
    ms_text_add(&symbol, "E");
    assert_false(ms_format_rust_symbol(&name, symbol.data));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_spellings),
        cmocka_unit_test(test_the_ends_of_paths),
        cmocka_unit_test(test_a_name_that_doubles_is_left_mangled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
