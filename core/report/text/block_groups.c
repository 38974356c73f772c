#include "core/report/text/block_groups.h"

#include <inttypes.h>

enum {
    MANY_BLOCKS = 9,
    MANY_ALIKE = 4,
};

static uint64_t magnitude(const ms_growth_row *row, int64_t value)
{
    return row->net.blocks < 0 ? -(uint64_t)value : (uint64_t)value;
}

static int compare_rows(const void *left, const void *right)
{
    const ms_growth_row *a = *(const ms_growth_row *const *)left;
    const ms_growth_row *b = *(const ms_growth_row *const *)right;
    int order = MS_ORDER(magnitude(b, b->net.bytes), magnitude(a, a->net.bytes));
    order = order ? order : MS_ORDER(b->net.blocks, a->net.blocks);
    return order ? order : MS_ORDER(a->added.end | a->removed.end, b->added.end | b->removed.end);
}

ms_error *ms_block_groups_find(ms_block_groups *groups, ms_diff *diff)
{
    const ms_block_totals *totals = &diff->blocks;
    if (totals->allocated.count + totals->freed.count < MANY_BLOCKS ||
        diff->processes != MS_ONE_PROCESS)
        return NULL;
    MS_TRY(ms_growth_group_blocks(&groups->allocated, diff, MS_ADDED));
    MS_TRY(ms_growth_group_blocks(&groups->freed, diff, MS_REMOVED));
    bool has_many = false;
    const ms_growth *sides[] = {&groups->allocated, &groups->freed};
    for (size_t i = 0; i < MS_COUNT(sides); i++) {
        MS_EACH (row, &sides[i]->rows) {
            MS_TRY(MS_APPEND(&groups->rows, row));
            has_many |= magnitude(row, row->net.blocks) >= MANY_ALIKE;
        }
    }
    groups->rows.count = has_many ? groups->rows.count : 0;
    MS_SORT(&groups->rows, compare_rows);
    return NULL;
}

void ms_block_groups_free(ms_block_groups *groups)
{
    ms_growth_free(&groups->allocated);
    ms_growth_free(&groups->freed);
    ms_array_free(&groups->rows);
}

void ms_format_block_group(ms_text *out, const ms_growth_row *row)
{
    ms_text_format(out, "%c %9s  %7s blocks  ", row->net.blocks < 0 ? '-' : '+',
                   ms_size(magnitude(row, row->net.bytes)).text,
                   ms_count(magnitude(row, row->net.blocks)).text);
    if (row->owner) {
        ms_text_add(out, "via ");
        ms_text_add_name(out, row->owner);
    } else {
        ms_text_format(out, "e.g. 0x%" PRIx64, row->added.start | row->removed.start);
    }
    ms_text_add(out, "  ");
    ms_text_add_name(out, row->type);
}

ms_group ms_block_group_example(ms_diff *diff, const ms_growth_row *row)
{
    bool is_freed = row->net.blocks < 0;
    return (ms_group){is_freed ? row->removed : row->added, diff->spaces.items,
                      is_freed ? MS_REMOVED : MS_ADDED,     MS_CLASS_HEAP,
                      .heap.kind = MS_HEAP_BULK_BLOCKS,     .parts = 1};
}
