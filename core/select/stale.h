/* A later snapshot holds the memory that a WHAT named when it was saved, whatever it names now. */
#pragma once

#include "core/select/selection.h"

/* Names an object such as `*p` by its address instead, if its words lead elsewhere in `scope`. */
ms_error *ms_rename_stale_objects(ms_snapshot *draft, const ms_snapshot *saved,
                                  const ms_scope *scope);
