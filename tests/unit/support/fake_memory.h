/* Memories made from plain buffers, and a space that reads from one. Failures fail the test. */
#pragma once

#include <stdatomic.h>

#include "core/snapshot/memory.h"

/* Owned by the test, and must outlive the memories that use it. */
typedef struct fake_space {
    ms_space space;
    ms_range range;
    const uint8_t *bytes; /* borrowed */
    ms_range hole;        /* a read that touches it gets nothing at all */
    bool broken;          /* every read is an error */
    atomic_uint_fast64_t bytes_read;
} fake_space;

/* Little-endian, with 8-byte pointers, and concurrent. */
void fake_space_init(fake_space *fake, uint64_t address, const void *bytes, size_t size);

/* An empty memory called "host", on the platform of `source`. Free it with ms_memory_free. */
ms_memory fake_memory(ms_store *store, fake_space *source);
/* Appends an extent. A stored one copies its bytes from `source` now; a deferred one keeps it. */
void fake_memory_add(ms_memory *memory, fake_space *source, ms_range range, ms_extent_state state);
/* Appends another memory's extent, sharing its pages. */
void fake_memory_share(ms_memory *memory, const ms_extent *extent);
