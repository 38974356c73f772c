/* For allocators that come as a library of their own, or are linked into some other module. */
#pragma once

#include "core/alloc/blocks.h"

/* 0 where it cannot be read. */
static inline uint64_t ms_word_at(const ms_memory *memory, uint64_t address)
{
    uint64_t value;
    return ms_memory_read_pointer(memory, address, &value) ? value : 0;
}

static inline uint64_t ms_number_at(const ms_memory *memory, uint64_t address, size_t size)
{
    uint64_t value;
    return ms_memory_read_unsigned(memory, address, size, &value) ? value : 0;
}

/* The first pointer-sized word of `range` that is there and not zero, or else the end of it. */
uint64_t ms_next_nonzero_word(const ms_memory *memory, ms_range range);

/* For a module that holds nothing but the allocator: adds its data and thread-locals to `state`. */
ms_error *ms_blocks_add_library_state(ms_blocks *own, const ms_loaded_module *loaded);
/* Adds the module's variables and thread-locals for which `owns` holds, or with null all its data.
 */
ms_error *ms_add_variable_ranges(const ms_snapshot *snapshot, const ms_loaded_module *loaded,
                                 bool (*owns)(const ms_snapshot *, const ms_module *,
                                              const ms_symbol *),
                                 ms_ranges *out);

/*
 * Whether a thread has a frame in one of the module's functions for which `is_own` holds, or with
 * null in any of them. A thread that sleeps on a condition there, or is aborting, does not count.
 */
bool ms_is_running_in(const ms_snapshot *snapshot, const ms_loaded_module *loaded,
                      bool (*is_own)(const char *function));

/* Whether `name` is one of the words, which spaces separate. A word may end in `*`. */
bool ms_name_is_among(const char *name, const char *words);
