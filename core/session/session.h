/*
 * The state of one debugger, and the way in for its adapter. A session holds settings, pages and
 * modules; each of the debugger's targets has a workspace of its own for its snapshots.
 */
#pragma once

#include <pthread.h>

#include "core/base/sink.h"
#include "core/capture/capture.h"
#include "core/snapshot/named.h"

typedef enum {
    MS_IN_LLDB = 1,
    MS_IN_GDB = 2,
    MS_IN_SHELL = 4,   /* the readline shell */
    MS_IN_PROGRAM = 8, /* the stand-alone program's command line */
    MS_IN_DEBUGGER = MS_IN_LLDB | MS_IN_GDB,
    MS_IN_SESSION = MS_IN_DEBUGGER | MS_IN_SHELL,
} ms_front_end;

/* What an adapter lends for the length of one command or callback. */
typedef struct ms_host {
    ms_front_end front_end;
    const char *version; /* the debugger's; null if there is none */
    ms_target *target;   /* null if there is none */
    ms_sink *out;
    ms_work *work;
} ms_host;

typedef struct ms_settings {
    bool debugger_reader;
    unsigned threads;
    ms_ranges never_read;
    uint64_t device_timeout_ms;
    uint64_t device_limit; /* for a buffer whose size is only that of its allocation */
} ms_settings;

/* State that a feature keeps in a workspace, zeroed at first. The address of this is its key. */
typedef struct ms_feature {
    size_t size;
    void (*destroy)(void *state); /* frees what the state holds; may be null */
} ms_feature;

typedef struct ms_feature_state {
    const ms_feature *feature;
    void *state;
} ms_feature_state;

typedef struct ms_workspace {
    uint64_t target_id;
    ms_snapshots snapshots; /* oldest first */
    ms_process_memo memo;
    MS_ARRAY(ms_feature_state) features;
} ms_workspace;

typedef struct ms_session {
    pthread_mutex_t lock; /* recursive; breakpoint callbacks can come on another thread */
    ms_settings settings;
    ms_store *store;
    ms_module_set *module_set;
    MS_ARRAY(ms_workspace *) workspaces;
    unsigned operations;       /* in progress */
    uint64_t swallowed_errors; /* their count when the module set last recovered from them */
} ms_session;

/* One command or callback in progress. It holds the session's lock. */
typedef struct ms_operation {
    ms_session *session;
    ms_workspace *workspace;
    ms_host host;
} ms_operation;

ms_error *ms_session_create(ms_session **out);
void ms_session_free(ms_session *session);
MS_DEFINE_DROP(ms_session, ms_session_free)

/* Start from `{0}`, and call ms_operation_end whatever happens. */
ms_error *ms_operation_begin(ms_operation *op, ms_session *session, const ms_host *host);
void ms_operation_end(ms_operation *op);
/* The sink to print to, with any progress display taken down. */
ms_sink *ms_operation_out(ms_operation *op);

ms_error *ms_workspace_feature(ms_workspace *workspace, const ms_feature *feature, void **out);

ms_error *ms_check_snapshot_name(const char *name);
/* `out` is borrowed. A null `name` is the latest. The error lists those that exist. */
ms_error *ms_workspace_find(const ms_workspace *workspace, const char *name,
                            ms_named_snapshot *out);
/* Retains it as the latest, in place of any other of that name. */
ms_error *ms_workspace_keep(ms_workspace *workspace, const char *name, const ms_snapshot *snapshot);
/* The same as the oldest, so that it does not become the default for commands. */
ms_error *ms_workspace_keep_as_oldest(ms_workspace *workspace, const char *name,
                                      const ms_snapshot *snapshot);
