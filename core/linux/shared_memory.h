/*
 * Shared memory is a file in tmpfs, whether it comes from shm_open, memfd_create, shmget or an
 * anonymous mmap. Reading a page of it that does not exist makes the kernel allocate one for good.
 * The process's page tables cannot tell which exist, since another process may have written them.
 * The file can: its holes are zero, and a page that is swapped out is no hole.
 */
#pragma once

#include "core/base/work.h"
#include "core/target/target.h"

/* Whether the mapping may be of such a file. Asks the kernel nothing. */
bool ms_may_be_shared_memory(const ms_mapping *mapping);

/* Adds the addresses in `within` that lie over holes. A private mapping may have written them. */
ms_error *ms_shared_memory_holes(uint64_t tid, const ms_mapping *mapping, const ms_ranges *within,
                                 ms_work *work, ms_ranges *out);

/*
 * Adds to `out` how many bytes of `within` a read might allocate, because the file cannot be opened
 * and the process has not touched them.
 */
ms_error *ms_shared_memory_at_risk(uint64_t tid, const ms_mapping *mapping, const ms_ranges *within,
                                   ms_work *work, uint64_t *out);
