/*
 * The stages of a diff, from the bottom up. A file calls only those before it here, and diff.c.
 * compare.c, at the top, runs them.
 */
#pragma once

#include "core/diff/changes.h"
#include "core/diff/pair/pair.h"
#include "core/value/runtime.h"

/* diff.c */
/* `warning` has all but its text. Its advice comes from ms_diff_adviser. */
ms_error *ms_diff_add_warning(ms_diff *diff, ms_warning warning, const ms_text *text);
static inline ms_adviser ms_diff_adviser(ms_diff *diff)
{
    return (ms_adviser){&diff->arena, diff->new, diff->old};
}
/*
 * Lists a group that was added or removed, or counts it if its class is hidden. If the other side
 * may only have lost it, it is not captured instead.
 */
ms_error *ms_diff_add_one_sided(ms_diff *diff, ms_group group);
/* Whether all of a host range was compared, and is equal. */
bool ms_diff_is_unchanged(ms_diff *diff, ms_range range);
ms_class ms_class_of_area(ms_area area);
/* The outermost of the functions that share the frame's part of the stack. */
const ms_frame *ms_real_frame(const ms_thread *thread, const ms_frame *frame);
/* Whether the frame at a place on the stack is the same call in both snapshots. */
bool ms_is_same_frame(const ms_place *old, const ms_place *new);

/*
 * pair/pairs.c: given that a name that starts at `start` led to `old`: narrows the group to the
 * side of its old end that `address` is on, and sets `is_fresh` unless those are the bytes that it
 * is compared with.
 */
void ms_group_check_old(ms_group *group, uint64_t address, uint64_t start, ms_range old);

/* one_sided.c: the first three add groups of `kind`, and take their ranges out of the set. */
ms_error *ms_diff_explain_host(ms_diff *diff, ms_change_kind kind, ms_ranges *lone);
ms_error *ms_diff_explain_replaced(ms_diff *diff, ms_change_kind kind, const ms_ranges *replaced,
                                   ms_ranges *held);
ms_error *ms_diff_explain_buffers(ms_diff *diff, ms_diff_space *space, ms_change_kind kind,
                                  ms_ranges *held);
/* Adds a group for each variable that a JIT has defined since. */
ms_error *ms_diff_add_jit_variables(ms_diff *diff);

/* coverage.c: fills in the spaces' ranges, and adds groups for what appeared or vanished. */
ms_error *ms_diff_cover(ms_diff *diff);

/* unfollowed.c: adds a gap for each WHAT with pointers to memory that was not compared. */
ms_error *ms_diff_find_unfollowed(ms_diff *diff);
/* gaps.c: after the scan, records what was not compared, and warns of it. */
ms_error *ms_diff_find_gaps(ms_diff *diff);

/* selected.c: finds which of the user's WHATs still name memory in the space, and what each named
 * on the old side. Across processes, that needs the threads to have been paired. */
ms_error *ms_diff_gather_selected(ms_diff *diff, ms_diff_space *space);
/* For one of the space's `selected`. */
ms_range ms_diff_selected_in_old(const ms_diff_space *space, const ms_object *selected);
/* Narrows a group in such an object, and sets `is_fresh`. */
void ms_diff_check_selected(const ms_object *selected, uint64_t address, ms_group *group);

/* heap/sides.c */
ms_error *ms_diff_create_heap(ms_diff *diff);
void ms_diff_free_heap(ms_diff *diff);
/* heap/holdings.c: ignores the blocks that the ignored containers have allocated since. */
ms_error *ms_diff_ignore_holdings(ms_diff *diff, ms_diff_space *host);
/* heap/frees.c: before the changes of a space get their owners. Does nothing for a device's. */
ms_error *ms_diff_judge_frees(ms_diff *diff, ms_diff_space *host);
/* heap/growth.c: once the blocks that came and went have been found. */
void ms_diff_hide_heap_growth(ms_diff *diff);
/* heap/runtime.c: that of the new side, or null. */
ms_runtime *ms_diff_runtime(const ms_diff *diff);
/* Puts what a runtime's WHATs stand for on the new side in place of their own bytes. */
ms_error *ms_diff_find_runtime_ranges(ms_diff *diff, const ms_objects *objects, bool is_compared,
                                      ms_ranges *ranges);
/* Folds the unnamed slots of its C frames, and the variables of its main loop. */
void ms_diff_fold_interpreter_frame(ms_diff *diff, ms_group *group);
ms_error *ms_diff_note_runtime(ms_diff *diff);
/* heap/damage.c */
ms_error *ms_diff_warn_of_heap(ms_diff *diff);
/* former_names.c: sets `is_renamed` in a group that has its name. */
ms_error *ms_diff_check_renamed(ms_diff *diff, ms_group *group);
/* heap/place.c: narrows a host group to one object, one block or the allocator's own bytes. */
ms_error *ms_diff_place_heap(ms_diff *diff, uint64_t address, ms_group *group);
/* heap/blocks.c: adds groups for the blocks that were allocated and freed. */
ms_error *ms_diff_find_blocks(ms_diff *diff);
ms_error *ms_diff_each_block(ms_diff *diff, const ms_group *bulk, ms_group_taker *take,
                             void *context);
/* heap/order.c: groups on the heap are listed by rank, and then by the length of their paths. */
unsigned ms_heap_rank_of(const ms_group *group);
uint64_t ms_heap_path_order(const ms_group *group);
/* Sets `is_repeat` in the sorted groups. Returns how many are repeats. */
size_t ms_heap_mark_repeats(ms_diff *diff);

/*
 * strided.c: widens a group that is the run around `address`, in an array at `start`, over all the
 * neighbouring runs that it can have without a change in a gap. Leaves other groups alone.
 */
void ms_group_span_runs(ms_group *group, const ms_type *type, uint64_t start, uint64_t address);

/* arguments.c: renames a group on the host after the Fortran argument or COMMON variable there. */
ms_error *ms_diff_name_argument(ms_diff *diff, uint64_t address, ms_group *group);

/* attribute.c: gives every changed byte of the space to a group, or to a hidden total. */
ms_error *ms_diff_attribute(ms_diff *diff, ms_diff_space *space);
/* The group that a compared `address` belongs to, without its count. A name on the heap
 * holds only until the next call. */
ms_error *ms_diff_locate(ms_diff *diff, ms_diff_space *space, uint64_t address, ms_group *out);

/* filter.c: the class that hides this one value, or its own. */
ms_class ms_diff_filter(ms_diff *diff, const ms_change *change);
bool ms_diff_has_filters(const ms_diff *diff);

/* changes.c: visits a change as plain bytes, named by what they start in. It has no path yet. */
ms_error *ms_diff_visit_bytes(ms_diff *diff, ms_change change, const ms_visitor *visitor);

/* filter_totals.c: counts what ms_diff_filter hides, and drops the groups that have no more. */
ms_error *ms_diff_count_filtered(ms_diff *diff);

/* debug_notes.c: says why a module in which something changed has no debug info. */
ms_error *ms_diff_note_debug_problems(ms_diff *diff);

/* description_notes.c: says where a description does not fit the program, or what changed. */
ms_error *ms_diff_note_descriptions(ms_diff *diff);

/* overruns.c */
ms_error *ms_diff_warn_of_overruns(ms_diff *diff);
