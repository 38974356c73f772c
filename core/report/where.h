/* The answers of `memsnap where`: what is at an address, and who defines a name. */
#pragma once

#include "core/base/sink.h"
#include "core/base/work.h"
#include "core/snapshot/snapshot.h"

/* Values come from `memory`. Heap blocks are found only if `snapshot` holds the heap's bytes. */
ms_error *ms_write_address(ms_sink *out, const ms_snapshot *snapshot, ms_space *memory,
                           uint64_t address, ms_work *work);
/* Writes nothing unless one of the snapshot's device buffers holds the address. */
ms_error *ms_write_device_address(ms_sink *out, const char *name, const ms_snapshot *snapshot,
                                  uint64_t address, bool *found);

/* A line for each module, in search order, that defines `name` or only refers to it. `memory` may
 * be null. */
ms_error *ms_write_definitions(ms_sink *out, const ms_snapshot *layout, ms_space *memory,
                               const char *name, ms_work *work);
