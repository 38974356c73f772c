/*
 * Snapshots with names. A name belongs to whoever holds the snapshot, such as a workspace, a file
 * or a diff, so giving it another name leaves the snapshot itself alone.
 */
#pragma once

#include "core/snapshot/snapshot.h"

/* What reports call a snapshot of the present that nobody has named. */
#define MS_LIVE_NAME "now"

/* Passed by value, it borrows both. */
typedef struct ms_named_snapshot {
    const char *name;
    const ms_snapshot *snapshot;
} ms_named_snapshot;

/* It owns the names, and a reference to each snapshot. Start from `{0}`. */
typedef MS_ARRAY(ms_named_snapshot) ms_snapshots;
void ms_snapshots_free(ms_snapshots *list);

/* Appends a copy of the name, and retains the snapshot. */
ms_error *ms_snapshots_add(ms_snapshots *list, const char *name, const ms_snapshot *snapshot);
void ms_snapshots_remove(ms_snapshots *list, size_t index);
/* The first with that name, or null. */
const ms_named_snapshot *ms_snapshots_find(const ms_snapshots *list, const char *name);
/* The one that was added last, or null. */
const ms_snapshot *ms_snapshots_latest(const ms_snapshots *list);
/* Appends "pre, post". */
void ms_snapshots_format_names(const ms_snapshots *list, ms_text *out);
