/* Which module of a process is an interpreter. */
#pragma once

#include "core/snapshot/snapshot.h"

/* The executable or the libpython that has CPython, of any version; or null. */
const ms_loaded_module *ms_cpython_module(const ms_snapshot *snapshot);
