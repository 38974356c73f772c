/* Running commands and diffs as a front end would, and checking what they print. */
#include <jansson.h>

#include "commands/complete.h"
#include "commands/line.h"
#include "commands/shared_options.h"
#include "core/diff/verdict.h"
#include "core/session/comparison.h"
#include "core/session/take.h"
#include "tests/fuzz/fuzz.h"

enum {
    /* Asking for a long list is no fault. Past this, the sink fails as a full disk would. */
    OUTPUT_LIMIT = 256 << 10,
};

static ms_text printed;
static ms_work work;

static ms_error *keep_printed(void *context, const char *bytes, size_t size)
{
    (void)context;
    ms_text_add_bytes(&printed, bytes, size);
    return printed.length > OUTPUT_LIMIT ? ms_fail("that is enough output") : NULL;
}

static ms_sink sink;

static ms_host fresh_host(void)
{
    ms_sink_free(&sink);
    ms_text_truncate(&printed, 0);
    sink = (ms_sink){.write = keep_printed, .width = 100};
    work = (ms_work){0};
    return (ms_host){MS_IN_SHELL, .out = &sink, .work = &work};
}

/* Nothing from a target or a file may drive a terminal. */
static void check_is_text(const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (((uint8_t)text[i] < ' ' && !strchr("\n\t\r", text[i] ? text[i] : 1)) || text[i] == 0x7f)
            fuzz_fail("byte 0x%02x is printed raw, after: %.*s", text[i], (int)ms_min(i, 200),
                      text + i - ms_min(i, 200));
}

static void check_is_json(void)
{
    json_error_t error;
    json_t *document =
        json_loadb(printed.data, printed.length, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &error);
    if (!document)
        fuzz_fail("bad JSON at byte %d: %s", error.position, error.text);
    json_decref(document);
}

ms_session *fuzz_session_create(void)
{
    ms_session *session;
    fuzz_must(ms_session_create(&session));
    session->settings.threads = 1;
    return session;
}

void fuzz_operation_begin(ms_operation *op, ms_session *session)
{
    ms_host host = fresh_host();
    fuzz_must(ms_operation_begin(op, session, &host));
}

static ms_error *run_command(const ms_command *command, ms_session *session, size_t count,
                             const char *const *arguments)
{
    ms_host host = fresh_host();
    ms_error *error = ms_command_run(command, session, &host, count, arguments);
    check_is_text(printed.data, printed.length);
    if (error)
        check_is_text(error->message, strlen(error->message));
    return error;
}

bool fuzz_run_words(ms_session *session, size_t count, const char *const *words)
{
    const ms_command *command;
    return count && fuzz_ok(ms_command_find(words[0], MS_IN_SHELL, &command)) &&
           fuzz_ok(run_command(command, session, count - 1, words + 1));
}

int fuzz_run_diff(ms_session *session, const char *arguments)
{
    MS_AUTO(ms_line_free) ms_line split = {0};
    const ms_command *command;
    fuzz_must(ms_line_split(arguments, &split));
    fuzz_must(ms_command_find("diff", MS_IN_PROGRAM, &command));
    ms_error *error = run_command(command, session, split.words.count, split.words.items);
    int status = !error ? 0 : error->code == MS_ERROR_DIFFERENT ? 1 : 2;
    ms_error_free(error);
    if (status < 2 && strstr(arguments, "--json"))
        check_is_json();
    return status;
}

bool fuzz_run(ms_session *session, const char *line)
{
    MS_AUTO(ms_line_free) ms_line split = {0};
    fuzz_must(ms_line_split(line, &split));
    return fuzz_run_words(session, split.words.count, split.words.items);
}

void fuzz_complete(ms_session *session, const char *line)
{
    MS_AUTO(ms_operation_end) ms_operation op = {0};
    MS_AUTO(ms_completions_free) ms_completions found = {0};
    fuzz_operation_begin(&op, session);
    fuzz_must(ms_complete(&op, line, &found));
    if (found.start > strlen(line))
        fuzz_fail("the completed word starts beyond the line");
    MS_EACH (match, &found.matches)
        if (!ms_starts_with(*match, found.word))
            fuzz_fail("'%s' is no completion of '%s'", *match, found.word);
}

typedef struct {
    ms_line line;
    ms_args args;
    ms_view view;
} parsed_view;

static void free_parsed_view(parsed_view *parsed)
{
    ms_view_free(&parsed->view);
    ms_args_free(&parsed->args);
    ms_line_free(&parsed->line);
}

static ms_error *parse_view(const char *options, const char *format, parsed_view *out)
{
    MS_AUTO(ms_text_free) ms_text text = {0};
    ms_text_format(&text, "%s %s", format, options);
    MS_TRY(ms_line_split(ms_text_string(&text), &out->line));
    MS_TRY(ms_args_parse((const ms_option *const[]){ms_view_options, ms_what_options, NULL},
                         out->line.words.count, out->line.words.items, &out->args));
    return ms_view_from_args(&out->args, &out->view);
}

static void print_diff(ms_operation *op, ms_diff *diff, const char *options, const char *format)
{
    MS_AUTO(free_parsed_view) parsed_view parsed = {0};
    if (!fuzz_ok(parse_view(options, format, &parsed)))
        return;
    fresh_host();
    bool is_whole = fuzz_ok(ms_view_print(op, &parsed.view, diff));
    is_whole &= fuzz_ok(ms_sink_flush(&sink));
    check_is_text(printed.data, printed.length);
    if (is_whole && strstr(format, "--json"))
        check_is_json();
}

void fuzz_diff(ms_session *session, const ms_snapshot *old, const ms_snapshot *new, unsigned choice)
{
    static const char *const choices[] = {"",
                                          "--show all",
                                          "--raw",
                                          "--only increased",
                                          "--ulp 4 --atol 0.5",
                                          "--region heap -t float",
                                          "--section .data --section .bss",
                                          "--region stack --region tls --region device"};
    static const char *const formats[] = {
        "",       "-c 60",         "--json -c 60",     "--csv -c 60", "--replay",
        "--html", "--stat --json", "--stat --depth 4", "--growth",    "--growth --json"};
    const char *options = choices[choice % MS_COUNT(choices)];
    MS_AUTO(ms_operation_end) ms_operation op = {0};
    MS_AUTO(free_parsed_view) parsed_view parsed = {0};
    MS_AUTO(ms_what_free) ms_what what = {0};
    MS_AUTO(ms_comparison_free) ms_comparison comparison = {0};
    fuzz_operation_begin(&op, session);
    fuzz_must(parse_view(options, "", &parsed));
    fuzz_must(ms_what_from_args(&parsed.args, 0, &what));
    ms_named_snapshot before = {"old", old}, after = {"new", new};
    if (!fuzz_ok(ms_comparison_select(&comparison, &what, &before, &after)) ||
        !fuzz_ok(ms_comparison_diff(&comparison, &parsed.view, before, after, op.host.work)))
        return;
    if (comparison.diff->totals.changed && old == new)
        fuzz_fail("a snapshot differs from itself");
    for (size_t i = 0; i < MS_COUNT(formats); i++)
        print_diff(&op, comparison.diff, options, formats[i]);
    fuzz_ok(ms_diff_require_same(comparison.diff));
}
