/*
 * The stages of reading musl's heap. Blocks lie in the equal slots of a group, which has a mapping
 * of its own, lies in a slot of a larger group, or fills the rest of a module's last page. Each
 * group has a record, far from the blocks, that says which slots are free. The four bytes before a
 * block say where in its slot it lies, and how much of the slot it leaves over.
 */
#pragma once

#include "core/alloc/allocator.h"
#include "core/alloc/library.h"

enum {
    MS_MUSL_UNIT = 16,  /* of sizes and offsets; also the size of a group's header */
    MS_MUSL_HEADER = 4, /* before each slot, and before a block that lies further in */
    MS_MUSL_CLASSES = 48,
};

typedef struct ms_musl_group {
    ms_range range;
    uint64_t record;
    uint64_t stride;
    uint32_t free_slots; /* a mask */
    uint8_t slots, size_class;
    bool is_mapped, is_donated;
} ms_musl_group;
typedef MS_ARRAY(ms_musl_group) ms_musl_groups;

/* malloc's one variable. */
typedef struct ms_musl_context {
    ms_range range;      /* empty if the snapshot has only the heap */
    uint64_t first_area; /* of records; 0 if musl's malloc has not run */
    uint64_t usage;      /* its table of how many slots each class has */
} ms_musl_context;

/* context.c. musl's shared library, or else an executable that may hold it; or null. */
const ms_loaded_module *ms_musl_library(const ms_snapshot *snapshot);
ms_musl_context ms_musl_find_context(const ms_snapshot *snapshot);

/* groups.c. The groups, by address. Adds the pages of records to `state`, and sets `complete`. */
ms_error *ms_musl_find_groups(ms_blocks *own, const ms_musl_context *context, ms_work *work,
                              ms_musl_groups *out);
/* Decodes a record whose bytes these are. False if it is unused, or makes no sense. */
bool ms_musl_decode_group(ms_platform platform, const uint8_t *bytes, ms_musl_group *out);
static inline uint64_t ms_musl_record_size(ms_platform platform)
{
    return 4 * (uint64_t)platform.pointer_size + 8;
}

/* slots.c. Adds the segments and their blocks. */
ms_error *ms_musl_walk(ms_blocks *own, const ms_blocks *earlier, const ms_musl_groups *groups,
                       ms_work *work);
