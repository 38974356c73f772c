#include "core/session/session.h"

#include <ctype.h>

#include "core/base/inputs.h"

enum {
    NAME_LIMIT = 200,
    NAMES_IN_AN_ERROR = 12,
};

ms_error *ms_session_create(ms_session **out)
{
    MS_AUTO(ms_session_drop) ms_session *session = calloc(1, sizeof *session);
    if (!session)
        return &ms_no_memory;
    session->lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    session->settings.threads = ms_default_threads();
    session->settings.device_timeout_ms = 10000;
    session->settings.device_limit = UINT64_C(256) << 20;
    MS_TRY(ms_store_create(&session->store));
    MS_TRY(ms_module_set_create(&session->module_set));
    *out = MS_TAKE(session);
    return NULL;
}

static void free_workspace(ms_workspace *workspace)
{
    MS_EACH (entry, &workspace->features) {
        if (entry->feature->destroy)
            entry->feature->destroy(entry->state);
        free(entry->state);
    }
    ms_array_free(&workspace->features);
    ms_snapshots_free(&workspace->snapshots);
    ms_process_memo_free(&workspace->memo);
    free(workspace);
}

void ms_session_free(ms_session *session)
{
    MS_EACH (workspace, &session->workspaces)
        free_workspace(*workspace);
    ms_array_free(&session->workspaces);
    ms_array_free(&session->settings.never_read);
    ms_module_set_drop(&session->module_set);
    ms_store_drop(&session->store);
    free(session);
    ms_inputs_forget_all();
}

ms_error *ms_operation_begin(ms_operation *op, ms_session *session, const ms_host *host)
{
    pthread_mutex_lock(&session->lock);
    *op = (ms_operation){.session = session, .host = *host};
    host->work->threads = session->settings.threads;
    ms_swallowed_watch();
    if (!session->operations++ && session->swallowed_errors != ms_swallowed_count()) {
        session->swallowed_errors = ms_swallowed_count();
        ms_module_set_recover(session->module_set);
    }

    uint64_t id = host->target ? host->target->id : 0;
    MS_EACH (workspace, &session->workspaces)
        if ((*workspace)->target_id == id)
            op->workspace = *workspace;
    if (op->workspace)
        return NULL;
    /* What was imported before there was any target belongs to the first one. */
    if (session->workspaces.count == 1 && session->workspaces.items[0]->target_id == 0) {
        op->workspace = session->workspaces.items[0];
    } else {
        MS_TRY(MS_RESERVE(&session->workspaces, session->workspaces.count + 1));
        op->workspace = calloc(1, sizeof *op->workspace);
        if (!op->workspace)
            return &ms_no_memory;
        session->workspaces.items[session->workspaces.count++] = op->workspace;
    }
    op->workspace->target_id = id;
    return NULL;
}

void ms_operation_end(ms_operation *op)
{
    if (!op->session)
        return;
    ms_work_finish(op->host.work);
    ms_swallowed_unwatch();
    op->session->operations--;
    pthread_mutex_unlock(&MS_TAKE(op->session)->lock);
}

ms_sink *ms_operation_out(ms_operation *op)
{
    ms_work_finish(op->host.work);
    return op->host.out;
}

ms_error *ms_workspace_feature(ms_workspace *workspace, const ms_feature *feature, void **out)
{
    MS_EACH (entry, &workspace->features) {
        if (entry->feature == feature) {
            *out = entry->state;
            return NULL;
        }
    }
    MS_TRY(MS_RESERVE(&workspace->features, workspace->features.count + 1));
    *out = calloc(1, feature->size);
    if (!*out)
        return &ms_no_memory;
    workspace->features.items[workspace->features.count++] = (ms_feature_state){feature, *out};
    return NULL;
}

ms_error *ms_check_snapshot_name(const char *name)
{
    if (strcmp(name, MS_LIVE_NAME) == 0)
        return ms_fail("'now' is reserved for live memory; choose another snapshot name");
    bool valid = name[0] && name[0] != '-' && strlen(name) <= NAME_LIMIT;
    for (const unsigned char *c = (const void *)name; *c; c++)
        valid &= *c < 0x80 && (isalnum(*c) || *c == '_' || *c == '-');
    if (!valid)
        return ms_fail("'%s' cannot name a snapshot: use up to %d letters, digits, _ and -, not "
                       "starting with -",
                       name, NAME_LIMIT);
    return NULL;
}

ms_error *ms_workspace_find(const ms_workspace *workspace, const char *name, ms_named_snapshot *out)
{
    size_t count = workspace->snapshots.count;
    MS_AUTO(ms_text_free) ms_text known = {0};
    for (size_t age = 0; age < count; age++) {
        ms_named_snapshot entry = workspace->snapshots.items[count - 1 - age];
        if (!name || strcmp(entry.name, name) == 0) {
            *out = entry;
            return NULL;
        }
        if (age <= NAMES_IN_AN_ERROR)
            ms_text_format(&known, "%s%s", age ? ", " : "",
                           age < NAMES_IN_AN_ERROR ? entry.name : "...");
    }
    if (!name)
        return ms_fail_as(MS_ERROR_NOT_FOUND,
                          "there is no snapshot yet; take one with 'memsnap save NAME'");
    if (!count)
        return ms_fail_as(MS_ERROR_NOT_FOUND,
                          "no snapshot is named '%s'; take one with 'memsnap save NAME'", name);
    return ms_fail_as(MS_ERROR_NOT_FOUND, "no snapshot is named '%s'; 'memsnap list' has: %s", name,
                      ms_text_string(&known));
}

ms_error *ms_workspace_keep(ms_workspace *workspace, const char *name, const ms_snapshot *snapshot)
{
    ms_snapshots *all = &workspace->snapshots;
    MS_TRY(ms_swallowed_check());
    MS_TRY(ms_snapshots_add(all, name, snapshot));
    size_t first = (size_t)(ms_snapshots_find(all, name) - all->items);
    if (first != all->count - 1)
        ms_snapshots_remove(all, first);
    return NULL;
}

ms_error *ms_workspace_keep_as_oldest(ms_workspace *workspace, const char *name,
                                      const ms_snapshot *snapshot)
{
    ms_snapshots *all = &workspace->snapshots;
    MS_TRY(ms_workspace_keep(workspace, name, snapshot));
    ms_named_snapshot kept = all->items[all->count - 1];
    memmove(all->items + 1, all->items, (all->count - 1) * sizeof kept);
    all->items[0] = kept;
    return NULL;
}
