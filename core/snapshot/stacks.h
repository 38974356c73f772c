/*
 * Which stack memory is dead. A stack pointer alone does not show that: a coroutine may run on a
 * buffer in an outer frame, with the frames that it left suspended below it. So what is not proven
 * dead counts as live.
 */
#pragma once

#include "core/snapshot/snapshot.h"

/* The part of the thread's stack that may be in use. */
ms_range ms_stack_maybe_live(const ms_snapshot *snapshot, const ms_thread *thread);

/*
 * Whether `thread`, of an earlier snapshot, has finished, and the C library keeps its stack for the
 * next one. It does not keep memory that the program lent it.
 */
bool ms_stack_is_retired(const ms_snapshot *snapshot, const ms_thread *thread);

/* Whether it is the trampoline that a signal handler returns to. */
bool ms_frame_is_signal(const ms_frame *frame);
