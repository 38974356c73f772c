/*
 * The stages of reading AddressSanitizer's memory. Its malloc reserves one space, with a region of
 * equal slots for each size, and maps larger blocks one by one. A header just before each block has
 * its state and the size that was asked for. One byte of shadow says what each 8 bytes are for.
 */
#pragma once

#include "core/alloc/allocator.h"
#include "core/alloc/library.h"

enum {
    MS_ASAN_GRANULE = 8,
    MS_ASAN_HEADER = 16,
};

/* For ms_block.list. */
typedef enum {
    MS_ASAN_NO_LIST,
    MS_ASAN_QUARANTINED,
    MS_ASAN_AVAILABLE,
    MS_ASAN_NEVER_USED, /* one block stands for a run of slots */
} ms_asan_list;

/* For ms_block.traits. */
enum {
    MS_ASAN_FROM_MALLOC = 1, /* and not from operator new */
};

typedef struct ms_asan {
    const ms_snapshot *snapshot;
    const ms_memory *memory;
    const ms_loaded_module *runtime;
    uint64_t word;
    uint64_t shadow_offset; /* 0 if unknown */
    ms_range allocator;     /* its one variable; in a stripped runtime, all that may be its */
} ms_asan;

/* runtime.c */
const ms_loaded_module *ms_asan_runtime(const ms_snapshot *snapshot);
/* False if the program has no such runtime. */
bool ms_asan_begin(ms_asan *asan, const ms_snapshot *snapshot);
/* Where the runtime's variable of this linkage name is; empty if there is none. */
ms_range ms_asan_variable(const ms_asan *asan, const char *name);
ms_error *ms_asan_add_shadow(const ms_asan *asan, ms_ranges *out);

/* The shadow of `address`, or -1 if the snapshot lacks it. */
static inline int ms_asan_shadow(const ms_asan *asan, uint64_t address)
{
    size_t size;
    const uint8_t *byte =
        asan->shadow_offset
            ? ms_memory_peek(asan->memory, asan->shadow_offset + address / MS_ASAN_GRANULE, &size)
            : NULL;
    return byte ? *byte : -1;
}

/* fake_stacks.c */
ms_error *ms_asan_add_fake_stacks(const ms_asan *asan, ms_scratch *out);

/* tables.c, for a runtime whose regions were found. What it has mapped for itself: its records of
 * threads and of call stacks. */
ms_error *ms_asan_add_tables(const ms_asan *asan, ms_ranges *out);
/* How many bytes the living threads have freed, by the runtime's own count. */
bool ms_asan_count_freed(const ms_asan *asan, uint64_t *out);

/* A range of equal slots. */
typedef struct ms_asan_region {
    ms_range range, slots;
    uint64_t slot_size;
    bool is_large; /* it is the mapping of one block */
} ms_asan_region;
typedef MS_ARRAY(ms_asan_region) ms_asan_regions;

/* regions.c. By address; none if the allocator is of another design. Sets `complete`. */
ms_error *ms_asan_find_regions(const ms_asan *asan, ms_blocks *own, ms_work *work,
                               ms_asan_regions *out);

/* chunks.c */
ms_error *ms_asan_walk(const ms_asan *asan, const ms_asan_region *region, ms_blocks *own,
                       ms_work *work);
/* The size in a header, if that is of a block in use; otherwise 0. */
uint64_t ms_asan_used_size(ms_platform platform, const uint8_t *bytes);
