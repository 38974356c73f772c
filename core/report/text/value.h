/* Old and new values for people: short, escaped, and with pointers as names. */
#pragma once

#include "core/report/fields.h"

/* What one change reads as. Start from `{0}`. */
typedef struct ms_change_text {
    ms_range range; /* the bytes that it shows: wider or narrower than the change, if that helps */
    ms_text part;   /* which part of the change that is, as in "[70..72]"; usually empty */
    ms_text old, new, note;
    bool is_remark; /* the note says it all */
    ms_marks marks; /* if it is fresh, `old` is empty */
} ms_change_text;

ms_error *ms_format_change(ms_diff *diff, const ms_change *change, ms_change_text *out);
void ms_change_text_free(ms_change_text *text);

/* The whole value of a typed object in the new snapshot, in about `width` characters. */
ms_error *ms_format_new_value(ms_diff *diff, const ms_group *group, size_t width, ms_text *out);

/* Spaced hex of the first bytes of `range`, with "..." if there are more than `limit`. */
void ms_format_bytes(ms_text *out, const ms_memory *memory, ms_range range, size_t limit);
