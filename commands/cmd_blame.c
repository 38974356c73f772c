#include "commands/command.h"
#include "core/base/file.h"
#include "core/report/blame.h"
#include "core/report/inventory.h"
#include "core/session/blaming.h"
#include "core/session/stepping.h"

extern const ms_command ms_command_blame;

enum {
    LOG_LINES = 30,
};

static const ms_option own_options[] = {
    {"log", 0, NULL, "list the changes one by one, and not by writer"},
    {"json", 0, NULL, "write both as JSON, with backtraces"},
    {"output", 'o', "FILE", "write to FILE"},
    {"count", 'c', "N", "list only the latest N changes"},
    {"all", 'A', NULL, "list all, not only a screenful"},
    {"off", 0, NULL, "stop watching; the record stays until the next WHAT"},
    {0},
};

static ms_error *start(ms_operation *op, const ms_args *args)
{
    if (args->options.count)
        return ms_usage_error(&ms_command_blame, "a WHAT starts a watch, and takes no options");
    MS_TRY(ms_blaming_watch(op, args->words.items, args->words.count));
    ms_sink *out = ms_operation_out(op);
    MS_EACH (word, &args->words) {
        ms_sink_add(out, word == args->words.items ? "Watching " : ", ");
        ms_sink_add_name(out, *word);
    }
    ms_sink_add(out, ". Run on, and 'memsnap blame' lists the writers.\n");
    const ms_stepper *stepper = op->host.target->stepper;
    const char *hazard = stepper->watch_hazard ? stepper->watch_hazard(op->host.target) : NULL;
    if (hazard)
        ms_write_remark(out, "warning", hazard);
    return ms_stepping_review(op);
}

static ms_error *print(const ms_blame *record, const ms_args *args, ms_sink *out)
{
    bool all = ms_args_has(args, "all"), is_json = ms_args_has(args, "json");
    uint64_t limit = all || is_json ? MS_NO_LIMIT : LOG_LINES;
    MS_TRY(ms_args_count(args, "count", &limit));
    if (is_json)
        return ms_blame_print_json(record, limit, out);
    if (ms_args_has(args, "log") || ms_args_has(args, "count"))
        return ms_blame_print_log(record, limit, out);
    return ms_blame_print_writers(record, all, out);
}

static ms_error *run(ms_operation *op, const ms_args *args)
{
    if (args->words.count)
        return start(op, args);
    ms_blame *record;
    MS_TRY(ms_blaming_record(op, &record));
    if (!record->watched.count)
        return ms_fail("nothing is being watched; start with 'memsnap blame WHAT'");
    if (ms_args_has(args, "off")) {
        if (ms_blame_is_watching(record))
            MS_TRY(ms_require_stopped(op->host.target));
        ms_blame_end(record, op->host.target, 0, "--off");
        MS_TRY(ms_stepping_review(op));
    }
    const char *path = ms_args_value(args, "output");
    if (!path)
        return print(record, args, ms_operation_out(op));
    MS_AUTO(ms_file_drop) ms_file *file = NULL;
    MS_TRY(ms_file_create(path, MS_FILE_ATOMIC, &file));
    MS_TRY(print(record, args, &file->sink));
    return ms_file_commit(file);
}

const ms_command ms_command_blame = {
    .name = "blame",
    .front_ends = MS_IN_DEBUGGER,
    .usage = "[WHAT... | OPTIONS]",
    .summary = "Record who changes an object, while the program runs on",
    .details = "With a WHAT it starts: each change is recorded with its values, thread, source\n"
               "line and callers. Bare, it lists the writers. It uses hardware watchpoints, of\n"
               "which x86 has four, each for 8 aligned bytes.\n\n"
               "Examples:\n"
               "  memsnap blame db->pager->version\n"
               "  memsnap blame\n"
               "  memsnap blame --log -c 10\n"
               "  memsnap blame --off\n",
    .options = {own_options},
    .run = run,
};
