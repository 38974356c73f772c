#include "commands/command.h"
#include "commands/shared_options.h"
#include "core/diff/verdict.h"
#include "core/file/npy.h"
#include "core/select/saved.h"
#include "core/select/stale.h"
#include "core/session/another_run.h"
#include "core/session/comparison.h"
#include "core/session/take.h"

extern const ms_command ms_command_memdiff;

static const ms_option own_options[] = {
    {"update", 0, NULL, "afterwards, make OLD the present"},
    {"exit-code", 0, NULL,
     "fail on any change that is not hidden, or if something was not compared"},
    {0},
};

typedef struct {
    ms_operation *op;
    ms_view view;
    ms_what what;
    bool update;
    ms_named_snapshot old, new; /* for live memory, `new` is empty until the capture begins */
    ms_capture capture;
    ms_comparison comparison;
} memdiff;

static void free_memdiff(memdiff *m)
{
    ms_comparison_free(&m->comparison);
    ms_capture_end(&m->capture);
    ms_what_free(&m->what);
    ms_view_free(&m->view);
}

static ms_error *find_named(const memdiff *m, const char *name, ms_named_snapshot *out)
{
    ms_error *error = ms_workspace_find(m->op->workspace, name, out);
    if (!error || !name || !m->old.snapshot)
        return error;
    ms_error *hinted =
        ms_fail_as(error->code, "%s\nTo narrow the diff, put a WHAT after --: memdiff %s -- %s",
                   error->message, m->old.name, name);
    ms_error_free(error);
    return hinted;
}

static ms_error *find_snapshots(memdiff *m, const ms_args *args)
{
    const ms_workspace *workspace = m->op->workspace;
    size_t given = args->before_dashes, kept = workspace->snapshots.count;
    const char *old = given ? args->words.items[0] : NULL;
    const char *new = given > 1 ? args->words.items[1] : NULL;
    if (given > 2)
        return ms_usage_error(&ms_command_memdiff, "too many snapshot names; a WHAT goes after --");
    if (old && strcmp(old, MS_LIVE_NAME) == 0)
        return ms_fail("'now' is live memory, and can only be the new side: memdiff OLD now");
    /* The shell has no live memory, so its present is the latest snapshot. */
    bool is_offline = m->op->host.front_end == MS_IN_SHELL;
    if (is_offline && kept < 2 && !new)
        return ms_fail("there is no live memory here, so memdiff needs two snapshots; import more");
    if (is_offline && !old)
        old = workspace->snapshots.items[kept - 2].name;
    MS_TRY(find_named(m, old, &m->old));
    if (new ? strcmp(new, MS_LIVE_NAME) != 0 : is_offline)
        MS_TRY(find_named(m, new, &m->new));
    if (m->new.snapshot == m->old.snapshot && !new)
        return ms_fail(
            "there is no live memory here, and '%s' is the latest snapshot; name both OLD and NEW",
            m->old.name);
    if (m->new.snapshot && m->update)
        return ms_fail("--update needs live memory as the new side; leave out NEW");
    return NULL;
}

static ms_error *prepare_live(memdiff *m)
{
    ms_comparison *comparison = &m->comparison;
    MS_TRY(ms_take_begin(m->op, &m->capture));
    const ms_snapshot *old = m->old.snapshot;
    ms_snapshot *live = m->capture.snapshot;
    m->new = (ms_named_snapshot){MS_LIVE_NAME, live};
    comparison->is_narrowed = !ms_what_is_empty(&m->what);
    if (old->process_id == live->process_id)
        MS_TRY(ms_select_saved_buffers(old, &m->what.expressions, &comparison->only));
    MS_TRY(ms_take_select(m->op, &m->capture, &m->what, &comparison->only));
    ms_scope scope = ms_capture_scope(&m->capture);
    MS_TRY(ms_comparison_ignore(comparison, m->op, &m->view, &scope, m->old, m->new));
    if (old->process_id == live->process_id) {
        MS_TRY(ms_take_reread(m->op, &m->capture, old,
                              comparison->is_narrowed && !m->update ? &comparison->only : NULL,
                              !m->update));
        return ms_rename_stale_objects(live, old, &scope);
    }
    MS_AUTO(ms_selection_free) ms_selection again = {0};
    MS_TRY(ms_take_carry_over(m->op, &m->capture, old, &again));
    MS_TRY(ms_snapshot_set(live, &live->what, old->what));
    return ms_take_read(m->op, &m->capture, &again,
                        &(ms_capture_options){.base = old, .transient = !m->update});
}

static ms_error *prepare_saved(memdiff *m)
{
    MS_TRY(ms_comparison_select(&m->comparison, &m->what, &m->old, &m->new));
    return ms_comparison_ignore(&m->comparison, m->op, &m->view, NULL, m->old, m->new);
}

/* Whether OLD is an array from elsewhere, to be paired with the WHAT in live memory. */
static bool pairs_with_live(const memdiff *m)
{
    const ms_snapshot *old = m->old.snapshot;
    bool is_host_array = !old->parts && !old->devices.count && old->host.extents.count;
    return ms_snapshot_is_npy(old) ||
           (is_host_array && m->what.devices.count && !m->what.expressions.count);
}

static ms_error *prepare_live_array(memdiff *m)
{
    if (m->update || ms_what_is_empty(&m->what))
        return ms_fail("'%s' is an array from elsewhere; name the live one to compare it with, "
                       "after -- or with --device, and give no --update",
                       m->old.name);
    MS_TRY(ms_take_begin(m->op, &m->capture));
    MS_TRY(ms_take_into(m->op, &m->capture, &m->what, NULL));
    m->new = (ms_named_snapshot){MS_LIVE_NAME, m->capture.snapshot};
    MS_TRY(
        ms_comparison_select(&m->comparison, &(ms_what){.type = m->what.type}, &m->old, &m->new));
    return ms_comparison_ignore(&m->comparison, m->op, &m->view, NULL, m->old, m->new);
}

static ms_error *run(ms_operation *op, const ms_args *args)
{
    MS_AUTO(free_memdiff) memdiff m = {op, .update = ms_args_has(args, "update")};
    MS_TRY(ms_view_from_args(args, &m.view));
    MS_TRY(ms_what_from_args(args, args->before_dashes, &m.what));
    MS_TRY(find_snapshots(&m, args));
    MS_TRY(m.new.snapshot        ? prepare_saved(&m)
           : pairs_with_live(&m) ? prepare_live_array(&m)
                                 : prepare_live(&m));
    MS_TRY(ms_comparison_diff(&m.comparison, &m.view, m.old, m.new, op->host.work));
    MS_TRY(ms_view_print(op, &m.view, m.comparison.diff));
    if (m.update)
        MS_TRY(ms_workspace_keep(op->workspace, m.old.name, m.new.snapshot));
    return ms_args_has(args, "exit-code") ? ms_diff_require_same(m.comparison.diff) : NULL;
}

const ms_command ms_command_memdiff = {
    .name = "memdiff",
    .stands_alone = true,
    .front_ends = MS_IN_SESSION,
    .usage = "[OLD [NEW]] [OPTIONS] [-- WHAT...]",
    .summary = "Show what changed in memory since a snapshot, by name",
    .details = "OLD is the latest snapshot unless named, and NEW is live memory ('now').\n"
               "A WHAT narrows the diff, and gives a type to what has none.\n\n" MS_WHAT_HELP "\n"
               "Examples:\n"
               "  memdiff pre\n"
               "  memdiff pre post --json -o changes.json\n"
               "  memdiff pre --growth\n"
               "  memdiff pre --raw -- config\n"
               "  memdiff pre --ulp 1 -- y@n\n"
               "  memdiff pre --ignore stats --exit-code\n",
    .options = {ms_view_options, own_options, ms_what_options},
    .run = run,
};
