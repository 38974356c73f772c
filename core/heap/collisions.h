/*
 * Objects that overlap in a pool, as they do where an allocation was too short. A stale pointer
 * into a pool that was reset looks much the same. So a pair is listed only if nothing else claims
 * their bytes, and it says whether anything shows that both were in use at once.
 */
#pragma once

#include "core/heap/graph.h"

typedef struct ms_collider {
    ms_range range;
    const char *name; /* for reading */
    const ms_type *type;
    uint64_t source; /* the address of the pointer to it; 0 for one in a register */
    bool is_steady;  /* with an old side: its path led to it there too */
} ms_collider;

typedef struct ms_collision {
    ms_collider first, second; /* the second starts inside the first */
    const char *field;         /* the first's path to where the second starts, or null */
    /* One points at the other, or the same type is cut short in the same way somewhere else. */
    bool is_proven;
} ms_collision;
typedef MS_ARRAY(ms_collision) ms_collisions;

static inline ms_range ms_collision_shared(const ms_collision *collision)
{
    return ms_range_clip(collision->first.range, collision->second.range);
}

/* By address, and no more than a few thousand. The graph owns them. */
const ms_collisions *ms_graph_collisions(const ms_graph *graph);

/* For the walk, before it forgets what it found through objects that are in dispute. */
ms_error *ms_graph_find_collisions(ms_graph *graph);
