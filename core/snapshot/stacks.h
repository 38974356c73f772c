/*
 * Which stack memory is dead. A stack pointer alone does not show that: a coroutine may run on a
 * buffer in an outer frame, with the frames that it left suspended below it. So what is not proven
 * dead counts as live.
 */
#pragma once

#include "core/snapshot/snapshot.h"

/* Whether its frames lead to the base of its stack, and each could be placed. */
bool ms_stack_is_unwound(const ms_snapshot *snapshot, const ms_thread *thread);

/* The part of the thread's stack that may be in use. */
ms_range ms_stack_maybe_live(const ms_snapshot *snapshot, const ms_thread *thread);

/*
 * The stack at `address`, if its thread has finished and the C library keeps it for the next one;
 * or else an empty range. It does not keep memory that the program lent it. `earlier` is the thread
 * that had this address in an earlier snapshot, or null.
 */
ms_range ms_stack_find_retired(const ms_snapshot *snapshot, uint64_t address,
                               const ms_thread *earlier);

/* Whether it is the trampoline that a signal handler returns to. */
bool ms_frame_is_signal(const ms_frame *frame);
