/* Two builds in one rollup, so that each name has its size and its growth. */
#pragma once

#include "core/footprint/footprint.h"
#include "core/footprint/rollup.h"

/* The columns: each ms_measure of the new build, then each of the old. */
static inline const uint64_t *ms_old_sums(const uint64_t *sums)
{
    return sums + MS_MEASURE_COUNT;
}

/*
 * Adds both builds to `out`. Paths lose their common directory, chosen so that the files of the two
 * builds match. If `old` is null, all growth is 0.
 */
ms_error *ms_growth_roll_up(const ms_footprint *old, const ms_footprint *new, ms_rollup *out);

typedef enum {
    MS_BY_NAME,
    MS_BY_SIZE,
    MS_BY_DELTA,
    MS_BY_TEXT,
    MS_BY_DATA,
    MS_BY_BSS,
    MS_BY_FLASH,
    MS_BY_RAM,
} ms_growth_order;

/* In that order, ending with null. */
extern const char *const ms_growth_order_names[];

void ms_growth_sort(ms_rollup_rows *rows, ms_growth_order order);
void ms_growth_keep_changed(ms_rollup_rows *rows);
