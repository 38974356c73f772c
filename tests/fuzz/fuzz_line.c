/*
 * What a user types, against a real program's snapshots. The input is a subject, a letter and a
 * text: after `c` a command line, after `w` a WHAT, and after `t` the name of a type or a kernel.
 */
#include "commands/line.h"
#include "commands/shared_options.h"
#include "core/device/kernel_name.h"
#include "core/session/take.h"
#include "core/session/view.h"
#include "tests/fuzz/fuzz.h"

/* Undoes what the last line did. */
static void reset_session(ms_session *session, unsigned subject)
{
    static const char *const names[] = {"pre", "post", "other"};
    static uint64_t memory_limit;
    if (!memory_limit)
        memory_limit = ms_store_get_usage(session->store).limit;
    ms_store_set_limit(session->store, memory_limit);
    session->settings.threads = 1;
    session->settings.never_read.count = 0;
    fuzz_run(session, "delete --all");
    for (unsigned i = FUZZ_PRE; i <= FUZZ_OTHER; i++)
        fuzz_must(ms_workspace_keep(session->workspaces.items[0], names[i],
                                    fuzz_shared_snapshot(subject, i)));
}

/* For the commands that need a process, or would start one. */
static void parse_only(const ms_words *words)
{
    const ms_command *command;
    MS_AUTO(ms_args_free) ms_args args = {0};
    MS_AUTO(ms_view_free) ms_view view = {0};
    MS_AUTO(ms_what_free) ms_what what = {0};
    if (!words->count ||
        !fuzz_ok(ms_command_find(words->items[0], MS_IN_SESSION | MS_IN_PROGRAM, &command)) ||
        !fuzz_ok(ms_args_parse(command->options, words->count - 1, words->items + 1, &args)))
        return;
    fuzz_ok(ms_view_from_args(&args, &view));
    fuzz_ok(ms_what_from_args(&args, 0, &what));
}

static void try_line(ms_session *session, const char *text)
{
    MS_AUTO(ms_line_free) ms_line line = {0};
    fuzz_must(ms_line_split(text, &line));
    parse_only(&line.words);
    /* A line must not name a file outside the scratch folder. */
    if (strpbrk(text, "/~"))
        return;
    fuzz_complete(session, text);
    fuzz_run_words(session, line.words.count, line.words.items);
}

static void try_what(const ms_scope *scope, const char *text)
{
    MS_AUTO(ms_selection_free) ms_selection selection = {0};
    if (!fuzz_ok(ms_select(scope, &(ms_what){.expressions = {&text, 1, 1}}, &selection)))
        return;
    MS_EACH (object, &selection.objects) {
        if (object->range.start > object->range.end ||
            (object->type && object->type->size != ms_range_size(object->range)))
            fuzz_fail("the object does not fit its type");
    }
}

static void try_type(const ms_scope *scope, const char *text)
{
    const ms_type *type;
    fuzz_ok(ms_resolve_type(scope, text, &type));
    MS_AUTO(ms_text_free) ms_text signature = {0}, name = {0}, parameter = {0};
    ms_kernel_signature(text, &signature);
    ms_kernel_short_name(ms_text_string(&signature), &name);
    ms_kernel_parameter(ms_text_string(&signature), 1, &parameter);
    ms_kernel_strip_pointer(&parameter);
    fuzz_ok(ms_kernel_type(ms_module_set_types(scope->layout->module_set), scope->memory->platform,
                           parameter.length ? parameter.data : text, true, &type));
}

static void run(fuzz_input input)
{
    unsigned subject = fuzz_take_subject(&input, "msnap"), letter = fuzz_take(&input, 1);
    MS_AUTO_FREE char *text = fuzz_string(input);
    const ms_snapshot *post = fuzz_shared_snapshot(subject, FUZZ_POST);
    ms_memory_space memory = ms_memory_as_space(&post->host);
    ms_scope scope = {post, &memory.space};
    if (letter == 'c') {
        reset_session(fuzz_shared_session(), subject);
        try_line(fuzz_shared_session(), text);
    } else if (letter == 't') {
        try_type(&scope, text);
    } else {
        try_what(&scope, text);
    }
}

const fuzz_target fuzz_line = {"line", run};
