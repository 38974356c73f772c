/*
 * Which pages of a local process have stayed as they were. The kernel write-protects them through a
 * userfaultfd of that process, lifts the protection by itself at the first write, and lists those
 * that still have it. A page counts as unchanged only on that evidence: all others are read.
 *
 * Every scan protects the written pages again, so the tracker remembers since which scan each page
 * has been untouched, and a snapshot carries the stamp of the scan that it was taken after.
 */
#pragma once

#include "core/base/work.h"
#include "core/snapshot/snapshot.h"

typedef struct ms_tracker ms_tracker;

/* Makes a system call in the process, and gives its result: negative if it failed. */
typedef ms_error *ms_system_caller(void *context, uint64_t number, uint64_t argument, int *result);

/*
 * The process opens a userfaultfd and closes it again, and the tracker keeps a copy. `layout` is a
 * snapshot of it, which needs no bytes. An error says why this kernel or process will not do.
 */
ms_error *ms_tracker_create(const ms_snapshot *layout, ms_system_caller *call, void *context,
                            ms_tracker **out);
/* Closing the userfaultfd ends all write protection. */
void ms_tracker_free(ms_tracker *tracker);
MS_DEFINE_DROP(ms_tracker, ms_tracker_free)

/* False for another process, and after an exec. */
bool ms_tracker_follows(const ms_tracker *tracker, uint64_t pid);

/*
 * Call this before reading `snapshot`'s bytes; it gets its stamp. Adds to `unchanged` the pages of
 * `scope` that are as they were at the stamp `since`, which may be 0. Where nothing can be vouched
 * for, `doubt` says why, in the snapshot's arena; otherwise it is null.
 */
ms_error *ms_tracker_scan(ms_tracker *tracker, ms_snapshot *snapshot, const ms_ranges *scope,
                          uint64_t since, ms_work *work, ms_ranges *unchanged, const char **doubt);

/* The bytes that were protected when they were last scanned. */
uint64_t ms_tracker_size(const ms_tracker *tracker);
