/*
 * Comparing two processes. Addresses mean nothing across processes, so memory is paired by what it
 * is: module and symbol, call chain and variable, the pointers that lead to a heap block, the order
 * of device buffers. The old bytes are then viewed at their partners' addresses, unchanged, and the
 * rest of the diff goes on as for one process.
 *
 * So where a space has a pairing, `space->old` is that view and takes the new side's addresses,
 * while `diff->old` and its address map still take the old side's.
 */
#pragma once

#include "core/diff/diff.h"

typedef struct ms_pairing ms_pairing;

/* Sets space->pairing and space->old, and adds groups for what has no partner within `wanted`. */
ms_error *ms_pairing_create(ms_diff *diff, ms_diff_space *space, const ms_ranges *wanted);
void ms_pairing_free(ms_pairing *pairing);
/* The new side's memory that has a partner to be compared with. */
const ms_ranges *ms_pairing_ranges(const ms_pairing *pairing);
/* Adds the new side's counterparts of the old side's `ranges`. */
ms_error *ms_pairing_carry(const ms_pairing *pairing, const ms_ranges *ranges, ms_ranges *out);

/* Where the bytes at `address` were on the old side: the same place, unless the space is paired. */
uint64_t ms_old_address(const ms_diff_space *space, uint64_t address);

/* After the scan: finds the words that differ only because the process does. */
ms_error *ms_pairing_find_noise(ms_diff *diff, ms_diff_space *space);
/* Narrows the group to such words, with their hidden class, or to what lies between them. */
void ms_pairing_classify(const ms_pairing *pairing, uint64_t address, ms_group *group);
