/*
 * AddressSanitizer's own memory, which changes in every instrumented call: its shadow, and the fake
 * stacks where it keeps locals. Both are found from its runtime's variables in the snapshot.
 */
#pragma once

#include "core/diff/diff.h"

/*
 * For a group in anonymous memory. Narrows it to the shadow, a fake stack's header or a fake frame
 * that has returned, with a hidden class; or else to what lies between such things.
 */
void ms_clip_to_sanitizer(ms_diff *diff, uint64_t address, ms_group *group);
