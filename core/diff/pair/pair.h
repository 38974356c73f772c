/*
 * Comparing two processes. Addresses mean nothing across processes, so memory is paired by what it
 * is: module and symbol, call chain and variable, the path that leads to an object on the heap, the
 * order of device buffers. The old bytes are then viewed at their partners' addresses, unchanged,
 * and the rest of the diff goes on as for one process.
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

/* The same, if the address has a partner to be compared with. */
bool ms_pairing_find(const ms_pairing *pairing, uint64_t address, uint64_t *old);
/* Whether every module is of one build in both processes. */
bool ms_pairing_has_one_build(const ms_pairing *pairing);

/* The old side's thread or frame for one of the new side's, or null. */
const ms_thread *ms_paired_thread(const ms_diff *diff, const ms_thread *thread);
const ms_frame *ms_paired_frame(const ms_pairing *pairing, const ms_thread *thread,
                                const ms_frame *frame);
/* The variable of the same name and layout in `other`, which may be null. */
const ms_local *ms_local_counterpart(const ms_frame *own, const ms_local *local,
                                     const ms_frame *other);
bool ms_frames_share_function(const ms_frame *a, const ms_frame *b);
bool ms_objects_share_name(const ms_object *a, const ms_object *b);
/* Whether two types, from different builds perhaps, put the same fields in the same places. */
bool ms_types_agree(const ms_type *a, const ms_type *b);

/* After the scan: finds the words that differ only because the process does. */
ms_error *ms_pairing_find_noise(ms_diff *diff, ms_diff_space *space);
/* Then, once the WHATs are known: makes each value that is told in one row all noise, or none. */
ms_error *ms_pairing_settle_whole_values(ms_diff *diff, ms_diff_space *space);
/* Narrows the group to one pair, and to such words, with their hidden class, or to what lies
 * between them. */
void ms_pairing_classify(const ms_pairing *pairing, uint64_t address, ms_group *group);
