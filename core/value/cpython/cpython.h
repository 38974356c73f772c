/* CPython 3.11 and NumPy 1.24, read without debug info. See core/value/runtime.h. */
#pragma once

#include "core/value/runtime.h"

/*
 * Null if the process has no interpreter, which sets `has_none`, or if that cannot be read from
 * `space` or has not started. One of another version has a note and no ops.
 */
ms_runtime *ms_cpython_open(const ms_snapshot *snapshot, ms_space *space, bool *has_none);
