/* Raw dumps: plain bytes, such as GDB's `dump` and OpenMP's record and replay write. */
#pragma once

#include "core/base/sink.h"
#include "core/file/input.h"
#include "core/snapshot/snapshot.h"

/* Fills a new snapshot with one range, from `base` on. The bytes stay in the file. */
ms_error *ms_dump_read(ms_input *input, uint64_t base, ms_snapshot *snapshot);

/* Writes the ranges one after another. Nothing may be pending in `out`. */
ms_error *ms_dump_write(const ms_memory *memory, const ms_ranges *ranges, ms_sink *out,
                        ms_work *work);
