/* Calling conventions: what a thread holds at the first instruction of a function. */
#pragma once

#include "core/arch/arch.h"
#include "core/target/control.h"

/* Fails for a processor whose calling convention is not known. */
ms_error *ms_abi_of(const ms_target *target, const ms_abi **out);

/* In frame 0 of the selected thread. */
ms_error *ms_register_read(ms_target *target, const char *name, uint64_t *out);

typedef struct ms_entry {
    uint64_t sp;
    uint64_t return_address;
    uint64_t return_sp; /* the stack pointer once it has returned */
} ms_entry;

/* These hold only at a function's first instruction. */
ms_error *ms_entry_read(ms_target *target, ms_entry *out);
ms_error *ms_first_argument(ms_target *target, uint64_t *out);

/* Makes the selected thread call `function` when it resumes, on the stack below `top`. */
ms_error *ms_enter_function(ms_target *target, uint64_t function, const uint64_t *arguments,
                            size_t count, uint64_t top, uint64_t return_address);
