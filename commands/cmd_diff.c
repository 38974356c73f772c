#include "commands/command.h"
#include "commands/diff_recordings.h"
#include "commands/shared_options.h"
#include "core/diff/verdict.h"
#include "core/session/comparison.h"

extern const ms_command ms_command_diff;

static const ms_option own_options[] = {
    MS_BY_NAME_OPTION,
    MS_DESCRIBE_OPTION,
    {0},
};

typedef struct {
    ms_operation *op;
    const ms_args *args;
    ms_open_settings settings;
    ms_view view;
    ms_snapshots noise; /* two for each --ignore-changed */
    ms_opened files[2];
    ms_named_snapshot old, new; /* borrowed from `files` */
} file_diff;

static void free_file_diff(file_diff *job)
{
    ms_opened_free(&job->files[1]);
    ms_opened_free(&job->files[0]);
    ms_snapshots_free(&job->noise);
    ms_view_free(&job->view);
}

static ms_error *check_kinds(const ms_opened *old, const ms_opened *new)
{
    if (old->kind == MS_OPENED_ARRAY || new->kind == MS_OPENED_ARRAY)
        return NULL;
    bool old_is_dump = old->kind == MS_OPENED_DUMP;
    if (old_is_dump != (new->kind == MS_OPENED_DUMP))
        return ms_fail(
            "'%s' is not a snapshot file or a core, as '%s' is; to compare them as plain "
            "bytes, give --dump",
            (old_is_dump ? old : new)->input->path, (old_is_dump ? new : old)->input->path);
    if (old_is_dump && old->input->size != new->input->size)
        return ms_fail("dumps must be of one size, but '%s' has %s bytes and '%s' has %s",
                       old->input->path, ms_count(old->input->size).text, new->input->path,
                       ms_count(new->input->size).text);
    return NULL;
}

static ms_error *expect_snapshots(const ms_opened *opened, size_t count)
{
    const ms_snapshots *held = &opened->snapshots;
    if (held->count == count)
        return NULL;
    if (held->count == 1)
        return ms_usage_error(&ms_command_diff, "there is nothing to compare that snapshot with");
    MS_AUTO(ms_text_free) ms_text names = {0};
    ms_snapshots_format_names(held, &names);
    return ms_fail("'%s' holds %zu snapshots (%s); choose one as in '%s:%s'", opened->input->path,
                   held->count, ms_text_string(&names), opened->input->path, held->items[0].name);
}

static ms_error *open_two_files(file_diff *job)
{
    const char *const *words = job->args->words.items;
    ms_opened *old = &job->files[0], *new = &job->files[1];
    MS_TRY(check_kinds(old, new));
    MS_TRY(ms_open_snapshots(job->op, &job->settings, NULL, old));
    MS_TRY(expect_snapshots(old, 1));
    MS_TRY(ms_open_snapshots(job->op, &job->settings, old->snapshots.items[0].snapshot, new));
    MS_TRY(expect_snapshots(new, 1));
    if (!old->is_process_certain)
        MS_TRY(ms_open_snapshots(job->op, &job->settings, new->snapshots.items[0].snapshot, old));

    job->old = old->snapshots.items[0];
    job->new = new->snapshots.items[0];
    if (strcmp(job->old.name, job->new.name) == 0) {
        job->old.name = words[0];
        job->new.name = words[1];
    }
    return NULL;
}

static ms_error *open_one_file(file_diff *job)
{
    ms_opened *both = &job->files[0];
    MS_TRY(ms_open_snapshots(job->op, &job->settings, NULL, both));
    MS_TRY(expect_snapshots(both, 2));
    job->old = both->snapshots.items[0];
    job->new = both->snapshots.items[1];
    return NULL;
}

static ms_error *open_noise_side(file_diff *job, const char *word)
{
    MS_AUTO(ms_opened_free) ms_opened opened = {0};
    MS_TRY(ms_open_file(job->op, &job->settings, word, &opened));
    MS_TRY(ms_open_snapshots(job->op, &job->settings, ms_snapshots_latest(&job->noise), &opened));
    MS_TRY(expect_snapshots(&opened, 1));
    return ms_snapshots_add(&job->noise, word, opened.snapshots.items[0].snapshot);
}

/* The ".." of "../a.msnap..../b.msnap" that is no folder's name. */
static const char *find_separator(const char *pair)
{
    const char *dots = pair;
    while ((dots = strstr(dots, "..")) && (dots == pair || dots[-1] == '/'))
        dots += 2;
    return dots;
}

/* For this command, the sides of --ignore-changed are files. */
static ms_error *open_noise(file_diff *job)
{
    MS_EACH (pair, &job->view.ignored_changes) {
        const char *dots = find_separator(*pair);
        if (!dots)
            return ms_fail("--ignore-changed needs two files, as in a.msnap..b.msnap, not '%s'",
                           *pair);
        MS_AUTO_FREE char *first = strndup(*pair, (size_t)(dots - *pair));
        MS_TRY(first ? open_noise_side(job, first) : &ms_no_memory);
        MS_TRY(open_noise_side(job, dots + 2));
    }
    return NULL;
}

static ms_error *compare(file_diff *job)
{
    ms_work *work = job->op->host.work;
    MS_AUTO(ms_what_free) ms_what what = {0};
    MS_AUTO(ms_comparison_free) ms_comparison comparison = {0};
    MS_TRY(ms_what_from_args(job->args, job->args->before_dashes, &what));
    MS_TRY(ms_comparison_select(&comparison, &what, &job->old, &job->new));
    MS_TRY(ms_comparison_ignore_words(&comparison, &job->view, NULL, job->old, job->new));
    for (size_t i = 0; i < job->noise.count; i += 2)
        MS_TRY(ms_comparison_ignore_changed(&comparison, job->noise.items + i, job->old, job->new,
                                            work));
    MS_TRY(ms_comparison_diff(&comparison, &job->view, job->old, job->new, work));
    MS_TRY(ms_view_print(job->op, &job->view, comparison.diff));
    /* As with diff(1), a difference needs no message besides the output and the exit status. */
    if (ms_diff_verdict(comparison.diff) == MS_VERDICT_DIFFERENT)
        return ms_fail_as(MS_ERROR_DIFFERENT, "%s", "");
    return ms_diff_require_same(comparison.diff);
}

static ms_error *run(ms_operation *op, const ms_args *args)
{
    if (args->before_dashes < 1 || args->before_dashes > 2)
        return ms_usage_error(&ms_command_diff, "it takes two files");
    MS_AUTO(free_file_diff) file_diff job = {op, args};
    MS_TRY(ms_view_from_args(args, &job.view));
    MS_TRY(ms_open_settings_from_args(args, &job.settings));
    MS_TRY(ms_error_wrap(open_noise(&job), "--ignore-changed"));
    bool are_recordings = args->before_dashes == 2;
    for (size_t i = 0; i < args->before_dashes; i++) {
        MS_TRY(ms_open_file(op, &job.settings, args->words.items[i], &job.files[i]));
        are_recordings &= job.files[i].kind == MS_OPENED_RECORDING && !job.files[i].choice;
    }
    if (are_recordings) {
        MS_TRY(ms_describe_from_args(op, args, NULL));
        return ms_diff_recordings(op, args, &job.view, job.files);
    }
    if (job.view.pairs_by_name)
        return ms_fail("--by-name is for two recordings");
    MS_TRY(args->before_dashes == 2 ? open_two_files(&job) : open_one_file(&job));
    MS_TRY(ms_describe_from_args(op, args, job.new.snapshot));
    return compare(&job);
}

const ms_command ms_command_diff = {
    .name = "diff",
    .front_ends = MS_IN_PROGRAM,
    .usage = "OLD NEW [OPTIONS] [-- WHAT...]",
    .summary = "Compare two snapshot files, recordings, ELF cores, raw dumps or NumPy arrays",
    .details =
        "FILE:NAME picks one snapshot of several. A file that holds two needs no NEW.\n"
        "A .npy file, or FILE.npz:KEY, compares with another or with one array of a snapshot.\n"
        "Of two recordings it shows the first launch or call that differs; FILE:N is one alone.\n"
        "Exit status: 0 if they are the same, 1 if they differ, 2 for trouble. If no change is\n"
        "found but something that was asked for was not compared, it is 2.\n\n"
        "Examples:\n"
        "  memsnap diff good.msnap bad.msnap -- config\n"
        "  memsnap diff core.1 core.2 --exe ./server\n"
        "  memsnap diff cpu.bin gpu.bin -t float --ulp 4\n"
        "  memsnap diff reference.npy run.msnap --rtol 1e-6 -- grid\n",
    .options = {own_options, ms_open_options, ms_view_options, ms_what_options},
    .run = run,
};
