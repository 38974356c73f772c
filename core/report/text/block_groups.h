/* The default view's rows for many blocks that were allocated or freed: one for each type and
 * owner. */
#pragma once

#include "core/diff/growth/growth.h"

/* Start from `{0}`. */
typedef struct ms_block_groups {
    ms_growth allocated, freed;
    MS_ARRAY(const ms_growth_row *) rows; /* the largest first; none if single rows say it better */
} ms_block_groups;

ms_error *ms_block_groups_find(ms_block_groups *groups, ms_diff *diff);
void ms_block_groups_free(ms_block_groups *groups);

/* Escaped. For a row of several blocks; one of a single block is best shown as that block. */
void ms_format_block_group(ms_text *out, const ms_growth_row *row);
/* For ms_group_each: a group that stands for the row's first block. */
ms_group ms_block_group_example(ms_diff *diff, const ms_growth_row *row);
