/* The blocks of a text report, and which of their rows fit in its budget of lines. */
#pragma once

#include "core/diff/order.h"
#include "core/report/text/rows.h"

/* Consecutive rows of one object. Each object gets a row before any gets a second. */
typedef struct ms_passage {
    const char *name; /* of the object, escaped; null if it has none, or an earlier passage has */
    const ms_type *type; /* of an object on the heap, where there may be many alike; else null */
    size_t wait;         /* turns that it sits out: one for each earlier passage of that type */
    size_t count, shown;
    bool is_cut; /* it has more rows than were collected */
} ms_passage;

/* A heading and its rows. It has nothing to do with a block of the heap. */
typedef struct ms_text_block {
    ms_tier tier;   /* of the first group under the heading */
    ms_class class; /* likewise */
    const char *heading;
    MS_ARRAY(ms_row) rows;
    MS_ARRAY(ms_passage) passages;
    size_t item_count; /* groups, or frames that have a row each */
    uint64_t bytes;    /* changed in all of its groups, and not yet accounted for */
    bool counts_items; /* each has one row, so those left out are counted, and not their bytes */
    bool has_groups;   /* its rows stand for many heap blocks each */
    bool is_fold;      /* its heading says it all */
    bool is_cut;       /* it has more passages than were collected */
    bool is_shown, is_started;
} ms_text_block;
typedef MS_ARRAY(ms_text_block) ms_text_blocks;

/* Adds a line that names the program's objects that got no row, or nothing. */
void ms_format_unshown(ms_text *out, const ms_text_blocks *blocks);

/* Sets `is_shown` of each block, and `shown` of each passage. */
void ms_share_lines(ms_text_blocks *blocks, size_t budget);
