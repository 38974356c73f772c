/*
 * An address space that can be read: a process through its debugger or directly, a core file, a
 * device, a snapshot file. An implementation embeds ms_space as its first member.
 */
#pragma once

#include "core/base/platform.h"
#include "core/base/ranges.h"
#include "core/base/scope.h"
#include "core/base/swallowed.h"

typedef struct ms_space ms_space;

typedef struct ms_space_ops {
    /*
     * Sets `got` to the number of leading bytes that were read, and asks for no others. Unreadable
     * memory is a short count, not an error, and may spoil the readable bytes before it: callers
     * retry page by page. An error means that the whole space has failed.
     */
    ms_error *(*read)(ms_space *space, uint64_t address, void *bytes, size_t size, size_t *got);
    /* The rest may be null. */
    ms_error *(*write)(ms_space *space, uint64_t address, const void *bytes, size_t size);
    /* Adds the parts of `within` that are known to be zero without reading them. */
    ms_error *(*find_zeros)(ms_space *space, const ms_ranges *within, ms_ranges *out);
    void (*destroy)(ms_space *space);
    /* Points at all of these bytes if they are in this very process; otherwise null. */
    const uint8_t *(*peek)(ms_space *space, uint64_t address, size_t size);
    /* A hint that the address, which may be any number, will soon be read. */
    void (*prefetch)(ms_space *space, uint64_t address);
} ms_space_ops;

struct ms_space {
    const ms_space_ops *ops;
    ms_platform platform;
    bool concurrent; /* `read` may be called from several threads at once */
    unsigned shares; /* holders besides the creator */
    /* Where its modules are, for a description that reads a global. Null if that is not known. */
    const struct ms_snapshot *layout;
};

static inline ms_space *ms_space_retain(ms_space *space)
{
    space->shares++;
    return space;
}

static inline void ms_space_release(ms_space *space)
{
    if (space->shares)
        space->shares--;
    else if (space->ops->destroy)
        space->ops->destroy(space);
}

static inline void ms_space_drop(ms_space **space)
{
    if (*space)
        ms_space_release(*space);
}

/* Gives a space that has no `layout` one, until the end of the scope. */
#define MS_LEND_LAYOUT(space, lent)                                                                \
    MS_AUTO(ms_space_return_layout) ms_space *ms_borrower = ms_space_borrow_layout(space, lent)

static inline ms_space *ms_space_borrow_layout(ms_space *space, const struct ms_snapshot *layout)
{
    if (!space || space->layout)
        return NULL;
    space->layout = layout;
    return space;
}

static inline void ms_space_return_layout(ms_space *const *space)
{
    if (*space)
        (*space)->layout = NULL;
}

static inline const uint8_t *ms_space_peek(ms_space *space, uint64_t address, size_t size)
{
    return space->ops->peek ? space->ops->peek(space, address, size) : NULL;
}

/* All or nothing. */
static inline bool ms_space_read(ms_space *space, uint64_t address, void *bytes, size_t size)
{
    size_t got = 0;
    ms_error *error = space->ops->read(space, address, bytes, size, &got);
    bool whole = !error && got == size;
    ms_swallowed_note_error(error);
    return whole;
}

/* An unsigned integer of at most 8 bytes. */
static inline bool ms_space_read_unsigned(ms_space *space, uint64_t address, size_t size,
                                          uint64_t *out)
{
    uint8_t bytes[8];
    if (!ms_space_read(space, address, bytes, size))
        return false;
    *out = ms_decode_unsigned(space->platform, bytes, size);
    return true;
}

static inline bool ms_space_read_pointer(ms_space *space, uint64_t address, uint64_t *out)
{
    return ms_space_read_unsigned(space, address, space->platform.pointer_size, out);
}
