#pragma once

#include "core/diff/diff.h"

/* one_sided.c: adds groups of `kind` for what is `replaced`, and takes that out of `held`. */
ms_error *ms_diff_explain_replaced(ms_diff *diff, ms_change_kind kind, const ms_ranges *replaced,
                                   ms_ranges *held);
