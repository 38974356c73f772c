/*
 * The answers of `memsnap where`, as data: what is at an address, and which modules define a name.
 * Each starts from `{0}`, and borrows from the snapshot.
 */
#pragma once

#include "core/alloc/allocator.h"
#include "core/heap/graph.h"
#include "core/snapshot/names.h"
#include "core/where/matches.h"

/* An object that has the address. */
typedef struct ms_address_owner {
    ms_object object;
    bool is_guess;
    bool is_storage; /* the address is in the links or storage of this container */
    ms_text name;    /* holds `object.name`, for one on the heap */
} ms_address_owner;

typedef struct ms_address_info {
    const ms_snapshot *snapshot;
    uint64_t address;
    ms_place place;
    ms_address_owner owners[2]; /* two if pointers disagree about a block's type */
    size_t owner_count;

    bool is_on_heap; /* and the snapshot holds its bytes. If not, the next five are not set. */
    ms_byte_use use;
    const ms_allocator *allocator; /* whose segment it is in; otherwise the first */
    const ms_block *block;         /* may be null */
    ms_text referrers;             /* a line for each of the first few pointers into the block */
    ms_match_summary words;        /* the other words that hold an address in the block */

    /* What the above point into. */
    ms_address_map *address_map;
    ms_blocks blocks;
    ms_graph *graph;
    ms_search search;
} ms_address_info;

/* Whether explaining the address takes the bytes of the whole process, and not only its frames. */
ms_error *ms_address_may_be_heap(const ms_snapshot *layout, uint64_t address, bool *out);
/* For a host address. Do not move `info` afterwards. */
ms_error *ms_address_info_find(ms_address_info *info, const ms_snapshot *snapshot, uint64_t address,
                               ms_work *work);
void ms_address_info_free(ms_address_info *info);

/* The named device buffer that holds the address, or null. */
const ms_object *ms_device_buffer_at(const ms_snapshot *snapshot, uint64_t address);

typedef enum {
    MS_SITE_LOCAL,
    MS_SITE_IN_REGISTER,
    MS_SITE_OPTIMISED_OUT,
    MS_SITE_SYMBOL,
    MS_SITE_UNPLACED, /* by a JIT, in a section that has no address */
    MS_SITE_IMPORT,   /* the module only refers to it */
} ms_name_site_kind;

/* A frame or a module that has the name. Pointers are null where they do not apply. */
typedef struct ms_name_site {
    ms_name_site_kind kind;
    const ms_frame *frame;
    const ms_loaded_module *module;
    const ms_symbol *symbol;
    const ms_type *type;
    uint64_t address; /* of a local in memory, or a symbol that is not thread-local */
} ms_name_site;
typedef MS_ARRAY(ms_name_site) ms_name_sites;

/* In search order: the selected frame's local, and then each module. */
ms_error *ms_name_sites_find(ms_name_sites *out, const ms_snapshot *layout, const char *name,
                             ms_work *work);
