/* NumPy's .npz files: a zip of .npy files, each named after its key. */
#pragma once

#include "core/file/zip.h"
#include "core/snapshot/snapshot.h"

static inline bool ms_is_npz(ms_input *input)
{
    return ms_zip_starts_with(input, ".npy");
}

/*
 * Finds the .npy file with that key, as ms_zip_open_member does. `key` may be null if there is only
 * one array.
 */
ms_error *ms_npz_find(ms_input *input, const char *key, ms_work *work, ms_range *out);

/*
 * Adds an object of the snapshot, all of which must be readable, as the array `key`. One without a
 * type is given as bytes. `losses` gets what ms_npy_format_dtype says.
 */
ms_error *ms_npz_add(ms_zip_writer *zip, const char *key, const ms_snapshot *snapshot,
                     const ms_object *array, ms_work *work, unsigned *losses);
