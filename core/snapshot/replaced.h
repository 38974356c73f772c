/*
 * Where two snapshots of one process have different things at the same address: another module or
 * build, another file, or anonymous memory in place of a file. The bytes there are unrelated, so a
 * diff does not compare them and `restore` does not write them.
 */
#pragma once

#include "core/snapshot/snapshot.h"

/* Adds those ranges. Memory that only one of the two has mapped is not among them. */
ms_error *ms_find_replaced(const ms_snapshot *old, const ms_snapshot *new, ms_ranges *out);
