/* Making a snapshot's stack fit the traced call that it belongs to. */
#pragma once

#include "core/snapshot/snapshot.h"

/*
 * For a snapshot's maker, before it is shared. Drops the selected thread's frames below `sp`, as if
 * it had returned there, so that they count as dead stack.
 */
void ms_snapshot_unwind(ms_snapshot *snapshot, uint64_t sp);

/*
 * Likewise, at a function's first instruction. Its locals in memory become unavailable, since their
 * slots still hold what an earlier call left there.
 */
ms_error *ms_snapshot_forget_unstored(ms_snapshot *snapshot);

/* Likewise. Selects the innermost real function's frame, and not that of one inlined at its pc. */
void ms_snapshot_select_real_frame(ms_snapshot *snapshot);

/*
 * For a layout taken at a function's first instruction: where its parameters are in place. 0 if
 * that is here, or is not known.
 */
uint64_t ms_snapshot_body_start(const ms_snapshot *layout, uint64_t entry);
