/* Going through a large range of a memory, a window at a time. */
#pragma once

#include "core/snapshot/memory.h"

typedef ms_error *ms_window_visitor(void *context, ms_range range, const uint8_t *bytes);

/*
 * Each window is a whole number of `unit`, which is at most MS_WINDOW_SIZE, from the start of
 * `range`. A tail too short for one is left out. Fails if a byte is missing.
 */
ms_error *ms_memory_each_window(const ms_memory *memory, ms_range range, uint64_t unit,
                                ms_window_visitor *visit, void *context);
bool ms_memory_is_readable(const ms_memory *memory, ms_range range);
/* Null unless all these bytes are at hand in one piece. It counts as a small read. */
const uint8_t *ms_memory_in_place(const ms_memory *memory, ms_range range);
