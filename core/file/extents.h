/*
 * Memory that stays in a file until it is needed. File extents say where each range of addresses
 * lies in a backing space: the bytes of a core or a dump, or a snapshot file's data stream.
 */
#pragma once

#include "core/snapshot/memory.h"

/* The numbers are part of the file format. */
typedef enum {
    MS_FILE_EXTENT_DATA = 0,
    MS_FILE_EXTENT_ZERO = 1,
    MS_FILE_EXTENT_UNREADABLE = 2,
} ms_file_extent_kind;

typedef struct ms_file_extent {
    ms_range range;
    ms_file_extent_kind kind;
    uint64_t offset; /* of data, in the backing space */
} ms_file_extent;
typedef MS_ARRAY(ms_file_extent) ms_file_extents;

/* Appends an extent above all earlier ones, joined to the last if it continues it. */
ms_error *ms_file_extents_add(ms_file_extents *extents, ms_file_extent extent);

/* A space that reads through `extents`, which it takes over, always. It retains `backing`. */
ms_error *ms_file_extents_space_create(ms_file_extents *extents, ms_space *backing,
                                       ms_platform platform, ms_space **out);
/*
 * Gives an empty memory the extents of such a space, without reading any. `within` may be null
 * for all of them.
 */
ms_error *ms_memory_defer(ms_memory *memory, ms_space *extents_space, const ms_ranges *within);
