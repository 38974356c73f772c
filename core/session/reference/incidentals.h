/* Bytes of a device buffer that differ between two runs although its values are the same. */
#pragma once

#include "core/snapshot/snapshot.h"

/* The buffers of one launch in each run, at that run's own addresses. */
typedef struct ms_pointer_targets {
    const ms_objects *good, *bad;
    ms_platform platform;
} ms_pointer_targets;

/* False for an array of numbers. */
bool ms_may_have_incidentals(const ms_object *buffer);

/*
 * Makes `good` equal to `bad` in padding, and in pointers that lead equally far into the same
 * buffer or, if they are declared as pointers, both to none. Each holds the bytes of `range`.
 */
void ms_level_incidentals(const ms_pointer_targets *targets, const ms_object *buffer,
                          ms_range range, uint8_t *good, const uint8_t *bad);
