/*
 * The temporary file for pages that exceed the memory budget. It is unlinked, so it vanishes with
 * the debugger. It is written with pwrite, because with mmap a full disk would raise SIGBUS.
 */
#pragma once

#include "core/base/error.h"

typedef struct ms_spill {
    int fd; /* -1 until it is needed */
    uint64_t size;
} ms_spill;

/* Half of the machine's memory, or of the control group's if that is less. */
uint64_t ms_default_memory_limit(void);

const char *ms_spill_folder(void);
/* How many more bytes could be written, when `used` already are. */
uint64_t ms_spill_room(uint64_t used);

ms_error *ms_spill_extend(ms_spill *spill, uint64_t size, uint64_t *offset);
ms_error *ms_spill_write(const ms_spill *spill, uint64_t offset, const void *bytes, size_t size);
ms_error *ms_spill_read(const ms_spill *spill, uint64_t offset, void *bytes, size_t size);
/* Gives the disk space back, where the file system can. */
void ms_spill_discard(const ms_spill *spill, uint64_t offset, uint64_t size);
