/*
 * Making the Nth event of one kind fail. The allocator is replaced for the whole process, so that
 * allocations inside libraries count too; file calls are wrapped by the linker.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    FAULT_ALLOCATION, /* memsnap's own, or the C library's on its behalf */
    FAULT_EXHAUSTION, /* that allocation and every later one */
    FAULT_FILE,       /* an open, read, write or rename */
    FAULT_DEBUGGER,   /* a call into the debugger, or a write to its console */
    FAULT_DEATH,      /* that call and every later one */
    FAULT_INTERRUPT,
    FAULT_LIBRARY, /* an allocation inside libdw, libelf, zstd or the demangler */
    FAULT_KINDS,
} fault_kind;

enum {
    EVENT_LIMIT = 1 << 20,
};

/* Events count from 0. If `sites` is given, it gets a hash of each one's call stack. */
void inject_start(fault_kind kind, size_t failing, uint64_t *sites);
/* Returns how many events there were. */
size_t inject_stop(void);
/* Counts an event, and says whether it is to fail. */
bool inject_fails(fault_kind kind);
/* While the debugger's own code runs. Calls nest. */
void inject_pause(bool paused);
/* Prints the call stack of the event that failed, for addr2line. */
void inject_print_site(void);

/* Heap memory and descriptors in use, in units that only serve for comparing. */
size_t held_memory(void);
size_t held_files(void);
