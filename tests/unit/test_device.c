/* The parts of tracing that need no debugger: kernel names and the log. */
#include <elf.h>

#include "core/device/kernel_name.h"
#include "core/session/log.h"
#include "tests/unit/support/check.h"

static const ms_platform x86_64 = {EM_X86_64, 8, false};

static void check_kernel(const char *linkage, const char *name, unsigned index, const char *pointee)
{
    MS_AUTO(ms_text_free) ms_text signature = {0}, brief = {0}, type = {0};
    ms_kernel_signature(linkage, &signature);
    ms_kernel_short_name(ms_text_string(&signature), &brief);
    ms_kernel_parameter(ms_text_string(&signature), index, &type);
    assert_string_equal(ms_text_string(&brief), name);
    assert_string_equal(ms_kernel_strip_pointer(&type) ? ms_text_string(&type) : "", pointee);
}

static void test_kernel_names(void **state)
{
    (void)state;
    check_kernel("_Z5saxpyifPKfPf", "saxpy", 2, "float");
    check_kernel("_Z5saxpyifPKfPf", "saxpy", 1, "");
    check_kernel("_Z5saxpyifPKfPf", "saxpy", 4, "");
    check_kernel("_Z4fillIdLi4EEvSt4pairIiiEPT_", "fill<double, 4>", 1, "double");
    check_kernel("_ZN12_GLOBAL__N_14rowsEPPfP6__half", "(anonymous namespace)::rows", 0, "");
    check_kernel("_ZN12_GLOBAL__N_14rowsEPPfP6__half", "(anonymous namespace)::rows", 1, "__half");
    check_kernel("plain", "plain", 0, "");
    check_kernel("_Zbroken)", "_Zbroken)", 0, "");
}

static void test_kernel_types(void **state)
{
    (void)state;
    MS_AUTO(ms_types_drop) ms_types *types = NULL;
    const ms_type *type;
    assert_ok(ms_types_create(&types));
    assert_ok(ms_kernel_type(types, x86_64, "float3", true, &type));
    assert_int_equal(type->size, 16);
    assert_ok(ms_kernel_type(types, x86_64, "uchar3", false, &type));
    assert_int_equal(type->size, 3);
    assert_ok(ms_kernel_type(types, x86_64, "half", true, &type));
    assert_int_equal(type->float_format, MS_FLOAT_HALF);
    assert_ok(ms_kernel_type(types, x86_64, "Particle2", true, &type));
    assert_null(type);
}

static void test_the_log_is_bounded(void **state)
{
    (void)state;
    MS_AUTO(ms_log_free) ms_log log = {0};
    char report[1000] = {0};
    memset(report, 'r', sizeof report - 1);
    const uint64_t count = UINT64_C(3) * MS_LOG_ENTRIES;
    for (uint64_t i = 1; i <= count; i++) {
        assert_ok(ms_log_add(&log, &(ms_log_entry){1, i, "f\033", "no change", report}));
        assert_true(log.report_bytes <= MS_LOG_REPORT_BYTES);
    }
    MS_AUTO(ms_text_free) ms_text text = {0};
    MS_AUTO(ms_sink_free) ms_sink sink = ms_sink_to_text(&text);
    ms_error *gone = ms_log_write_call(&log, count - MS_LOG_ENTRIES, NULL, &sink);
    assert_non_null(gone);
    ms_error_free(gone);
    assert_ok(ms_log_write_call(&log, count - MS_LOG_ENTRIES + 1, NULL, &sink));
    assert_ok(ms_log_write_call(&log, count, NULL, &sink));
    assert_ok(ms_sink_flush(&sink));
    assert_non_null(strstr(ms_text_string(&text), "no longer kept"));
    assert_non_null(strstr(ms_text_string(&text), report));
    assert_null(strchr(ms_text_string(&text), '\033'));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_kernel_names),
        cmocka_unit_test(test_kernel_types),
        cmocka_unit_test(test_the_log_is_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
