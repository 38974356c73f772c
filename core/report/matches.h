/* The answer of `memsnap find`, as text and as JSON. */
#pragma once

#include "core/base/sink.h"
#include "core/where/matches.h"
#include "core/where/sought.h"

typedef struct ms_find_report {
    ms_search *search;
    const ms_sought *sought;
    const char *snapshot_name; /* null for live memory */
    uint64_t limit;            /* of matches listed */
    bool is_screenful;         /* text only: the likeliest few, whatever the limit */
    ms_sink *out;
} ms_find_report;

ms_error *ms_write_matches(const ms_find_report *report);
/* After Ctrl-C it is closed properly with `complete` false, and the error is still returned. */
ms_error *ms_write_matches_json(const ms_find_report *report);

/* Appends where it lies, unescaped: "block 0x5555555592a0+16, via db->untyped". */
void ms_format_match_place(ms_text *out, const ms_match *match, const ms_match_name *name);
/* Appends "3 named, 1 in dead stack", or nothing. */
void ms_format_match_counts(ms_text *out, const ms_match_summary *summary);
