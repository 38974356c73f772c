/*
 * Pointing the program's own pointers to a hooked function at the agent: its modules' GOT entries,
 * and the variables in which cudart and the like keep what they have looked up. The breakpoint
 * stays, so a call through any other pointer is still seen.
 */
#pragma once

#include "core/capture/capture.h"

typedef struct ms_shortcut {
    uint64_t function, stand_in;
    uint64_t place; /* of the pointer */
} ms_shortcut;
typedef MS_ARRAY(ms_shortcut) ms_shortcuts;

/* Makes each of `wanted` wherever it applies, outside `agent`, and adds those to `made`. */
ms_error *ms_shortcuts_make(const ms_capture *capture, ms_range agent, const ms_shortcuts *wanted,
                            ms_shortcuts *made);
/* Puts the pointers back, and empties the list. One that stays still leads to its function. */
void ms_shortcuts_undo(ms_shortcuts *made, ms_target *target);
