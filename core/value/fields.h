/* What providers share: finding a library's fields in its types, and reading them. */
#pragma once

#include "core/value/provider.h"

/*
 * The type of the member at `path`, and its offset from the start of `type`. A path is member names
 * with dots between, and "" is `type` itself. `#0` is the first member or base. Several may be
 * given with `|` between, for the versions of a library: the first that exists is taken. Null if
 * there is none, if it is a bitfield, or if `type` is null.
 */
const ms_type *ms_field_find(const ms_type *type, const char *path, uint64_t *offset);
/* The same, for a pointer or an integer of `word` bytes. */
const ms_type *ms_field_find_word(const ms_type *type, const char *path, uint64_t word,
                                  uint64_t *offset);
/* The same for any member, bitfields too. */
bool ms_field_find_member(const ms_type *type, const char *path, ms_member *out);

/* Copies a provider's `details` for `value`. False, and noted, if there is no memory. */
bool ms_value_keep_details(ms_value_type *value, ms_arena *arena, const void *details, size_t size);

/* The word that lies `index` words past `address`; 0 if it cannot be read. */
static inline uint64_t ms_word_in(ms_space *space, uint64_t address, uint64_t index)
{
    uint64_t value;
    return ms_space_read_pointer(space, address + index * space->platform.pointer_size, &value)
               ? value
               : 0;
}

/* Gives a cursor room for `count` items of `unit` bytes. False if that cannot be. */
bool ms_cursor_set_storage(ms_cursor *cursor, uint64_t start, uint64_t count, uint64_t unit);

/*
 * Whether a chain has come round, given each of its nodes with its `index` from 0. `landmark`
 * starts as 0. A cycle is found within three times its own length and that of what leads to it.
 */
static inline bool ms_is_cycle(uint64_t *landmark, uint64_t index, uint64_t node)
{
    if (node == *landmark)
        return true;
    if ((index & (index + 1)) == 0)
        *landmark = node;
    return false;
}
