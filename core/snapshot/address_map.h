/*
 * Maps an address in a snapshot to its mapping, module, frame and object. It does not look inside
 * the heap. A name here is right or absent.
 */
#pragma once

#include "core/snapshot/snapshot.h"

typedef struct ms_address_map ms_address_map;

typedef enum {
    MS_AREA_UNMAPPED,
    MS_AREA_MODULE,
    MS_AREA_TLS,
    MS_AREA_THREAD_CONTROL,
    MS_AREA_RSEQ,
    MS_AREA_STACK,
    MS_AREA_DEAD_STACK,
    MS_AREA_HEAP, /* [heap], or any other private anonymous mapping */
    MS_AREA_MAPPED,
    MS_AREA_DEBUGGER,
    MS_AREA_DEVICE,
} ms_area;

/* Pointers borrow from the snapshot and the map. Each is null where it does not apply. */
typedef struct ms_place {
    ms_range holds; /* the range around the address for which all of this is the same */
    ms_area area;
    ms_object object; /* the variable or symbol there; its range is empty if there is none */
    const ms_mapping *mapping;
    const ms_loaded_module *module;
    const ms_section *section;
    const ms_symbol *symbol;
    const ms_thread *thread;
    const ms_frame *frame;
} ms_place;

/* The snapshot must outlive the map. */
ms_error *ms_address_map_create(const ms_snapshot *snapshot, ms_address_map **out);
ms_address_map *ms_address_map_retain(ms_address_map *address_map);
void ms_address_map_release(ms_address_map *address_map);
MS_DEFINE_DROP(ms_address_map, ms_address_map_release)

/* For a host address. */
ms_error *ms_address_map_find(ms_address_map *address_map, uint64_t address, ms_place *out);
/* The same without `object` and `symbol`, and so without parsing any debug info. */
void ms_address_map_find_area(const ms_address_map *address_map, uint64_t address, ms_place *out);
