#include "core/heap/block_set.h"

enum {
    GRAIN = 8,
    CELL_SIZE = 64 * GRAIN,
    STRETCH_LIMIT = 64 << 10, /* a longer gap ends a zone, and a larger block is one by itself */
};

/* A bit for each grain. */
typedef struct {
    uint64_t starts;  /* of any block */
    uint64_t covered; /* by a member */
    size_t before;    /* the index of the first block that starts in this cell or later */
} cell;

/* Neighbouring blocks, from one member to another. */
typedef struct ms_block_zone {
    ms_range range;
    size_t first, last;
    cell *cells; /* null if the table is to be searched instead */
} zone;

static void add_to_filter(ms_block_set *set, ms_range range)
{
    uint64_t first = range.start >> MS_FILTER_SHIFT;
    for (uint64_t n = ms_min(((range.end - 1) >> MS_FILTER_SHIFT) - first + 1, MS_FILTER_BITS);
         n--;) {
        uint64_t bit = (first + n) % MS_FILTER_BITS;
        set->filter[bit / 64] |= UINT64_C(1) << bit % 64;
    }
}

static void cover(cell *cells, uint64_t from, uint64_t to)
{
    for (uint64_t end; from < to; from = end) {
        end = ms_next_boundary(from, 64, to);
        cells[from / 64].covered |= UINT64_MAX >> (64 - (end - from)) << from % 64;
    }
}

/* Leaves a zone without cells unless each of its blocks starts a grain of its own. */
static ms_error *make_cells(zone *z, const ms_block *blocks, const uint8_t *marks)
{
    size_t count = ms_range_size(z->range) / CELL_SIZE + 1;
    MS_AUTO_FREE cell *cells = calloc(count, sizeof *cells);
    if (!cells)
        return &ms_no_memory;
    for (size_t i = z->first; i <= z->last; i++) {
        ms_range range = ms_range_shift(blocks[i].range, -z->range.start);
        uint64_t grain = range.start / GRAIN;
        if (range.start % GRAIN || range.start > range.end || range.end > ms_range_size(z->range) ||
            cells[grain / 64].starts >> grain % 64)
            return NULL;
        cells[grain / 64].starts |= UINT64_C(1) << grain % 64;
        if (!marks[i])
            cover(cells, grain, (range.end + GRAIN - 1) / GRAIN);
    }
    for (size_t i = 0, before = z->first; i < count; i++) {
        cells[i].before = before;
        before += (size_t)__builtin_popcountll(cells[i].starts);
    }
    z->cells = MS_TAKE(cells);
    return NULL;
}

ms_error *ms_block_set_fill(ms_block_set *set, const ms_blocks *blocks, const uint8_t *marks)
{
    set->blocks = blocks;
    if (!(set->filter = calloc(MS_FILTER_BITS / 64, sizeof *set->filter)))
        return &ms_no_memory;
    zone *open = NULL;
    for (size_t i = 0; i < blocks->all.count; i++) {
        ms_range range = blocks->all.items[i].range;
        if (marks[i] || range.start >= range.end)
            continue;
        set->span = (ms_range){set->count++ ? set->span.start : range.start, range.end};
        add_to_filter(set, range);
        if (!open || range.end - open->range.end > STRETCH_LIMIT) {
            MS_TRY(MS_APPEND(&set->zones, (zone){range, i}));
            open = &set->zones.items[set->zones.count - 1];
        }
        open->range.end = range.end;
        open->last = i;
        open = ms_range_size(range) > STRETCH_LIMIT ? NULL : open;
    }
    MS_EACH (z, &set->zones)
        if (z->first < z->last)
            MS_TRY(make_cells(z, blocks->all.items, marks));
    return NULL;
}

void ms_block_set_free(ms_block_set *set)
{
    MS_EACH (z, &set->zones)
        free(z->cells);
    ms_array_free(&set->zones);
    free(set->filter);
    *set = (ms_block_set){0};
}

size_t ms_block_set_find(ms_block_set *set, uint64_t address)
{
    const zone *z = set->last_zone;
    if (!z || !ms_range_has(z->range, address))
        z = MS_FIND(&set->zones, address);
    if (!z)
        return MS_NO_BLOCK;
    set->last_zone = z;
    if (z->first == z->last)
        return z->first;
    if (!z->cells) {
        const ms_block *block = ms_blocks_find(set->blocks, address);
        return block ? (size_t)(block - set->blocks->all.items) : MS_NO_BLOCK;
    }
    uint64_t grain = (address - z->range.start) / GRAIN;
    const cell *c = &z->cells[grain / 64];
    if (!(c->covered >> grain % 64 & 1))
        return MS_NO_BLOCK;
    return c->before + (size_t)__builtin_popcountll(c->starts << (63 - grain % 64)) - 1;
}
