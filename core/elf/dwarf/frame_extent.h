/* Where a function's own call frame information puts its frame, given that frame's registers. */
#pragma once

#include "core/elf/dwarf/locals.h"

typedef struct ms_frame_extent {
    uint64_t cfa; /* 0 if the function has no such information, or it needs an unknown register */
    bool follows_sp; /* `cfa` is a constant distance from the stack pointer */
    /* The lowest address of a variable at a constant distance from the frame base; 0 if none. */
    uint64_t lowest_local;
} ms_frame_extent;

/* `frame->cfa` is used only where `out->cfa` is 0. All zero where there is no debug info. */
ms_error *ms_module_frame_extent(ms_module *module, const ms_frame_state *frame,
                                 ms_frame_extent *out);
