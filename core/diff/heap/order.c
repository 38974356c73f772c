/* Which of the groups on the heap matter most: their order, and which get a record of their own. */
#include "core/diff/heap/heap.h"

enum {
    FEW_OF_A_TYPE = 4,
    MANY_OF_A_TYPE = 8,
    MANY_WITH_HEADINGS = 3, /* each takes several lines */
};

/* In the order of the report. Brief groups come first in each pair, and share a heading. */
enum {
    RANK_DATA_BRIEF,
    RANK_DATA,
    RANK_NAMED_BRIEF, /* also damage, and the rows of containers */
    RANK_NAMED,
    RANK_REPEAT_BRIEF,
    RANK_REPEAT,
    RANK_UNTYPED_BRIEF,
    RANK_UNTYPED,
    RANK_UNKNOWN_BRIEF, /* changes outside any known block, or a block that nothing points to */
    RANK_UNKNOWN,
    RANK_IN_ANOTHER_ROW,
    RANK_BULK,
};

static bool is_in_another_row(const ms_group *group)
{
    return group->heap.is_fresh || group->hints.is_in_container_row;
}

unsigned ms_heap_rank_of(const ms_group *group)
{
    const ms_heap_place *heap = &group->heap;
    bool is_brief = group->hints.is_brief, is_repeat = group->hints.is_repeat;
    if (group->parts)
        return RANK_BULK;
    if (is_in_another_row(group))
        return RANK_IN_ANOTHER_ROW;
    if (group->hints.is_described_data && !is_repeat &&
        (heap->kind == MS_HEAP_OBJECT || heap->kind == MS_HEAP_CONTAINER))
        return is_brief ? RANK_DATA_BRIEF : RANK_DATA;
    switch (heap->kind) {
    case MS_HEAP_BLOCK:
        if (heap->nodes.object)
            return is_repeat ? RANK_REPEAT : RANK_NAMED;
        return heap->via ? RANK_UNTYPED : RANK_UNKNOWN;
    case MS_HEAP_OBJECT:
        if (is_repeat)
            return is_brief ? RANK_REPEAT_BRIEF : RANK_REPEAT;
        return is_brief ? RANK_NAMED_BRIEF : RANK_NAMED;
    case MS_HEAP_UNTYPED:
        if (ms_range_size(heap->block))
            return is_brief ? RANK_UNTYPED_BRIEF : RANK_UNTYPED;
        return is_brief ? RANK_UNKNOWN_BRIEF : RANK_UNKNOWN;
    default:
        return RANK_NAMED_BRIEF;
    }
}

/* The graph numbers its nodes breadth first. */
uint64_t ms_heap_path_order(const ms_group *group)
{
    const ms_heap_nodes *nodes = &group->heap.nodes;
    return nodes->object ? nodes->object : nodes->via ? nodes->via : UINT64_MAX;
}

/* A thousand objects of one type must not push the only one of another off the screen. */
size_t ms_heap_mark_repeats(ms_diff *diff)
{
    size_t seen[MS_REMOVED + 1][UINT8_MAX + 1] = {0}, repeats = 0;
    MS_EACH (group, &diff->groups) {
        const ms_heap_nodes *nodes = &group->heap.nodes;
        bool has_heading = group->kind == MS_MODIFIED && !group->hints.is_brief;
        size_t many = has_heading ? MANY_WITH_HEADINGS : MANY_OF_A_TYPE;
        group->hints.is_repeat = nodes->object && seen[group->kind][nodes->type_hash]++ >= many;
        repeats += group->hints.is_repeat;
    }
    return repeats;
}

bool ms_heap_take_record(ms_heap_quota *quota, const ms_group *group)
{
    const ms_heap_nodes *nodes = &group->heap.nodes;
    if (is_in_another_row(group) || group->class >= MS_FIRST_HIDDEN_CLASS)
        return quota->minor++ < MS_HEAP_GROUP_LIMIT;
    if (!nodes->object)
        return quota->unnamed++ < MS_HEAP_GROUP_LIMIT;
    bool is_rare = quota->of_type[nodes->type_hash]++ < FEW_OF_A_TYPE;
    return quota->named++ < MS_HEAP_GROUP_LIMIT || is_rare ||
           (nodes->object < MS_HEAP_NEAR_NODES && !ms_diff_is_paired(group->space->diff));
}
