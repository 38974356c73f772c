/* A snapshot that shows objects of another at other addresses, without copying their bytes. */
#pragma once

#include "core/snapshot/snapshot.h"

/*
 * Fills the new `snapshot` with the objects of `to`. Each has the bytes of its counterpart in
 * `from`, which is an object of `source` and as large. Those that go to one space come from one.
 */
ms_error *ms_snapshot_move_objects(ms_snapshot *snapshot, const ms_snapshot *source,
                                   const ms_objects *from, const ms_objects *to);
/* The same for a single object, whose padding reads as zeros. It may become its ms_row_order_type.
 */
ms_error *ms_snapshot_move_without_padding(ms_snapshot *snapshot, const ms_snapshot *source,
                                           const ms_objects *from, const ms_objects *to);
