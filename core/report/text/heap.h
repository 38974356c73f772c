/* Formats the heap's parts of a text report: headings, blocks, and what a row has besides a path.
 */
#pragma once

#include "core/diff/changes.h"

/* Unescaped. For a group that is named or in a block, and has no heading of its own. */
void ms_format_heap_heading(ms_text *out, const ms_group *group);

/* The rest are escaped. */

/* Adds to a row's name and note: "via db->pager", a second path, a derived class. */
ms_error *ms_format_heap_row(ms_diff *diff, const ms_change *change, ms_text *name, ms_text *note);
/* The row of a block that was allocated or freed. */
void ms_format_block(ms_text *out, const ms_group *group);

/* Each adds a line for the footer, or nothing. */
void ms_format_block_totals(ms_text *out, const ms_block_totals *totals, bool hint);
void ms_format_dangling(ms_text *out, const ms_diff *diff);
