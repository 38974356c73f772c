/*
 * Comparing arrays that have no address in common: a .npy file with another or with an array of a
 * snapshot, and a host array with a device buffer. Each side is replaced with a view, in which the
 * two arrays of a pair lie at one address and have one type. The views then compare as usual.
 */
#pragma once

#include "core/select/arrays.h"

/* Whether one is a .npy file, or one holds only host memory and the other only device memory. */
bool ms_snapshots_need_array_pairs(const ms_snapshot *old, const ms_snapshot *new);

/*
 * `what` chooses the arrays of a side that is no .npy file. `views` gets two snapshots to release,
 * even after an error. `only` gets the paired arrays, and a note on each pair.
 */
ms_error *ms_pair_arrays(const ms_what *what, const ms_named_snapshot sides[2],
                         ms_snapshot *views[2], ms_selection *only);
