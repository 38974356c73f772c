/* Stacks of different depths, on a target with no memory map. */
#pragma once

#include "core/diff/diff.h"

/* Takes out of `lone`, which only the side given by `kind` holds, the frames that it alone has. */
ms_error *ms_diff_explain_bare_stacks(ms_diff *diff, ms_diff_space *space, ms_change_kind kind,
                                      ms_ranges *lone);
