/* The JSON writer and CSV quoting, against text written out in full. */
#include <string.h>

#include "core/base/csv.h"
#include "core/base/json.h"
#include "core/base/scope.h"
#include "tests/unit/support/check.h"

static void assert_writes(ms_json_style style, void (*write)(ms_json *), const char *expected)
{
    MS_AUTO(ms_text_free) ms_text text = {0};
    MS_AUTO(ms_sink_free) ms_sink sink = ms_sink_to_text(&text);
    ms_json json = {&sink, style};
    write(&json);
    assert_int_equal(json.depth, 0);
    assert_ok(ms_sink_flush(&sink));
    assert_string_equal(ms_text_string(&text), expected);
}

static void write_document(ms_json *json)
{
    ms_json_begin_object(json, NULL);
    ms_json_bool(json, "ok", true);
    ms_json_break(json);
    ms_json_begin_array(json, "rows");
    for (unsigned i = 0; i < 2; i++) {
        ms_json_break(json);
        ms_json_begin_object(json, NULL);
        ms_json_unsigned(json, "n", i);
        ms_json_end(json);
    }
    ms_json_end(json);
    ms_json_begin_array(json, "none");
    ms_json_break(json);
    ms_json_end(json);
    ms_json_string(json, "last", NULL);
    ms_json_end(json);
}

static void each_style_places_commas_and_breaks(void **state)
{
    (void)state;
    assert_writes(
        MS_JSON_LINES, write_document,
        "{\"ok\": true,\n \"rows\": [\n {\"n\": 0},\n {\"n\": 1}], \"none\": [], \"last\": null}");
    assert_writes(
        MS_JSON_ONE_LINE, write_document,
        "{\"ok\": true, \"rows\": [ {\"n\": 0}, {\"n\": 1}], \"none\": [], \"last\": null}");
    assert_writes(MS_JSON_COMPACT, write_document,
                  "{\"ok\":true,\"rows\":[{\"n\":0},{\"n\":1}],\"none\":[],\"last\":null}");
}

static void write_numbers(ms_json *json)
{
    ms_json_begin_array(json, NULL);
    ms_json_unsigned(json, NULL, UINT64_MAX);
    ms_json_signed(json, NULL, INT64_MIN);
    ms_json_signed(json, NULL, 0);
    ms_json_signed(json, NULL, INT64_MAX);
    ms_json_address(json, NULL, 0);
    ms_json_address(json, NULL, 0xfedcba9876543210);
    ms_json_literal(json, NULL, "1e-07");
    ms_json_bool(json, NULL, false);
    ms_json_end(json);
}

static void numbers_are_exact_at_their_limits(void **state)
{
    (void)state;
    assert_writes(MS_JSON_COMPACT, write_numbers,
                  "[18446744073709551615,-9223372036854775808,0,9223372036854775807,"
                  "\"0x0\",\"0xfedcba9876543210\",1e-07,false]");
}

static void write_strings(ms_json *json)
{
    MS_AUTO(ms_text_free) ms_text text = {0};
    ms_text_add_bytes(&text, "a\0b", 3);
    ms_json_begin_array(json, NULL);
    ms_json_string(json, NULL, "");
    ms_json_string(json, NULL, "\"\\\n\033");
    ms_json_string(json, NULL, "</script><!--<int>");
    ms_json_string(json, NULL, "\xc3\xa9\xe2\x80\xa8\xff");
    ms_json_text(json, NULL, &text);
    ms_json_end(json);
}

static void strings_are_safe_in_scripts_and_terminals(void **state)
{
    (void)state;
    assert_writes(MS_JSON_COMPACT, write_strings,
                  "[\"\",\"\\\"\\\\\\u000a\\u001b\",\"\\u003c/script>\\u003c!--<int>\","
                  "\"\xc3\xa9\\u2028\\\\xff\",\"a\\u0000b\"]");
}

static void write_interrupted(ms_json *json)
{
    ms_json_begin_object(json, NULL);
    unsigned depth = json->depth;
    ms_json_begin_array(json, "changes");
    ms_json_begin_object(json, NULL);
    ms_json_begin_string(json, "hex");
    ms_sink_add(json->out, "00ff");
    ms_json_end_to(json, depth);
    ms_json_bool(json, "complete", false);
    ms_json_end_to(json, 0);
}

static void an_interrupted_document_is_closed(void **state)
{
    (void)state;
    assert_writes(MS_JSON_LINES, write_interrupted,
                  "{\"changes\": [{\"hex\": \"00ff\"}], \"complete\": false}");
}

static void a_long_list_is_not_held_in_memory(void **state)
{
    (void)state;
    enum {
        COUNT = 100000,
    };
    MS_AUTO(ms_text_free) ms_text text = {0};
    MS_AUTO(ms_sink_free) ms_sink sink = ms_sink_to_text(&text);
    ms_json json = {&sink, MS_JSON_COMPACT};
    ms_json_begin_array(&json, NULL);
    for (unsigned i = 0; i < COUNT; i++)
        ms_json_unsigned(&json, NULL, 1234);
    assert_int_equal(ms_sink_position(&sink), COUNT * strlen(",1234"));
    assert_true(text.length > 4 * sink.pending.length);
}

static void failures_reach_the_sink(void **state)
{
    (void)state;
    MS_AUTO(ms_text_free) ms_text text = {0};
    MS_AUTO(ms_sink_free) ms_sink sink = ms_sink_to_text(&text);
    ms_json json = {&sink, MS_JSON_COMPACT};
    ms_json_text(&json, NULL, &(ms_text){.failed = true});
    assert_fails(ms_sink_flush(&sink), "out of memory");

    for (unsigned i = 0; i < MS_JSON_DEPTH_LIMIT; i++)
        ms_json_begin_array(&json, NULL);
    assert_ok(ms_sink_flush(&sink));
    ms_json_begin_array(&json, NULL);
    ms_json_end_to(&json, 0);
    assert_fails(ms_sink_flush(&sink), "nested too deeply");
}

static void csv_fields_are_quoted_and_never_formulas(void **state)
{
    (void)state;
    static const char *const cases[][2] = {{"plain", "plain"},
                                           {"a,b", "\"a,b\""},
                                           {"say \"x\"", "\"say \"\"x\"\"\""},
                                           {"two\nlines", "two\\nlines"},
                                           {" =1+1", "' =1+1"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        MS_AUTO(ms_text_free) ms_text text = {0};
        ms_csv_text(&text, cases[i][0]);
        assert_string_equal(ms_text_string(&text), cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_style_places_commas_and_breaks),
        cmocka_unit_test(numbers_are_exact_at_their_limits),
        cmocka_unit_test(strings_are_safe_in_scripts_and_terminals),
        cmocka_unit_test(an_interrupted_document_is_closed),
        cmocka_unit_test(a_long_list_is_not_held_in_memory),
        cmocka_unit_test(failures_reach_the_sink),
        cmocka_unit_test(csv_fields_are_quoted_and_never_formulas),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
