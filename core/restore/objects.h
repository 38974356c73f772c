/*
 * Restoring in a language with a runtime (core/value/runtime.h), whose objects count the references
 * to them and own blocks that come and go. So only two things are written: the elements of an array
 * of numbers, and a reference whose former object still lives, with both counts put right.
 */
#pragma once

#include "core/restore/restore.h"

/*
 * Adds to `ranges` what is to be written for the WHATs of a runtime among `objects`, in place of
 * their own bytes, and to the plan the counts. Fails if anything else in them has changed.
 */
ms_error *ms_restore_plan_objects(ms_restore *plan, const ms_snapshot *saved,
                                  const ms_objects *objects, ms_work *work, ms_ranges *ranges);
/* For bytes that were named in another way. `whole` is the process as it is now. */
bool ms_restore_hits_object(const ms_snapshot *whole, ms_range block);
/* Counts rise before the references are written and fall after, so that a failure can only leak. */
ms_error *ms_restore_apply_counts(ms_restore *plan, ms_space *to, bool is_after);
