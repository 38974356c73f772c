/* Rewrites a .npy file's data as little-endian elements in C order, with a fixed amount of memory.
 */
#pragma once

#include "core/file/input.h"
#include "core/file/npy_header.h"

/* Whether its elements lie in another order than C's. */
bool ms_npy_needs_transposing(const ms_npy_header *header);
/* `data` is not empty. Afterwards `input` is an unlinked temporary file with only the data. */
ms_error *ms_npy_reorder(ms_input *input, ms_range data, const ms_npy_header *header,
                         ms_work *work);
