#include <ctype.h>

#include "commands/command.h"
#include "commands/shared_options.h"
#include "core/base/inputs.h"
#include "core/session/open.h"

enum {
    STEM_LIMIT = 64,
};

typedef struct {
    ms_operation *op;
    const ms_args *args;
    ms_open_settings settings;
    ms_snapshots pending; /* kept only once every file has opened */
    ms_text report;
} import;

static bool is_taken(const import *job, const char *name)
{
    return ms_snapshots_find(&job->op->workspace->snapshots, name) ||
           ms_snapshots_find(&job->pending, name);
}

/* "runs/a.msnap" gives "a", and "core.1234" gives "core-1234". */
static void add_stem(ms_text *out, const char *path)
{
    const char *name = ms_base_name(path), *dot = strrchr(name, '.');
    bool keeps_all =
        !dot || dot == name || isdigit((unsigned char)dot[1]) || ms_starts_with(name, "core.");
    size_t length = ms_min(keeps_all ? strlen(name) : (size_t)(dot - name), STEM_LIMIT);
    for (size_t i = 0; i < length; i++) {
        bool is_plain = isascii(name[i]) && (isalnum(name[i]) || name[i] == '_');
        ms_text_add_bytes(out, is_plain ? name + i : i ? "-" : "_", 1);
    }
}

static bool is_valid_name(const char *name)
{
    ms_error *error = ms_check_snapshot_name(name);
    ms_error_free(error);
    return !error;
}

/* Whether the file's snapshots keep their own names: all of them do, or none. */
static ms_error *decide_on_names(const import *job, const ms_opened *opened, bool *keeps_own)
{
    *keeps_own = opened->kind == MS_OPENED_SNAPSHOTS && !ms_args_has(job->args, "as");
    for (size_t i = 0; i < opened->snapshots.count && *keeps_own; i++) {
        const char *own = opened->snapshots.items[i].name;
        /* Refuse rather than rename, or a script would go on to use the older snapshot. */
        if (is_taken(job, own) && job->args->words.count == 1)
            return ms_fail("a snapshot is already named '%s'; give the file's another name with "
                           "--as NAME, or delete the old one",
                           own);
        *keeps_own = is_valid_name(own) && !is_taken(job, own);
    }
    return NULL;
}

static ms_error *make_name(const import *job, const ms_opened *opened, const char *own,
                           ms_text *out)
{
    const char *as = ms_args_value(job->args, "as");
    if (as)
        ms_text_add(out, as);
    else
        add_stem(out, opened->input->path);
    if (!as && opened->kind == MS_OPENED_ARRAY && opened->choice) {
        ms_text_add(out, "-");
        add_stem(out, opened->choice);
    }
    if (opened->snapshots.count > 1)
        ms_text_format(out, "-%s", is_valid_name(own) ? own : "snapshot");
    if (as)
        return ms_check_snapshot_name(ms_text_string(out));
    size_t stem = out->length;
    for (unsigned n = 2;
         is_taken(job, ms_text_string(out)) || strcmp(ms_text_string(out), MS_LIVE_NAME) == 0;
         n++) {
        ms_text_truncate(out, stem);
        ms_text_format(out, "-%u", n);
        MS_TRY(ms_text_check(out));
    }
    return NULL;
}

static void format_imported(ms_text *out, const ms_opened *opened, const char *name,
                            const ms_snapshot *snapshot)
{
    static const char *const kinds[] = {[MS_OPENED_SNAPSHOTS] = "",
                                        [MS_OPENED_CORE] = "the core ",
                                        [MS_OPENED_DUMP] = "the raw dump ",
                                        [MS_OPENED_ARRAY] = "the array ",
                                        [MS_OPENED_RECORDING] = "the recording "};
    ms_text_format(out, "imported %s from %s", name, kinds[opened->kind]);
    ms_text_add_name(out, opened->input->path);
    ms_text_format(out, ": %s%s", ms_size(ms_snapshot_size(snapshot)).text,
                   *snapshot->location ? " at " : "");
    ms_text_add_name(out, snapshot->location);
    ms_text_add(out, "\n");
    MS_EACH (note, &snapshot->notes) {
        ms_text_add(out, "note: ");
        ms_text_add_name(out, *note);
        ms_text_add(out, "\n");
    }
    MS_EACH (gap, &snapshot->gaps.all) {
        if (!gap->text)
            continue;
        ms_text_add(out, "note: ");
        ms_text_add_name(out, gap->text);
        ms_text_add(out, "\n");
    }
}

static const ms_snapshot *latest(const import *job)
{
    return ms_snapshots_latest(job->pending.count ? &job->pending : &job->op->workspace->snapshots);
}

/* `export` may later replace it with the same kind of file. */
static ms_file_contents contents_of(const ms_opened *opened)
{
    if (opened->kind == MS_OPENED_SNAPSHOTS)
        return MS_HOLDS_SNAPSHOTS;
    return opened->kind == MS_OPENED_DUMP ? MS_HOLDS_DUMP : MS_HOLDS_OTHER;
}

static ms_error *import_file(import *job, const char *word)
{
    MS_AUTO(ms_opened_free) ms_opened opened = {0};
    MS_TRY(ms_open_file(job->op, &job->settings, word, &opened));
    MS_TRY(ms_open_snapshots(job->op, &job->settings, latest(job), &opened));
    MS_TRY(ms_inputs_remember_path(opened.input->path, contents_of(&opened)));
    bool keeps_own;
    MS_TRY(decide_on_names(job, &opened, &keeps_own));
    MS_EACH (entry, &opened.snapshots) {
        MS_AUTO(ms_text_free) ms_text name = {0};
        if (keeps_own)
            ms_text_add(&name, entry->name);
        else
            MS_TRY(make_name(job, &opened, entry->name, &name));
        MS_TRY(ms_text_check(&name));
        MS_TRY(ms_snapshots_add(&job->pending, ms_text_string(&name), entry->snapshot));
        format_imported(&job->report, &opened, ms_text_string(&name), entry->snapshot);
    }
    return NULL;
}

static void free_import(import *job)
{
    ms_snapshots_free(&job->pending);
    ms_text_free(&job->report);
}

static ms_error *run(ms_operation *op, const ms_args *args)
{
    extern const ms_command ms_command_import;
    if (!args->words.count)
        return ms_usage_error(&ms_command_import, "no file is given");
    if (args->words.count > 1 && ms_args_has(args, "as"))
        return ms_usage_error(&ms_command_import, "--as takes one file at a time");
    MS_AUTO(free_import) import job = {op, args};
    MS_TRY(ms_open_settings_from_args(args, &job.settings));
    MS_EACH (word, &args->words)
        MS_TRY(import_file(&job, *word));
    MS_EACH (entry, &job.pending)
        MS_TRY(ms_workspace_keep(op->workspace, entry->name, entry->snapshot));
    ms_sink_add(ms_operation_out(op), ms_text_string(&job.report));
    return NULL;
}

static const ms_option options[] = {
    {"as", 0, "NEW_NAME", "name it so, in place of any snapshot of that name"},
    {0},
};

const ms_command ms_command_import = {
    .name = "import",
    .front_ends = MS_IN_SESSION,
    .usage = "FILE... [--as NAME]",
    .summary = "Load snapshot files, cores, raw dumps or NumPy arrays as snapshots",
    .details = "Snapshots keep their names; a core or a dump is named after its file. FILE:NAME\n"
               "takes one snapshot of several. With --as, several become NAME-pre, NAME-post.\n"
               "Memory is read from the file only when a diff needs it.\n\n"
               "Examples:\n"
               "  memsnap import failing.msnap --as theirs\n"
               "  memsnap import core.1234 --exe ./server\n",
    .options = {options, ms_open_options},
    .run = run,
};
