#include "core/footprint/growth.h"

#include "core/base/scope.h"
#include "core/footprint/paths.h"

_Static_assert(2 * MS_MEASURE_COUNT <= MS_ROLLUP_COLUMNS, "both builds must fit");

const char *const ms_growth_order_names[] = {"name", "size",  "delta", "text", "data",
                                             "bss",  "flash", "ram",   NULL};

/* The directory that all of a build's files are in. It borrows from one of their paths. */
static ms_string_view common_directory(const ms_footprint *build)
{
    ms_string_view common = {"", 0};
    bool is_first = true;
    for (const ms_size_unit *unit = build->units; unit; unit = unit->hh.next) {
        if (unit->is_label)
            continue;
        if (is_first)
            common = ms_string_of(unit->path);
        common.length = ms_min(common.length, ms_path_common(common.start, unit->path));
        is_first = false;
    }
    return common;
}

typedef struct side {
    const ms_footprint *build;
    ms_string_view directory;
    size_t cut; /* how much of it to take off */
} side;

/* How many of `a`'s files are in `b` too, with all of a's directory and `cut` of b's taken off. */
static size_t count_pairs(const side *a, const side *b, size_t cut, ms_text *scratch)
{
    size_t pairs = 0;
    for (const ms_size_unit *unit = a->build->units; unit; unit = unit->hh.next) {
        if (unit->is_label)
            continue;
        ms_text_truncate(scratch, 0);
        ms_text_add_bytes(scratch, b->directory.start, cut);
        ms_text_add(scratch, unit->path + a->directory.length);
        const ms_size_unit *found;
        HASH_FIND(hh, b->build->units, ms_text_string(scratch), scratch->length, found);
        pairs += found != NULL;
    }
    return pairs;
}

/* Tries removing less and less of `b`'s directory, and keeps the cut that pairs the most files. */
static void try_cuts(side *a, side *b, size_t *most, ms_text *scratch)
{
    for (size_t cut = b->directory.length + 1; cut-- > 0;) {
        if (cut && b->directory.start[cut - 1] != '/')
            continue;
        size_t pairs = count_pairs(a, b, cut, scratch);
        if (pairs > *most) {
            *most = pairs;
            a->cut = a->directory.length;
            b->cut = cut;
        }
    }
}

/*
 * One build may have a file outside the other's common directory, and the two may have been built
 * in different places. Either way, the right cut is the one under which their files pair up.
 */
static ms_error *line_up(side *old, side *new)
{
    MS_AUTO(ms_text_free) ms_text scratch = {0};
    size_t most = 0;
    try_cuts(old, new, &most, &scratch);
    try_cuts(new, old, &most, &scratch);
    return ms_text_check(&scratch);
}

static ms_error *enter_unit(ms_rollup *rollup, const side *from, const ms_size_unit *unit,
                            ms_rollup_node **out)
{
    *out = &rollup->root;
    MS_TRY(ms_rollup_enter_path(rollup, out, unit->path + (unit->is_label ? 0 : from->cut)));
    return *out == &rollup->root ? ms_rollup_enter(rollup, out, MS_MISC_LABEL) : NULL;
}

static ms_error *add_side(ms_rollup *rollup, const side *from, unsigned first_column)
{
    ms_rollup_node *node = NULL;
    for (const ms_size_unit *unit = from->build->units; unit; unit = unit->hh.next) {
        MS_TRY(enter_unit(rollup, from, unit, &node));
        for (unsigned i = 0; i < MS_MEASURE_COUNT; i++)
            ms_rollup_add(node, first_column + i, unit->bytes[i]);
    }
    const ms_size_unit *entered = NULL;
    MS_EACH (share, &from->build->shares) {
        if (share->unit != entered)
            MS_TRY(enter_unit(rollup, from, entered = share->unit, &node));
        ms_rollup_node *symbol = node;
        MS_TRY(ms_rollup_enter_symbol(rollup, &symbol, share->symbol));
        /* The unit has counted these bytes already. */
        for (unsigned i = 0; symbol != node && i < MS_MEASURE_COUNT; i++)
            symbol->sums[first_column + i] += share->bytes[i];
    }
    return NULL;
}

static side side_of(const ms_footprint *build)
{
    ms_string_view directory = common_directory(build);
    return (side){build, directory, directory.length};
}

ms_error *ms_growth_roll_up(const ms_footprint *old, const ms_footprint *new, ms_rollup *out)
{
    side after = side_of(new), before = old ? side_of(old) : after;
    if (old)
        MS_TRY(line_up(&before, &after));
    MS_TRY(add_side(out, &after, 0));
    return add_side(out, &before, MS_MEASURE_COUNT);
}

/* Sums the absolute change of each column, so bytes that moved between columns count too. */
static uint64_t movement(const uint64_t *sums)
{
    const uint64_t *old = ms_old_sums(sums);
    uint64_t moved = 0;
    for (unsigned i = MS_TEXT; i <= MS_BSS; i++)
        moved += ms_max(sums[i], old[i]) - ms_min(sums[i], old[i]);
    return moved;
}

static uint64_t rank_of(const uint64_t *sums, ms_growth_order order)
{
    switch (order) {
    case MS_BY_SIZE:
        return sums[MS_TEXT] + sums[MS_DATA] + sums[MS_BSS];
    case MS_BY_DELTA:
        return movement(sums);
    case MS_BY_TEXT:
    case MS_BY_DATA:
    case MS_BY_BSS:
        return sums[MS_TEXT + (order - MS_BY_TEXT)];
    case MS_BY_FLASH:
        return ms_flash_size(sums);
    case MS_BY_RAM:
        return ms_ram_size(sums);
    default:
        return 0;
    }
}

void ms_growth_sort(ms_rollup_rows *rows, ms_growth_order order)
{
    MS_EACH (row, rows)
        row->rank = rank_of(row->sums, order);
    ms_rollup_sort(rows);
}

void ms_growth_keep_changed(ms_rollup_rows *rows)
{
    size_t kept = 0;
    MS_EACH (row, rows)
        if (movement(row->sums))
            rows->items[kept++] = *row;
    rows->count = kept;
}
