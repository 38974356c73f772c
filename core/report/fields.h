/* The parts of a change that several formats have in common. */
#pragma once

#include "core/base/sink.h"
#include "core/diff/changes.h"

const char *ms_kind_name(ms_change_kind kind);
/* Null unless it has a type. */
const char *ms_change_type_name(const ms_change *change);

/* What every format marks: see `is_guess` and `is_fresh` in ms_group. */
typedef struct ms_marks {
    bool is_guess, is_fresh, is_paired_by_place, is_type_guessed;
} ms_marks;

ms_marks ms_group_marks(const ms_group *group);
ms_marks ms_change_marks(const ms_change *change);
void ms_marks_add(ms_marks *all, ms_marks more);
/* Adds a line that explains each mark. */
void ms_format_legend(ms_text *out, const ms_diff *diff, ms_marks used);

/* The bytes of `range` in hex, streamed: a run can be gigabytes long. */
ms_error *ms_write_hex(ms_sink *out, const ms_memory *memory, ms_range range, ms_work *work);

/*
 * Adds the exact value of a scalar, a char array or a container, unescaped. Returns false for any
 * other change, which has only bytes to show.
 */
bool ms_change_value(ms_text *out, const ms_change *change, bool old_side);

/* The value of a variable that was added; nothing for any other group. Escaped. */
void ms_format_added_value(ms_text *out, const ms_group *group);

/* Where a group lies: "server`.data", "heap", "thread 2 stack", "cuda:0". Unescaped. */
void ms_format_area(ms_text *out, const ms_group *group);
