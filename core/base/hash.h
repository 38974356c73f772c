/* uthash, in the mode where running out of memory is an error and not an exit. */
#pragma once

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#include "core/base/error.h"

/* After HASH_ADD: whether the entry went in. */
static inline ms_error *ms_hash_check(const UT_hash_handle *added)
{
    return added->tbl ? NULL : &ms_no_memory;
}
