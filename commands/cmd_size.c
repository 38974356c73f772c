#include <sys/stat.h>

#include "commands/command.h"
#include "core/base/file.h"
#include "core/base/inputs.h"
#include "core/footprint/record.h"
#include "core/report/size.h"

extern const ms_command ms_command_size;

enum {
    DEFAULT_DEPTH = 2,
};

static const ms_option options[] = {
    {"depth", 'd', "N", "keep N steps of each path (2 by default), or 'all'"},
    {"symbols", 0, NULL, "a row for each function and variable"},
    {"changed", 0, NULL, "list only the rows that changed"},
    {"sort", 0, "KEY", "name (the default), size, delta, text, data, bss, flash or ram"},
    {"no-delta", 0, NULL, "print sizes without their differences"},
    {"budget", 0, "LIMITS", "exit 1 above these, as in flash=256K,ram=64K"},
    {"previous", 0, "FILE", "compare with the record in FILE, then record this build there"},
    {"keep", 0, NULL, "leave an existing record as it is: a fixed baseline"},
    {"csv", 0, NULL, "print CSV, with plain numbers"},
    {"json", 0, NULL, "print JSON, with the field names of Mbed's memap"},
    {"html", 0, NULL, "write a page with flame graphs of ROM and RAM"},
    {"output", 'o', "FILE", "write to FILE"},
    {0},
};

/* What the command line asks for. */
typedef struct request {
    char *old_path, *new_path, *record_path, *output_path; /* all but new_path may be null */
    ms_size_reporter *format;
    uint64_t depth;
    size_t order;
    bool symbols, only_changed, keeps_record;
    ms_size_report report;
} request;

static void request_free(request *asked)
{
    free(asked->old_path);
    free(asked->new_path);
    free(asked->record_path);
    free(asked->output_path);
}

static ms_error *parse_budget(const char *limits, ms_size_report *report)
{
    static const char *const memories[] = {"flash", "rom", "ram", NULL};
    MS_AUTO_FREE char *copy = strdup(limits);
    if (!copy)
        return &ms_no_memory;
    for (char *rest = copy; rest;) {
        char *size = strsep(&rest, ","), *name = strsep(&size, "=");
        if (!size)
            return ms_fail("'%s' is not a budget; write it as flash=256K,ram=64K", limits);
        size_t memory;
        MS_TRY(ms_option_choose("budget", name, memories, &memory));
        MS_TRY(ms_parse_size(size, memory == 2 ? &report->ram_budget : &report->flash_budget));
    }
    return NULL;
}

static ms_error *parse_format(const ms_args *args, request *out)
{
    bool csv = ms_args_has(args, "csv"), json = ms_args_has(args, "json");
    bool html = ms_args_has(args, "html");
    if (csv + json + html > 1)
        return ms_fail("choose one of --csv, --json and --html");
    out->format = csv ? ms_size_csv : json ? ms_size_json : html ? ms_size_html : ms_size_text;
    return NULL;
}

static ms_error *parse_rows(const ms_args *args, request *out)
{
    const char *depth = ms_args_value(args, "depth"), *order = ms_args_value(args, "sort");
    out->symbols = ms_args_has(args, "symbols");
    out->only_changed = ms_args_has(args, "changed");
    bool is_whole = depth ? strcmp(depth, "all") == 0 : out->symbols;
    out->depth = is_whole ? MS_ROLLUP_DEPTH_LIMIT : DEFAULT_DEPTH;
    if (!is_whole)
        MS_TRY(ms_args_count(args, "depth", &out->depth));
    if (!out->depth)
        return ms_fail("--depth is a number from 1 up, or 'all'");
    return order ? ms_option_choose("order", order, ms_growth_order_names, &out->order) : NULL;
}

static ms_error *expand(const char *path, char **out)
{
    *out = path ? ms_expand_home(path) : NULL;
    return path && !*out ? &ms_no_memory : NULL;
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return a && b &&
           (strcmp(a, b) == 0 || (stat(a, &first) == 0 && stat(b, &second) == 0 &&
                                  first.st_dev == second.st_dev && first.st_ino == second.st_ino));
}

static ms_error *parse_files(const ms_args *args, request *out)
{
    size_t count = args->words.count;
    if (count < 1 || count > 2)
        return ms_usage_error(&ms_command_size, "name one build, or an old and a new one");
    MS_TRY(expand(count == 2 ? args->words.items[0] : NULL, &out->old_path));
    MS_TRY(expand(args->words.items[count - 1], &out->new_path));
    MS_TRY(expand(ms_args_value(args, "previous"), &out->record_path));
    MS_TRY(expand(ms_args_value(args, "output"), &out->output_path));
    out->keeps_record = ms_args_has(args, "keep");

    if (out->record_path && out->old_path)
        return ms_fail("--previous takes the place of OLD; give only one of them");
    if (out->keeps_record && !out->record_path)
        return ms_fail("--keep needs --previous FILE");
    const char *output = out->output_path;
    if (is_same_file(output, out->old_path) || is_same_file(output, out->new_path) ||
        is_same_file(output, out->record_path))
        return ms_fail("-o would overwrite '%s', which is an input", output);
    return NULL;
}

static ms_error *parse(const ms_args *args, request *out)
{
    MS_TRY(parse_files(args, out));
    MS_TRY(parse_format(args, out));
    MS_TRY(parse_rows(args, out));
    if (out->only_changed && !out->old_path && !out->record_path)
        return ms_fail("--changed needs something to compare with: OLD, or --previous FILE");
    out->report = (ms_size_report){.new_name = out->new_path,
                                   .hides_deltas = ms_args_has(args, "no-delta"),
                                   .flash_budget = MS_NO_BUDGET,
                                   .ram_budget = MS_NO_BUDGET};
    MS_EACH (given, &args->options)
        if (ms_option_is(given, "budget"))
            MS_TRY(parse_budget(given->value, &out->report));
    return NULL;
}

/* Sets the report's old_name if there is an old build. */
static ms_error *read_builds(request *asked, ms_work *work, ms_footprint *old, ms_footprint *new)
{
    old->wants_symbols = asked->symbols || asked->format == ms_size_html;
    new->wants_symbols = old->wants_symbols || asked->record_path;
    bool found = asked->old_path;
    if (asked->old_path)
        MS_TRY(ms_footprint_read(asked->old_path, work, old));
    if (asked->record_path)
        MS_TRY(ms_record_load(asked->record_path, work, old, &found));
    MS_TRY(ms_footprint_read(asked->new_path, work, new));
    if (!found)
        return asked->record_path ? ms_footprint_note(new, "nothing to compare with yet; the next "
                                                           "build will be compared with this one")
                                  : NULL;
    asked->report.old_name = asked->old_path ? asked->old_path : asked->record_path;
    if (old->from_map == new->from_map)
        return NULL;
    return ms_footprint_note(new, "a map names object files and an ELF file names source files, "
                                  "so only the totals can be compared");
}

/* Unlike a snapshot, a footprint holds no secrets: a build server must be able to publish it. */
static ms_error *commit_public(ms_file *file)
{
    mode_t mask = umask(0);
    umask(mask);
    if (file->temporary)
        fchmod(file->fd, 0666 & ~mask);
    return ms_file_commit(file);
}

static ms_error *print(ms_operation *op, request *asked)
{
    MS_AUTO(ms_file_drop) ms_file *file = NULL;
    if (asked->output_path)
        MS_TRY(ms_file_create(asked->output_path, MS_FILE_ATOMIC, &file));
    asked->report.out = file ? &file->sink : ms_operation_out(op);
    MS_TRY(asked->format(&asked->report));
    return file ? commit_public(file) : ms_sink_flush(asked->report.out);
}

static ms_error *record(const request *asked, ms_footprint *build)
{
    if (!asked->record_path || (asked->keeps_record && asked->report.old_name))
        return NULL;
    MS_AUTO(ms_file_drop) ms_file *file = NULL;
    ms_inputs_allow_update(asked->record_path, MS_HOLDS_SIZE_RECORD);
    MS_TRY(ms_file_create(asked->record_path, MS_FILE_ATOMIC, &file));
    ms_record_write(build, &file->sink);
    return commit_public(file);
}

static ms_error *run(ms_operation *op, const ms_args *args)
{
    MS_AUTO(request_free) request asked = {0};
    MS_TRY(parse(args, &asked));
    MS_AUTO(ms_footprint_free) ms_footprint old = {0};
    MS_AUTO(ms_footprint_free) ms_footprint new = {0};
    MS_TRY(read_builds(&asked, op->host.work, &old, &new));

    ms_size_report *report = &asked.report;
    MS_AUTO(ms_rollup_free) ms_rollup rollup = {0};
    MS_AUTO(ms_array_free) ms_rollup_rows rows = {0};
    MS_TRY(ms_growth_roll_up(report->old_name ? &old : NULL, &new, &rollup));
    MS_TRY(
        ms_rollup_list(&rollup, ms_min(asked.depth, MS_ROLLUP_DEPTH_LIMIT), asked.symbols, &rows));
    size_t all_rows = rows.count;
    if (asked.only_changed && report->old_name)
        ms_growth_keep_changed(&rows);
    ms_growth_sort(&rows, asked.order);

    report->rollup = &rollup;
    report->rows = &rows;
    report->unchanged_rows = all_rows - rows.count;
    report->notes = new.notes.items;
    report->note_count = new.notes.count;
    MS_TRY(print(op, &asked));
    MS_TRY(record(&asked, &new));
    return ms_size_verdict(report);
}

const ms_command ms_command_size = {
    .name = "size",
    .front_ends = MS_IN_PROGRAM | MS_IN_SHELL,
    .usage = "[OLD] NEW [OPTIONS]",
    .summary = "Show a build's flash and RAM by module, and how they grew",
    .details = "OLD and NEW are ELF files, or maps from GNU ld, gold or lld. Neither is changed.\n"
               "The exit status is 1 if a budget is exceeded, and 2 on any other trouble.\n"
               "\n"
               "Examples:\n"
               "  memsnap size firmware.elf\n"
               "  memsnap size old.map new.map --changed --sort delta\n"
               "  memsnap size firmware.elf --previous firmware.size --budget flash=256K,ram=64K\n"
               "  memsnap size old.elf new.elf --html -o growth.html\n",
    .options = {options},
    .run = run,
};
