/*
 * A diff rolled up by where its bytes are. Below a module come its source directories, their files
 * and those files' symbols; [heap], [stack], [tls], [mapped] and each device have their objects.
 * What the diff hides is under [hidden], so the root equals the diff's totals.
 */
#pragma once

#include "core/diff/diff.h"
#include "core/footprint/rollup.h"

typedef enum {
    MS_STAT_SIZE,     /* compared, or added */
    MS_STAT_OLD_SIZE, /* compared, or removed */
    /* Changed bytes, by the kind of section that they are in. */
    MS_STAT_TEXT,
    MS_STAT_DATA,
    MS_STAT_BSS,
    MS_STAT_OTHER,
    MS_STAT_CHANGED, /* the sum of those four */
    MS_STAT_COLUMNS,
} ms_stat_column;

#define MS_HIDDEN_LABEL "[hidden]"

/* Debug info is read only if `detailed`; otherwise a module has no children. */
ms_error *ms_stat_roll_up(ms_diff *diff, bool detailed, ms_rollup *out);

/* The rows at `depth`, the most changed first. Unchanged ones follow, and hidden ones come last. */
ms_error *ms_stat_rows(ms_rollup *rollup, unsigned depth, ms_rollup_rows *out);
/* Adds rows beyond the first `limit`, and unchanged ones if asked, into one row that says so. */
ms_error *ms_stat_fold(ms_rollup *rollup, ms_rollup_rows *rows, uint64_t limit,
                       bool fold_unchanged);
