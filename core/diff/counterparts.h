/*
 * What a name of the new side stood for on the old one. Old bytes are a name's old value only if
 * the name led to them. Each answer is null or all zeros where the old side had no such thing.
 */
#pragma once

#include "core/diff/diff.h"
#include "core/snapshot/names.h"

const ms_thread *ms_diff_old_thread(const ms_diff *diff, const ms_thread *thread);
/* The same call: by its place on the stack in one process, and by its callers across two. */
const ms_frame *ms_diff_old_frame(const ms_diff *diff, const ms_thread *thread,
                                  const ms_frame *frame);
ms_variable ms_diff_old_local(const ms_diff *diff, const ms_thread *thread, const ms_frame *frame,
                              const ms_local *local);
/* `thread` is null unless it is a thread-local. The answer has no type. */
ms_variable ms_diff_old_global(const ms_diff *diff, const ms_thread *thread, ms_range range);
/* Whether the old side's build has a type of that name and layout. */
ms_error *ms_diff_has_old_type(const ms_diff *diff, const ms_type *type, bool *out);

/* Sets `is_fresh` for a local that came into scope, and for the thread-locals of a new thread. */
void ms_diff_check_variable(const ms_diff *diff, ms_group *group);
