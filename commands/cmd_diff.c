#include "commands/command.h"
#include "commands/shared_options.h"
#include "core/session/open.h"
#include "core/session/take.h"
#include "core/session/view.h"

extern const ms_command ms_command_diff;

static ms_error *check_kinds(const ms_opened *old, const ms_opened *new)
{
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
    MS_EACH (snapshot, held)
        ms_text_format(&names, "%s%s", names.length ? ", " : "", (*snapshot)->name);
    return ms_fail("'%s' holds %zu snapshots (%s); choose one as in '%s:%s'", opened->input->path,
                   held->count, ms_text_string(&names), opened->input->path, held->items[0]->name);
}

static ms_error *open_pair(ms_operation *op, const ms_args *args, const ms_open_settings *settings,
                           ms_opened *old, ms_opened *new)
{
    MS_TRY(ms_open_file(op, settings, args->words.items[0], old));
    MS_TRY(ms_open_file(op, settings, args->words.items[1], new));
    MS_TRY(check_kinds(old, new));
    MS_TRY(ms_open_snapshots(op, settings, NULL, old));
    MS_TRY(expect_snapshots(old, 1));
    MS_TRY(ms_open_snapshots(op, settings, old->snapshots.items[0], new));
    MS_TRY(expect_snapshots(new, 1));
    if (!old->is_process_certain)
        MS_TRY(ms_open_snapshots(op, settings, new->snapshots.items[0], old));

    ms_snapshot *before = old->snapshots.items[0], *after = new->snapshots.items[0];
    if (strcmp(before->name, after->name) != 0)
        return NULL;
    MS_TRY(ms_snapshot_set(before, &before->name, args->words.items[0]));
    return ms_snapshot_set(after, &after->name, args->words.items[1]);
}

/* One side of --ignore-changed, which is kept in the workspace under `name`. */
static ms_error *keep_side(ms_operation *op, const ms_open_settings *settings, const char *word,
                           const char *name)
{
    MS_AUTO(ms_opened_free) ms_opened opened = {0};
    ms_snapshot *sibling = NULL;
    ms_error_free(ms_workspace_find(op->workspace, NULL, &sibling));
    MS_TRY(ms_open_file(op, settings, word, &opened));
    MS_TRY(ms_open_snapshots(op, settings, sibling, &opened));
    MS_TRY(expect_snapshots(&opened, 1));
    ms_snapshot *snapshot = opened.snapshots.items[0];
    MS_TRY(ms_snapshot_set(snapshot, &snapshot->name, name));
    return ms_workspace_keep(op->workspace, snapshot);
}

/* The ".." of "../a.msnap..../b.msnap" that is no folder's name. */
static const char *find_separator(const char *pair)
{
    const char *dots = pair;
    while ((dots = strstr(dots, "..")) && (dots == pair || dots[-1] == '/'))
        dots += 2;
    return dots;
}

/* Here the sides of --ignore-changed are files, and the view wants snapshots' names. */
static ms_error *open_ignored_changes(ms_operation *op, const ms_open_settings *settings,
                                      ms_view *view)
{
    MS_EACH (pair, &view->ignored_changes) {
        const char *dots = find_separator(*pair);
        if (!dots)
            return ms_fail("--ignore-changed needs two files, as in a.msnap..b.msnap, not '%s'",
                           *pair);
        size_t number = op->workspace->snapshots.count;
        const char *first = ms_arena_format(&view->arena, "%.*s", (int)(dots - *pair), *pair);
        const char *a = ms_arena_format(&view->arena, "ignored-%zu", number + 1);
        const char *b = ms_arena_format(&view->arena, "ignored-%zu", number + 2);
        if (!first || !a || !b || !(*pair = ms_arena_format(&view->arena, "%s..%s", a, b)))
            return &ms_no_memory;
        MS_TRY(keep_side(op, settings, first, a));
        MS_TRY(keep_side(op, settings, dots + 2, b));
    }
    return NULL;
}

static ms_error *compare(ms_operation *op, const ms_args *args, const ms_view *view,
                         ms_snapshot *old, ms_snapshot *new)
{
    MS_AUTO(ms_what_free) ms_what what = {0};
    MS_AUTO(ms_comparison_free) ms_comparison comparison = {0};
    MS_TRY(ms_what_from_args(args, args->before_dashes, &what));
    MS_TRY(ms_view_narrow(&what, old, new, &comparison));
    MS_TRY(ms_view_resolve(op, view, NULL, old, new, &comparison));
    MS_TRY(ms_view_compare(op, view, old, new, &comparison));
    MS_TRY(ms_view_print(op, view, comparison.diff));
    ms_error *verdict = ms_diff_verdict(comparison.diff);
    if (!verdict || verdict->code != MS_ERROR_DIFFERENT)
        return verdict;
    /* As with diff, the output and the exit status say it all. */
    ms_error_free(verdict);
    return ms_fail_as(MS_ERROR_DIFFERENT, "%s", "");
}

static ms_error *run(ms_operation *op, const ms_args *args)
{
    if (args->before_dashes < 1 || args->before_dashes > 2)
        return ms_usage_error(&ms_command_diff, "it takes two files");
    MS_AUTO(ms_view_free) ms_view view = {0};
    MS_AUTO(ms_opened_free) ms_opened old = {0}, new = {0};
    MS_TRY(ms_view_from_args(args, &view));
    ms_open_settings settings;
    MS_TRY(ms_open_settings_from_args(args, &settings));
    MS_TRY(ms_error_wrap(open_ignored_changes(op, &settings, &view), "--ignore-changed"));
    if (args->before_dashes == 2) {
        MS_TRY(open_pair(op, args, &settings, &old, &new));
        return compare(op, args, &view, old.snapshots.items[0], new.snapshots.items[0]);
    }
    MS_TRY(ms_open_file(op, &settings, args->words.items[0], &old));
    MS_TRY(ms_open_snapshots(op, &settings, NULL, &old));
    MS_TRY(expect_snapshots(&old, 2));
    return compare(op, args, &view, old.snapshots.items[0], old.snapshots.items[1]);
}

const ms_command ms_command_diff = {
    .name = "diff",
    .front_ends = MS_IN_PROGRAM,
    .usage = "OLD NEW [OPTIONS] [-- WHAT...]",
    .summary = "Compare two snapshot files, ELF cores or raw dumps",
    .details =
        "FILE:NAME picks one snapshot of several. A file that holds two needs no NEW.\n"
        "Exit status: 0 if they are the same, 1 if they differ, 2 for trouble. No change in\n"
        "what both hold, while one holds more than the other, is 2.\n\n"
        "Examples:\n"
        "  memsnap diff good.msnap bad.msnap -- config\n"
        "  memsnap diff core.1 core.2 --exe ./server\n"
        "  memsnap diff cpu.bin gpu.bin -t float --ulp 4\n",
    .options = {ms_open_options, ms_view_options, ms_what_options},
    .run = run,
};
