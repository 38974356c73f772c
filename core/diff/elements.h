/*
 * What happened to a container as a whole: the elements that came and went, and those that
 * changed while they moved. An element that changed in place is an ordinary change, and not here.
 */
#pragma once

#include "core/diff/diff.h"
#include "core/value/shaped.h"

typedef struct ms_element_change {
    ms_change_kind kind;
    const ms_path *path; /* from the container: `[4]`, `["c"]`, `[1].count` */
    const ms_type *type;
    uint64_t old_address, new_address; /* each where that side has it */
    bool is_key;                       /* in a set, whose elements go by their value */
    uint8_t bit_offset, bit_size;      /* as in ms_member */
    const ms_datum *old, *new;         /* in place of the addresses, where values are computed */
    const ms_datum *key;               /* if it has one that cannot be typed */
} ms_element_change;

static inline ms_part ms_element_part(const ms_element_change *change, bool is_old)
{
    return (ms_part){change->type, is_old ? change->old_address : change->new_address,
                     change->bit_offset, change->bit_size};
}

/* May return ms_stop, which the walk passes on. */
typedef ms_error *ms_element_taker(void *context, const ms_element_change *change);

typedef struct ms_container_change {
    const ms_value_type *value;
    bool had_value; /* false if the old bytes are no such container */
    uint64_t old_size, new_size;
    bool is_reallocated;
    ms_held_array old_array, new_array; /* of a shaped one */
    bool is_reordered;                  /* known only after the walk */

    ms_diff *diff;
    uint64_t old_address, address;
} ms_container_change;

/* False unless the new side has a container there. A fresh one is not compared with the old side.
 */
bool ms_container_change_open(ms_container_change *out, ms_diff *diff, const ms_type *type,
                              uint64_t address, bool is_fresh);
/* The same for one that was at `old_address`, or nowhere if that is 0. */
bool ms_container_change_open_at(ms_container_change *out, ms_diff *diff, const ms_type *type,
                                 uint64_t old_address, uint64_t address);
ms_error *ms_container_change_walk(ms_container_change *change, ms_element_taker *take,
                                   void *context);

/* Whether both sides have a container there, with sizes that differ. */
bool ms_container_has_other_size(ms_diff *diff, const ms_type *type, uint64_t address);
/* Whether both sides have a container there, and its row would tell of no element. */
ms_error *ms_containers_are_alike(ms_diff *diff, const ms_type *type, uint64_t address, bool *out);

/* Whether the old value at one address is the new value at another. Padding does not count. */
bool ms_values_are_equal(ms_diff *diff, const ms_type *type, uint64_t old_address,
                         uint64_t new_address);
