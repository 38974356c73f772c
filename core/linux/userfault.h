/* A userfaultfd of another process, in the mode where the kernel handles faults by itself. */
#pragma once

#include "core/linux/tracker.h"

/* `call` runs on thread `tid`, and only once all else is known to work. */
ms_error *ms_userfault_obtain(uint64_t pid, uint64_t tid, ms_platform platform,
                              ms_system_caller *call, void *context, int *out);

/* Give it a whole mapping: a part would be split off, and the program's mremap then fail. */
bool ms_userfault_watch(int fd, ms_range mapping);
/* Older kernels leave a page marked as protected after its watch has ended. This clears that. */
bool ms_userfault_disarm(int fd, ms_range mapping);
