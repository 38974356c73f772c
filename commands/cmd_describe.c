#include "commands/command.h"
#include "commands/shared_options.h"
#include "core/session/describe.h"
#include "core/session/take.h"
#include "core/value/described/descriptions.h"

extern const ms_command ms_command_describe;

static const ms_option options[] = {
    {"remove", 0, "DESCRIPTION", "unload that file, or a shipped one: redis"},
    {0},
};

static ms_error *load(ms_operation *op, const char *path, const ms_snapshot *program, ms_text *out)
{
    MS_AUTO(ms_text_free) ms_text remarks = {0};
    MS_TRY(ms_describe_file(op, path, program, &remarks));
    ms_text_add(out, "Loaded ");
    ms_text_add_name(out, path);
    ms_text_format(out, "%s\n%s", program ? "" : "; its names will be checked once a program runs",
                   ms_text_string(&remarks));
    return ms_text_check(&remarks);
}

static ms_error *run(ms_operation *op, const ms_args *args)
{
    ms_types *types = ms_module_set_types(op->session->module_set);
    MS_AUTO(ms_capture_end) ms_capture capture = {0};
    MS_AUTO(ms_text_free) ms_text text = {0};
    const ms_snapshot *program;
    MS_TRY(ms_take_program(op, &capture, &program));
    MS_EACH (given, &args->options)
        MS_TRY(ms_descriptions_remove(types, given->value));
    if (!args->words.count && !args->options.count)
        MS_TRY(ms_descriptions_list(types, program, &text));
    ms_error *error = NULL;
    for (size_t i = 0; i < args->words.count && !error; i++)
        error = load(op, args->words.items[i], program, &text);
    ms_sink_add(ms_operation_out(op), ms_text_string(&text));
    return error ? error : ms_text_check(&text);
}

const ms_command ms_command_describe = {
    .name = "describe",
    .front_ends = MS_IN_SESSION,
    .usage = "[FILE...]",
    .summary = "Load rules that say what the debug info cannot: lengths, tags, maps and noise",
    .details =
        "They apply to existing snapshots too. Alone, it lists what is loaded, and the rules that\n"
        "match nothing. PROGRAM.memtypes beside the executable loads by itself, as do the shipped\n"
        "descriptions of SQLite, Redis and Lua. A file has one rule a line:\n"
        "  table.rows:     count used\n"
        "  token.start:    text length\n"
        "  value.data:     as struct string * if kind == STRING\n"
        "  value.u:        is number if kind == NUMBER\n"
        "  object:         as struct list if type == &list_type\n"
        "  queue:          list head, next it->next\n"
        "  cache:          map buckets, count size, next it->next, key it->name\n"
        "  arena:          pool slots, count 64\n"
        "  parser.scratch: never\n"
        "  server.stat_*:  noise\n"
        "The manual's descriptions.md has the rest.\n\n"
        "Examples:\n"
        "  memsnap describe server.memtypes\n"
        "  memsnap describe --remove redis\n",
    .options = {options},
    .run = run,
};
