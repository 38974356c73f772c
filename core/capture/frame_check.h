/*
 * Checks a debugger's unwinding, from the innermost frame outwards. A frame's registers follow from
 * where its callee's frame ended, so one mistake spoils every frame after it. The frame in which
 * the mistake was made still has the right registers, and its own call frame information (CFI) says
 * where it really ends.
 */
#pragma once

#include "core/elf/dwarf/locals.h"
#include "core/snapshot/snapshot.h"

typedef enum {
    MS_FRAME_SOUND,
    MS_FRAME_LAST_SOUND, /* its own locals can be placed, and none of its callers' */
    MS_FRAME_UNSOUND,    /* neither */
} ms_frame_soundness;

/* A real frame whose callees are all sound. */
typedef struct ms_frame_to_check {
    const ms_snapshot *layout;
    const ms_loaded_module *loaded; /* null if its code is in no module */
    const ms_raw_frame *raw;
    const ms_raw_frame *caller; /* null for the outermost */
} ms_frame_to_check;

/* Corrects `state->cfa` where the debugger has it wrong. */
ms_error *ms_check_frame(const ms_frame_to_check *frame, ms_frame_state *state,
                         ms_frame_soundness *out);
