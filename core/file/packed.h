/*
 * Files that hold memory in a wrapping: compressed cores and snapshot files, and minidumps.
 * Compared as raw dumps, their bytes would mean nothing.
 */
#pragma once

#include "core/file/input.h"

/*
 * Makes a zstd-compressed core or snapshot file read as its contents, which go to an unlinked
 * temporary file. Any other wrapping is an error that says how to undo it. A plain file stays.
 */
ms_error *ms_input_unpack(ms_input *input, ms_work *work);
