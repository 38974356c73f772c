/*
 * Names for locals that share one. A bare name means the innermost, as in the source. One that it
 * hides has its number, counted from the outermost block: `count#1`. Counted that way, the name
 * still leads to the same variable where nothing hides it.
 */
#pragma once

#include "core/snapshot/snapshot.h"

/* Null if the frame, which may be null, has none of that name. */
const ms_local *ms_local_named(const ms_frame *frame, const char *name);
/* The name by which ms_local_named finds it. Null if `arena` ran out of memory. */
const char *ms_local_name(const ms_frame *frame, const ms_local *local, ms_arena *arena);
