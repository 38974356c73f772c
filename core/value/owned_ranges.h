/* A container is a value: the memory of an object includes what its containers hold. */
#pragma once

#include "core/base/work.h"
#include "core/snapshot/snapshot.h"

/* Adds it, through containers within containers but not through pointers. `work` may be null. */
ms_error *ms_add_owned_ranges(const ms_snapshot *layout, ms_space *memory, const ms_object *object,
                              ms_work *work, ms_ranges *out, bool *is_whole);
/* The same for those of `objects` that are on the host, as far as the limits allow. */
ms_error *ms_add_all_owned_ranges(const ms_snapshot *layout, ms_space *memory,
                                  const ms_objects *objects, ms_work *work, ms_ranges *out);
