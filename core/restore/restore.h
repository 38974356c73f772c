/*
 * Writing a snapshot's bytes back. A plan compares the snapshot with a fresh one of the same memory
 * and makes every check; applying it then writes only where the two differ.
 */
#pragma once

#include "core/delta/delta.h"
#include "core/select/selection.h"

/* Where two objects of a runtime count the references to them: see objects.h. */
typedef struct ms_count_change {
    uint64_t gains, loses;
} ms_count_change;

/* For one part of one address space. Start from `{0}`. It borrows both snapshots. */
typedef struct ms_restore {
    ms_delta delta;
    const ms_snapshot *present; /* null on a device */
    const ms_bit_ranges
        *unselected_bits;    /* bitfields that keep their present values; may be null */
    uint64_t left_shared;    /* bytes of shared memory that nobody named */
    bool leaves_stack;       /* it leaves frames alone that are not those of the snapshot */
    bool may_hit_free_block; /* it writes to the heap, and malloc's state stays as it is */
    uint64_t written;        /* differing bytes, so far */
    ms_ranges vetted;        /* what objects.h has found safe to write */
    MS_ARRAY(ms_count_change) counts;
    uint64_t leaked;        /* objects that lost their last reference, and stay allocated */
    bool may_upset_runtime; /* it writes whole regions of a process that has a runtime */
} ms_restore;

/* `only` is null for all that `saved` holds. `force` allows a local whose frame is another. */
ms_error *ms_restore_plan_host(ms_restore *plan, const ms_snapshot *saved,
                               const ms_snapshot *present, const ms_selection *only, bool force,
                               ms_work *work);
/* Refuses to write where malloc has taken the memory back. `whole` is the process as it is now. */
ms_error *ms_restore_check_heap(ms_restore *plan, const ms_snapshot *whole, ms_work *work);
ms_error *ms_restore_plan_device(ms_restore *plan, const ms_snapshot *saved,
                                 const ms_snapshot *present, const ms_object *part, ms_work *work);
ms_error *ms_restore_apply(ms_restore *plan, ms_space *to, ms_work *work);
void ms_restore_free(ms_restore *plan);
