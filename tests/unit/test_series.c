/* A series of made-up snapshots: what listeners are told, in which order, and what they do. */
#include <inttypes.h>
#include <math.h>

#include "core/session/listeners/listeners.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/fake_memory.h"

enum {
    BASE = 0x10000,
};

typedef struct {
    ms_session *session;
    ms_operation op;
    ms_work work;
    ms_sink sink;
    ms_text console;
    ms_series *series;
    ms_text heard; /* a word for each call of a probe */
    uint64_t index;
} world;

static int set_up(void **state)
{
    world *w = *state = calloc(1, sizeof *w);
    assert_non_null(w);
    w->sink = ms_sink_to_text(&w->console);
    assert_ok(ms_session_create(&w->session));
    assert_ok(ms_operation_begin(&w->op, w->session,
                                 &(ms_host){MS_IN_SHELL, .out = &w->sink, .work = &w->work}));
    assert_ok(ms_series_create(&w->series));
    w->series->view = (ms_view){.format = ms_report_text, .limit = MS_NO_LIMIT};
    return 0;
}

static int tear_down(void **state)
{
    world *w = *state;
    ms_series_drop(&w->series);
    ms_operation_end(&w->op);
    ms_session_free(w->session);
    ms_sink_free(&w->sink);
    ms_text_free(&w->console);
    ms_text_free(&w->heard);
    free(w);
    return 0;
}

/* It holds one float, `x`. */
static const ms_snapshot *make_snapshot(world *w, float x)
{
    fake_space source;
    ms_snapshot *snapshot;
    const ms_type *type;
    fake_space_init(&source, BASE, &x, sizeof x);
    assert_ok(ms_snapshot_create(w->session->module_set, w->session->store, source.space.platform,
                                 &snapshot));
    fake_memory_add(&snapshot->host, &source, source.range, MS_EXTENT_STORED);
    assert_ok(ms_resolve_type(&(ms_scope){snapshot}, "float", &type));
    assert_ok(MS_APPEND(&snapshot->objects,
                        (ms_object){.range = source.range, .name = "x", .type = type}));
    return snapshot;
}

static void start_from(world *w, float x)
{
    MS_AUTO(ms_snapshot_drop) const ms_snapshot *first = make_snapshot(w, x);
    ms_series_set_last(w->series, first);
}

static ms_interval next_interval(world *w)
{
    return (ms_interval){{"function", "f", ++w->index}, .process_id = 1};
}

/* An interval that leaves `x` at that value. */
static ms_interval advance_to(world *w, float x)
{
    MS_AUTO(ms_snapshot_drop) const ms_snapshot *present = make_snapshot(w, x);
    ms_interval interval = next_interval(w);
    assert_ok(ms_series_advance(w->series, &w->op, &interval, present));
    return interval;
}

static bool finish_at(world *w, float x)
{
    MS_AUTO(ms_interval_free) ms_interval interval = advance_to(w, x);
    return ms_series_finish(w->series, &w->op, &interval);
}

static bool finish_failed(world *w, uint64_t process_id, ms_error *error)
{
    MS_AUTO(ms_interval_free) ms_interval interval = next_interval(w);
    interval.process_id = process_id;
    interval.error = error;
    return ms_series_finish(w->series, &w->op, &interval);
}

static const char *console(world *w)
{
    assert_ok(ms_sink_flush(&w->sink));
    return ms_text_string(&w->console);
}

/* A listener that writes down what it is told. */
typedef struct {
    ms_text *heard;
    const char *name;
    const char *failure, *stop_reason; /* what it answers; may be null */
} probe;

static ms_error *probe_diff(void *state, ms_operation *op, const ms_interval *interval)
{
    const probe *p = state;
    assert_true(op && interval->diff);
    ms_text_format(p->heard, "%s:diff ", p->name);
    return p->failure ? ms_fail("%s", p->failure) : NULL;
}

static const char *probe_end(void *state, ms_operation *op, const ms_interval *interval)
{
    (void)op;
    const probe *p = state;
    ms_text_format(p->heard, "%s:end(%s) ", p->name, ms_text_string(&interval->problem));
    return p->stop_reason;
}

static void probe_stop(void *state, ms_operation *op, const ms_interval *interval,
                       const char *reason)
{
    const probe *p = state;
    assert_non_null(op);
    ms_text_format(p->heard, "%s:stop(%" PRIu64 ",%s) ", p->name, interval->id.index, reason);
}

static void probe_destroy(void *state)
{
    const probe *p = state;
    ms_text_format(p->heard, "%s:destroy ", p->name);
}

static void add_probe(world *w, const char *name, const char *failure, const char *stop_reason)
{
    static const ms_listener listener = {.on_diff = probe_diff,
                                         .on_end = probe_end,
                                         .on_stop = probe_stop,
                                         .destroy = probe_destroy};
    probe *p;
    assert_ok(ms_series_listen_new(w->series, &listener, sizeof *p, (void **)&p));
    *p = (probe){&w->heard, name, failure, stop_reason};
}

static void listeners_hear_each_round_in_order(void **state)
{
    world *w = *state;
    add_probe(w, "a", NULL, NULL);
    add_probe(w, "b", NULL, "first");
    add_probe(w, "c", NULL, "second");
    start_from(w, 1);
    assert_true(finish_at(w, 2));
    ms_series_free(MS_TAKE(w->series));
    assert_string_equal(w->heard.data, "a:diff b:diff c:diff a:end() b:end() c:end() "
                                       "a:stop(1,first) b:stop(1,first) c:stop(1,first) "
                                       "a:destroy b:destroy c:destroy ");
}

static void a_listener_that_fails_fails_the_interval(void **state)
{
    world *w = *state;
    add_probe(w, "a", "disk full", NULL);
    add_probe(w, "b", NULL, NULL);
    start_from(w, 1);
    MS_AUTO(ms_interval_free) ms_interval interval = advance_to(w, 2);
    assert_false(ms_series_finish(w->series, &w->op, &interval));
    assert_string_equal(w->heard.data,
                        "a:diff a:end(not compared: disk full) b:end(not compared: disk full) ");
    assert_null(interval.diff);
    assert_int_equal(interval.outcome, MS_OUTCOME_FAILED);
    assert_true(interval.has_changed);
}

static void an_interval_can_end_with_nowhere_to_print(void **state)
{
    world *w = *state;
    add_probe(w, "a", NULL, "wanted");
    assert_ok(ms_listen_problems(w->series, false));
    MS_AUTO(ms_interval_free) ms_interval interval = next_interval(w);
    interval.abandoned = "it crashed";
    ms_series_finish(w->series, NULL, &interval);
    assert_string_equal(w->heard.data, "a:end(it did not return: it crashed) ");
    assert_string_equal(console(w), "");
}

static void the_new_address_map_is_the_next_old_one(void **state)
{
    world *w = *state;
    start_from(w, 1);
    MS_AUTO(ms_interval_free) ms_interval first = advance_to(w, 2);
    MS_AUTO(ms_interval_free) ms_interval second = advance_to(w, 3);
    assert_ptr_equal(second.comparison.diff->old, first.comparison.diff->new);
    assert_ptr_equal(second.comparison.diff->old_map, first.comparison.diff->new_map);

    start_from(w, 4);
    MS_AUTO(ms_interval_free) ms_interval third = advance_to(w, 5);
    assert_ptr_not_equal(third.comparison.diff->old_map, second.comparison.diff->new_map);
}

static void an_address_map_does_not_outlast_a_swallowed_error(void **state)
{
    world *w = *state;
    start_from(w, 1);
    MS_AUTO(ms_interval_free) ms_interval first = advance_to(w, 2);
    ms_host host = w->op.host;
    ms_swallowed_note_no_memory();
    ms_operation_end(&w->op);
    assert_ok(ms_operation_begin(&w->op, w->session, &host));
    MS_AUTO(ms_interval_free) ms_interval second = advance_to(w, 3);
    assert_ptr_not_equal(second.comparison.diff->old_map, first.comparison.diff->new_map);
}

static void each_outcome_is_tallied_and_logged(void **state)
{
    world *w = *state;
    ms_tally tally = {.begun = 6};
    MS_AUTO(ms_log_free) ms_log log = {0};
    assert_ok(ms_listen_tally(w->series, &tally));
    assert_ok(ms_listen_log(w->series, &log, false));
    /* 1.0 is 0x3f800000, 2.0 is 0x40000000 and NaN is 0x7fc00000: two bytes differ each time. */
    start_from(w, 1);
    finish_at(w, 1);
    finish_at(w, 2);
    finish_at(w, NAN);
    finish_failed(w, 1, ms_fail("inlined"));
    MS_AUTO(ms_interval_free) ms_interval left = next_interval(w);
    left.abandoned = "it crashed";
    ms_series_finish(w->series, NULL, &left);

    assert_int_equal(tally.outcomes[MS_OUTCOME_SAME], 1);
    assert_int_equal(tally.outcomes[MS_OUTCOME_DIFFERENT], 2);
    assert_int_equal(tally.outcomes[MS_OUTCOME_FAILED], 1);
    assert_int_equal(tally.outcomes[MS_OUTCOME_ABANDONED], 1);
    assert_int_equal(ms_tally_under_way(&tally), 1);
    assert_string_equal(tally.first_problem, "not compared: inlined");
    ms_log_write_lines(&log, UINT64_MAX, &w->sink);
    assert_string_equal(console(w), "     1  f  no change\n"
                                    "     2  f  2 B changed in x\n"
                                    "     3  f  2 B changed in x; 1 new NaN\n"
                                    "     4  f  not compared: inlined\n"
                                    "     5  f  it did not return: it crashed\n");
}

static void it_stops_only_on_the_events_asked_for(void **state)
{
    world *w = *state;
    static ms_tally tally;
    assert_ok(ms_listen_stop(w->series, MS_STOP_ON_NAN, &tally));
    start_from(w, 1);
    assert_false(finish_at(w, 2));
    assert_true(finish_at(w, NAN));
    assert_false(finish_at(w, NAN));
    assert_false(finish_failed(w, 1, ms_fail("inlined")));
    assert_true(finish_failed(w, 1, &ms_interrupted));
    assert_string_equal(console(w), "Stopped after function #2 f: it made a new NaN\n"
                                    "  x  2 -> nan\n"
                                    "Stopped after function #5 f: interrupted\n");
}

static void a_problem_is_printed_once_in_each_process(void **state)
{
    world *w = *state;
    assert_ok(ms_listen_problems(w->series, true));
    finish_failed(w, 1, ms_fail("inlined"));
    finish_failed(w, 1, ms_fail("inlined"));
    finish_failed(w, 2, ms_fail("inlined"));
    assert_string_equal(console(w), "function #1 f: not compared: inlined\n"
                                    "function #3 f: not compared: inlined\n");
}

static void csv_has_one_header_for_the_whole_series(void **state)
{
    world *w = *state;
    w->series->view.format = ms_report_csv;
    assert_ok(ms_listen_print(w->series, NULL));
    start_from(w, 1);
    finish_at(w, 2);
    finish_at(w, 3);
    size_t lines = 0;
    for (const char *c = console(w); *c; c++)
        lines += *c == '\n';
    assert_int_equal(lines, 3);
}

static ms_error *keep_old_side(void *state, ms_operation *op, const ms_interval *interval)
{
    return ms_workspace_keep(op->workspace, state, interval->diff->old);
}

static void one_snapshot_can_be_kept_under_two_names(void **state)
{
    static const ms_listener keeper = {.on_diff = keep_old_side};
    world *w = *state;
    assert_ok(ms_series_listen(w->series, &keeper, "one"));
    assert_ok(ms_series_listen(w->series, &keeper, "two"));
    start_from(w, 1);
    finish_at(w, 2);
    finish_at(w, 3);
    ms_series_free(MS_TAKE(w->series));

    ms_named_snapshot one, two;
    float x;
    assert_int_equal(w->op.workspace->snapshots.count, 2);
    assert_ok(ms_workspace_find(w->op.workspace, "one", &one));
    assert_ok(ms_workspace_find(w->op.workspace, "two", &two));
    assert_ptr_equal(one.snapshot, two.snapshot);
    assert_true(ms_memory_read(&one.snapshot->host, BASE, &x, sizeof x));
    assert_true(x == 2);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(listeners_hear_each_round_in_order),
        TEST(a_listener_that_fails_fails_the_interval),
        TEST(an_interval_can_end_with_nowhere_to_print),
        TEST(the_new_address_map_is_the_next_old_one),
        TEST(an_address_map_does_not_outlast_a_swallowed_error),
        TEST(each_outcome_is_tallied_and_logged),
        TEST(it_stops_only_on_the_events_asked_for),
        TEST(a_problem_is_printed_once_in_each_process),
        TEST(csv_has_one_header_for_the_whole_series),
        TEST(one_snapshot_can_be_kept_under_two_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
