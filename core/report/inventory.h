/* The text that `save`, `list` and `show` print about snapshots. */
#pragma once

#include "core/base/sink.h"
#include "core/snapshot/named.h"

/* One line about a snapshot that has just been taken. */
void ms_write_saved(ms_sink *out, const char *name, const ms_snapshot *snapshot);
void ms_write_snapshot_table(ms_sink *out, const ms_snapshots *snapshots);
ms_error *ms_write_inventory(ms_sink *out, const char *name, const ms_snapshot *snapshot, bool all);

/* A warning for each of its notes, and for each gap in what it was asked for. */
void ms_write_snapshot_warnings(ms_sink *out, const ms_snapshot *snapshot);
/* "note: TEXT" or "warning: TEXT". */
void ms_write_remark(ms_sink *out, const char *label, const char *text);
