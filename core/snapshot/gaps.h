/*
 * The record of what was left out. Whatever narrows a selection or a capture adds a gap, with its
 * cause. A diff keeps those that bear on what it was asked, and its headline, warnings and verdict
 * all come from them: see core/diff/verdict.h.
 */
#pragma once

#include "core/base/arena.h"
#include "core/base/ranges.h"
#include "core/base/text.h"

/* These numbers are in files. */
typedef enum {
    MS_GAP_NOT_CAPTURED, /* a snapshot does not hold it, and no other cause says why */
    MS_GAP_UNREADABLE,
    MS_GAP_DEVICE_MAPPING, /* reading it may have effects */
    MS_GAP_REGISTERS,      /* a board's or a GPU's: no part of its memory unless they are named */
    MS_GAP_TOO_LARGE,
    MS_GAP_NEVER_READ,
    MS_GAP_NOT_IN_CORE,
    MS_GAP_CORE_TRUNCATED,
    MS_GAP_CORE_BLANK, /* it has zeros where its writer could not read */
    MS_GAP_NO_MEMORY_MAP,
    MS_GAP_NO_MODULE_FILE,
    MS_GAP_NO_THREAD_LOCALS,
    MS_GAP_OUTER_FRAMES,
    MS_GAP_CONTAINER_LIMIT,
    MS_GAP_BUFFER_LEFT_OUT, /* a device buffer, or a part of one, was not selected */
    MS_GAP_DEVICE_NOT_READ,
    MS_GAP_PAST_FILE_END, /* mapped, but with nothing behind it at either stop */
    MS_GAP_NOT_FOLLOWED,
    MS_GAP_NOTHING_THERE,
    MS_GAP_OTHER_OBJECT, /* a WHAT led elsewhere on the old side */
    MS_GAP_CAUSE_COUNT,
} ms_gap_cause;

typedef struct ms_gap {
    ms_gap_cause cause;
    /* The MS_PART_* that are incomplete for it. If there are none, it is about a WHAT. */
    unsigned parts;
    ms_ranges ranges;  /* empty if it is not known where */
    const char *space; /* of the ranges; null for the host */
    const char *text;  /* a sentence for the user; null if the cause and the ranges say it all */
    /* For MS_GAP_NOT_FOLLOWED: the WHAT, and how many of its pointers were found to lead away. */
    const char *holder;
    uint64_t pointers;
    bool may_have_more;
} ms_gap;

/* Start from `{0}`. It owns its gaps' ranges and strings. */
typedef struct ms_gaps {
    MS_ARRAY(ms_gap) all;
    ms_arena strings;
} ms_gaps;

void ms_gaps_free(ms_gaps *gaps);
/* Adds a copy, or joins it to one that differs only in its ranges. */
ms_error *ms_gaps_add(ms_gaps *gaps, const ms_gap *gap);
/* A gap on the host that needs no words of its own. Adds nothing if `ranges` is empty. */
ms_error *ms_gaps_add_ranges(ms_gaps *gaps, ms_gap_cause cause, const ms_ranges *ranges);
/* A gap whose place is not known. */
ms_error *ms_gaps_add_text(ms_gaps *gaps, ms_gap_cause cause, unsigned parts, const char *format,
                           ...) MS_PRINTF(4, 5);
/* Adds those that came from choosing the memory, and so hold whenever that choice is used again. */
ms_error *ms_gaps_add_those_of_selection(ms_gaps *gaps, const ms_gaps *from);
/* The first with that cause, or null. */
const ms_gap *ms_gaps_find(const ms_gaps *gaps, ms_gap_cause cause);

/* As in JSON: "no-memory-map". */
const char *ms_gap_cause_name(ms_gap_cause cause);
/* False for a gap that is only for information: it leaves out no bytes that were asked for. */
bool ms_gap_is_doubt(const ms_gap *gap);
/* What a gap without ranges leaves out, for a headline: "the heap". */
const char *ms_gap_subject(const ms_gap *gap);
/* Appends its sentence, unescaped: what was left out and why, and after a semicolon the way out. */
void ms_gap_format(ms_text *out, const ms_gap *gap);
