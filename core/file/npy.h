/*
 * NumPy's .npy files, versions 1 to 3. One becomes a snapshot with a single object, `array`, which
 * is little-endian and in C order whatever the file is, so that its indexes are NumPy's.
 */
#pragma once

#include "core/file/input.h"
#include "core/snapshot/snapshot.h"

#define MS_NPY_MAGIC "\x93NUMPY"

enum {
    MS_NPY_MAGIC_SIZE = sizeof MS_NPY_MAGIC - 1,
    MS_PROCESS_OF_EVERY_NPY = 2, /* arrays are compared place by place */
};

/*
 * Fills a new little-endian snapshot from that part of the input. The bytes stay in the file,
 * unless they must be put in another order: then `input` is switched to an unlinked temporary copy.
 */
ms_error *ms_npy_read(ms_input *input, ms_range within, ms_work *work, ms_snapshot *snapshot);

static inline bool ms_snapshot_is_npy(const ms_snapshot *snapshot)
{
    return snapshot->process_id == MS_PROCESS_OF_EVERY_NPY && snapshot->objects.count == 1 &&
           snapshot->objects.items[0].type;
}

/* For such a snapshot: whether its file had the elements in another order. */
bool ms_npy_was_in_fortran_order(const ms_snapshot *snapshot);
