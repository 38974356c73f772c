/*
 * What the debugger said of a function's callers, kept for the next stop. Unwinding is most of the
 * cost of a step, and its answers follow from the first caller's registers and the stack above
 * them. While those are the same, so are the answers. Locals are placed anew each time.
 */
#pragma once

#include "core/snapshot/snapshot.h"
#include "core/target/target.h"

enum {
    MS_REGISTERS_KEPT = 16,
};

/* The registers of one frame that have been read so far. Start from `{0}`. */
typedef struct ms_frame_registers {
    struct {
        char name[16];
        uint64_t value;
        bool is_available;
    } known[MS_REGISTERS_KEPT];
    size_t count;
} ms_frame_registers;

/* Reads a register through `kept`: many locals share one, and debuggers are slow to find it. */
bool ms_frame_register(ms_target *target, uint32_t thread, size_t frame, ms_frame_registers *kept,
                       const char *name, uint64_t *out);

/* Start from `{0}`. */
typedef struct ms_callers {
    ms_text key; /* the registers and stack that the frames depend on; empty if none */
    ms_raw_frames frames;
    ms_frame_registers *registers; /* for each frame */
} ms_callers;
void ms_callers_free(ms_callers *callers);

/*
 * As the inspector's `frames`. Those from `first_kept` on are the ones in `callers`; it is SIZE_MAX
 * if none are. `memory` must be quick, and `layout` have its modules.
 */
ms_error *ms_callers_unwind(ms_callers *callers, ms_target *target, ms_space *memory,
                            const ms_snapshot *layout, const ms_thread *thread, size_t limit,
                            ms_raw_frames *out, size_t *first_kept);
