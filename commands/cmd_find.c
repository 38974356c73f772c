#include "commands/command.h"
#include "commands/shared_options.h"
#include "core/base/file.h"
#include "core/report/matches.h"
#include "core/session/take.h"

extern const ms_command ms_command_find_value;

static const ms_option options[] = {
    {"type", 't', "TYPE", "the number's type, such as short or float; or 'text'"},
    {"in", 0, "NAME", "look in that snapshot, not in live memory; from a shell, in that file"},
    {"unaligned", 0, NULL, "also at addresses that are no multiple of the number's size"},
    {"json", 0, NULL, "write JSON"},
    {"output", 'o', "FILE", "write to FILE"},
    {"count", 'c', "N", "list at most N matches; the total stays exact"},
    {"all", 'A', NULL, "list all matches, not only a screenful"},
    {0},
};

static ms_error *parse_value(const ms_args *args, const ms_scope *scope, ms_sought *out)
{
    return ms_sought_parse(out, scope, args->words.items[0], ms_args_value(args, "type"),
                           ms_args_has(args, "unaligned"));
}

static ms_error *answer(ms_operation *op, const ms_args *args, ms_named_snapshot within,
                        const ms_sought *sought)
{
    MS_AUTO(ms_search_free) ms_search search = {0};
    MS_AUTO(ms_file_drop) ms_file *file = NULL;
    ms_find_report report = {&search, sought, within.name, UINT64_MAX,
                             !ms_args_has(args, "count") && !ms_args_has(args, "all")};
    MS_TRY(ms_args_count(args, "count", &report.limit));
    if (ms_args_has(args, "output"))
        MS_TRY(ms_file_create(ms_args_value(args, "output"), MS_FILE_ATOMIC, &file));
    MS_TRY(ms_search_run(&search, within.snapshot, &sought->needles, op->host.work));
    report.out = file ? &file->sink : ms_operation_out(op);
    MS_TRY(ms_args_has(args, "json") ? ms_write_matches_json(&report) : ms_write_matches(&report));
    if (file)
        MS_TRY(ms_file_commit(file));
    /* As with grep(1), finding nothing needs no message besides the exit status. */
    if (op->host.front_end == MS_IN_PROGRAM && !search.hits.total && !search.registers.count)
        return ms_fail_as(MS_ERROR_DIFFERENT, "%s", "");
    return NULL;
}

static ms_error *find_saved(ms_operation *op, const ms_args *args, ms_named_snapshot saved)
{
    MS_AUTO(ms_sought_free) ms_sought sought = {0};
    ms_memory_space memory = ms_memory_as_space(&saved.snapshot->host);
    MS_TRY(parse_value(args, &(ms_scope){saved.snapshot, &memory.space, .work = op->host.work},
                       &sought));
    return answer(op, args, saved, &sought);
}

static ms_error *find_live(ms_operation *op, const ms_args *args)
{
    MS_AUTO(ms_capture_end) ms_capture capture = {0};
    MS_AUTO(ms_sought_free) ms_sought sought = {0};
    MS_TRY(ms_take_begin(op, &capture));
    ms_scope scope = ms_capture_scope(&capture);
    MS_TRY(parse_value(args, &scope, &sought));
    MS_TRY(ms_capture_host(&capture, &(ms_selection){.parts = MS_PART_PROCESS},
                           &(ms_capture_options){.transient = true}));
    return answer(op, args, (ms_named_snapshot){NULL, capture.snapshot}, &sought);
}

static ms_error *find_in_file(ms_operation *op, const ms_args *args, const char *path)
{
    MS_AUTO(ms_opened_free) ms_opened opened = {0};
    MS_TRY(ms_open_one_from_args(op, args, path, &opened));
    return find_saved(op, args, opened.snapshots.items[0]);
}

static ms_error *run(ms_operation *op, const ms_args *args)
{
    const char *name = ms_args_value(args, "in");
    bool is_program = op->host.front_end == MS_IN_PROGRAM;
    bool has_file_word = is_program && !name && args->words.count == 2;
    if (args->words.count != 1U + has_file_word)
        return ms_usage_error(&ms_command_find_value, "give one value, in quotes if it has spaces");
    if (ms_args_has(args, "count") && ms_args_has(args, "all"))
        return ms_fail("-c limits the list and -A lists all; choose one");
    if (is_program && !name && !has_file_word)
        return ms_fail("name a snapshot file or a core to look in: memsnap find VALUE --in FILE");
    if (is_program)
        return find_in_file(op, args, name ? name : args->words.items[1]);
    MS_TRY(ms_refuse_open_options(args));
    if (op->host.front_end != MS_IN_SHELL && (!name || strcmp(name, MS_LIVE_NAME) == 0))
        return find_live(op, args);
    ms_named_snapshot saved;
    MS_TRY(ms_workspace_find(op->workspace, name, &saved));
    return find_saved(op, args, saved);
}

const ms_command ms_command_find_value = {
    .name = "find",
    .front_ends = MS_IN_SESSION | MS_IN_PROGRAM,
    .usage = "VALUE [OPTIONS]",
    .summary = "Show where a number, a pointer or a text lies in memory, by name",
    .details =
        "VALUE is an integer (4 bytes, or 8 if it needs them), a float (as a double and as a\n"
        "float), a pointer or another scalar of the program's, such as p or &config, or else "
        "text.\n"
        "Debuggers take quotes off, so give -t text for text that is also a number or a variable.\n"
        "Text may hold \\n, \\0 and \\xNN. Writable memory and registers are searched.\n"
        "From a shell, the exit status is 0 if there is a match, 1 if none, and 2 for trouble.\n\n"
        "Examples:\n"
        "  memsnap find 0xdeadbeef\n"
        "  memsnap find &config --in pre\n"
        "  memsnap find \"alice\"\n"
        "  memsnap find nan -t float\n"
        "  memsnap find 8080 -t short --in core.1234 --exe ./server\n",
    .options = {options, ms_open_options},
    .run = run,
};
