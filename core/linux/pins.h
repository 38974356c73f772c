/*
 * Signs that a device or the kernel holds pages of a process, and so can write to them without a
 * fault. Linux does not say which pages those are, so any sign casts doubt on all.
 */
#pragma once

#include "core/target/target.h"

/* Sets `sign` to a clause such as "the program has /dev/kfd open", or to null if there is none. */
ms_error *ms_process_find_pins(uint64_t tid, const ms_mappings *mappings, ms_arena *arena,
                               const char **sign);
