/* Blocks that were allocated or freed. One that was resized in place is both. */
#include "core/diff/heap/heap.h"

enum {
    PREFIX_LIMIT = 16, /* bytes */
};

typedef struct {
    ms_diff *diff;
    ms_change_kind kind;
    const ms_blocks *own, *other;
    ms_ranges wanted; /* where blocks are of interest */
    size_t next;      /* an index into `other`, which advances in step with `own` */
} sweep;

static void free_sweep(sweep *self)
{
    ms_array_free(&self->wanted);
}

static ms_error *begin(sweep *self, ms_diff *diff, ms_change_kind kind)
{
    ms_diff_heap *heap = diff->heap;
    const ms_diff_space *host = diff->spaces.items;
    *self = (sweep){diff, kind, kind == MS_ADDED ? &heap->new.blocks : &heap->old.blocks,
                    kind == MS_ADDED ? &heap->old.blocks : &heap->new.blocks};
    MS_TRY(ms_ranges_add_difference(&self->wanted, &host->compared, &host->ignored));
    MS_EACH (group, &diff->groups)
        if (group->kind == kind && group->class == MS_CLASS_HEAP &&
            !ms_group_is_whole_blocks(group))
            MS_TRY(ms_ranges_add(&self->wanted, group->range));
    return kind == MS_ADDED ? ms_ranges_subtract(&self->wanted, &host->gained) : NULL;
}

/* Whether the other side is known not to have had the block, rather than unable to tell. */
static bool is_absent(const sweep *self, const ms_block *block)
{
    const ms_blocks *other = self->other;
    uint64_t start = block->range.start, end;
    const ms_block *outer = MS_FIND(&other->outer, start);
    if (outer && ms_range_compare(outer, block) == 0)
        return false;
    /* A pool that lies in one block on both sides may just not have been found on the other. */
    const ms_block *around =
        ms_block_allocator(block)->needs_path ? MS_FIND(&self->own->outer, start) : NULL;
    const ms_block *twin = around ? ms_blocks_find(other, start) : NULL;
    if (twin && twin->state == MS_BLOCK_USED && ms_range_compare(twin, around) == 0)
        return false;
    if (ms_blocks_use(other, start, &end) != MS_BYTES_UNKNOWN)
        return true;
    if (MS_FIND(&other->unknown, start))
        return false;
    if (ms_blocks_are_complete(other, block->allocator))
        return true;
    /* A pool is always there, so the mappings prove nothing. */
    if (MS_FIND(&other->pools, start))
        return false;
    const ms_snapshot *snapshot = other->snapshot;
    const ms_mapping *mapping = MS_FIND(&snapshot->mappings, start);
    return mapping ? !(mapping->flags & MS_WRITABLE)
                   : snapshot->mappings.count && !snapshot->omits_anonymous;
}

/* MS_DETAIL_NONE if the block is on both sides; otherwise what happened to it. */
static ms_detail find_detail(sweep *self, const ms_block *block)
{
    const ms_block *others = self->other->all.items;
    if (block->state != MS_BLOCK_USED)
        return MS_DETAIL_NONE;
    while (self->next < self->other->all.count &&
           others[self->next].range.start < block->range.start)
        self->next++;
    const ms_block *twin = self->next < self->other->all.count ? &others[self->next] : NULL;
    if (twin && (twin->range.start != block->range.start || twin->allocator != block->allocator))
        twin = NULL;
    bool is_used =
        twin && (twin->state == MS_BLOCK_USED ||
                 (twin->looks_used && !ms_blocks_have_state(self->own, block->allocator)));
    if ((is_used && twin->range.end == block->range.end) ||
        !MS_FIND(&self->wanted, block->range.start) || (!twin && !is_absent(self, block)))
        return MS_DETAIL_NONE;
    return is_used                  ? MS_DETAIL_RESIZED
           : self->kind == MS_ADDED ? MS_DETAIL_ALLOCATED
                                    : MS_DETAIL_FREED;
}

/* Whether a described entry only starts an array of them, so that the block is the container's. */
static ms_error *is_first_slot(ms_graph *graph, const ms_node *entry, const ms_block *block,
                               bool *out)
{
    ms_node_id id = entry->end < block->range.end ? ms_graph_find(graph, entry->end).node : 0;
    ms_node next;
    if (id)
        MS_TRY(ms_graph_node(graph, id, &next));
    *out = id && next.source == entry->source;
    return NULL;
}

static ms_error *make_group(const sweep *self, const ms_block *block, ms_detail detail,
                            ms_group *out)
{
    ms_diff *diff = self->diff;
    bool old_side = self->kind == MS_REMOVED;
    *out =
        (ms_group){block->range, diff->spaces.items, self->kind, MS_CLASS_HEAP, .detail = detail};
    ms_address_map_find_area(old_side ? diff->old_map : diff->new_map, block->range.start,
                             &out->place);
    ms_blocks_refine_place(self->own, block->range.start, &out->place);
    ms_graph *graph;
    MS_TRY(ms_heap_graph(diff, old_side, &graph));
    ms_heap_owner owner = ms_graph_find(graph, block->range.start);
    if (!old_side)
        MS_TRY(ms_heap_prefer_newer(diff, &owner));
    out->heap = (ms_heap_place){MS_HEAP_BLOCK, .block = block->range,
                                .nodes = {.rival = owner.rival, .via = owner.via}};
    ms_node node;
    if (!owner.node && !owner.via)
        return NULL;
    MS_TRY(ms_graph_node(graph, owner.node ? owner.node : owner.via, &node));
    if (owner.node && node.is_described && !node.in_container)
        MS_TRY(is_first_slot(graph, &node, block, &node.in_container));
    out->hints.is_in_container_row = node.in_container;
    out->heap.nodes.type_hash = ms_heap_hash_type(node.type);
    /* A wrapper around malloc may keep a word or two of its own in front. */
    if (!owner.node && node.kind == MS_NODE_OBJECT &&
        node.start - block->range.start <= PREFIX_LIMIT &&
        2 * ms_range_size(node.range) >= ms_range_size(block->range) &&
        ms_graph_find(graph, node.start).node == owner.via)
        owner.node = owner.via;
    if (owner.node && node.in_container)
        out->heap.nodes.via = owner.node;
    else
        out->heap.nodes.object = owner.node;
    return ms_heap_name(diff, out);
}

/* Gives the block a group of its own, or adds it to the bulk that the groups end with. */
static ms_error *add_block(sweep *self, const ms_block *block, ms_detail detail, uint64_t number)
{
    ms_diff *diff = self->diff;
    ms_graph *graph;
    MS_TRY(ms_heap_graph(diff, self->kind == MS_REMOVED, &graph));
    ms_node_id node = ms_graph_find(graph, block->range.start).node;
    if (number < MS_HEAP_GROUP_LIMIT || (node && node < MS_HEAP_NEAR_NODES)) {
        ms_group group;
        MS_TRY(make_group(self, block, detail, &group));
        MS_TRY(ms_heap_keep_names(diff, &group));
        return MS_APPEND(&diff->groups, group);
    }
    const ms_segment *segment = MS_FIND(&self->own->segments, block->range.start);
    const ms_group *last = &diff->groups.items[diff->groups.count - 1];
    if (!last->parts || !ms_range_has(segment->range, last->range.start))
        MS_TRY(MS_APPEND(&diff->groups,
                         (ms_group){block->range, diff->spaces.items, self->kind, MS_CLASS_HEAP,
                                    .place.area = MS_AREA_HEAP, .heap.kind = MS_HEAP_BULK_BLOCKS}));
    ms_group *bulk = &diff->groups.items[diff->groups.count - 1];
    bulk->range.end = block->range.end;
    bulk->parts++;
    return NULL;
}

static ms_error *add_groups(ms_diff *diff, ms_change_kind kind, ms_block_tally *tally)
{
    MS_AUTO(free_sweep) sweep self = {0};
    MS_TRY(begin(&self, diff, kind));
    MS_EACH (block, &self.own->all) {
        ms_detail detail = find_detail(&self, block);
        if (detail == MS_DETAIL_NONE)
            continue;
        MS_TRY(ms_work_poll(diff->work));
        tally->size += ms_range_size(block->range);
        MS_TRY(add_block(&self, block, detail, tally->count++));
    }
    return NULL;
}

/* Names the blocks that only one of two processes has. The pairing has listed them. */
static ms_error *name_unpaired(ms_diff *diff)
{
    size_t named = 0;
    MS_EACH (group, &diff->groups) {
        if (group->kind == MS_MODIFIED || group->class != MS_CLASS_HEAP ||
            group->detail == MS_DETAIL_OTHER_TARGET || named++ >= MS_HEAP_GROUP_LIMIT)
            continue;
        ms_graph *graph;
        ms_node node;
        MS_TRY(ms_heap_load(diff));
        MS_TRY(ms_heap_graph(diff, group->kind == MS_REMOVED, &graph));
        ms_node_id id = ms_graph_find(graph, group->range.start).node;
        if (!id)
            continue;
        MS_TRY(ms_graph_node(graph, id, &node));
        if (node.start != group->range.start || !node.type || node.type->bit)
            continue;
        group->heap.nodes.object = id;
        MS_TRY(ms_heap_name(diff, group));
        /* A vector's bare name stands for its own bytes. */
        if (group->place.object.is_slice)
            group->place.object.form = group->heap.label.form = MS_NAME_OF_ELEMENTS;
        MS_TRY(ms_heap_keep_names(diff, group));
    }
    return NULL;
}

ms_error *ms_diff_find_blocks(ms_diff *diff)
{
    if (diff->options.raw)
        return NULL;
    if (diff->processes != MS_ONE_PROCESS)
        return name_unpaired(diff);
    bool is_needed = diff->heap->has_blocks;
    MS_EACH (group, &diff->groups)
        is_needed |= group->kind != MS_MODIFIED && group->class == MS_CLASS_HEAP;
    if (!is_needed)
        return NULL;
    MS_TRY(ms_heap_load(diff));
    MS_TRY(add_groups(diff, MS_ADDED, &diff->blocks.allocated));
    return add_groups(diff, MS_REMOVED, &diff->blocks.freed);
}

ms_error *ms_diff_each_block(ms_diff *diff, const ms_group *bulk, ms_group_taker *take,
                             void *context)
{
    MS_AUTO(free_sweep) sweep self = {0};
    MS_TRY(begin(&self, diff, bulk->kind));
    self.next = MS_SEEK(&self.other->all, bulk->range.start);
    for (size_t i = MS_SEEK(&self.own->all, bulk->range.start);
         i < self.own->all.count && self.own->all.items[i].range.start < bulk->range.end; i++) {
        const ms_block *block = &self.own->all.items[i];
        ms_detail detail = find_detail(&self, block);
        ms_group group;
        if (detail == MS_DETAIL_NONE)
            continue;
        MS_TRY(ms_work_poll(diff->work));
        MS_TRY(make_group(&self, block, detail, &group));
        MS_TRY(take(context, &group));
    }
    return NULL;
}

ms_error *ms_heap_each_lone_block(ms_diff *diff, ms_change_kind kind, ms_block_taker *take,
                                  void *context)
{
    if (!(kind == MS_ADDED ? diff->blocks.allocated : diff->blocks.freed).count)
        return NULL;
    MS_AUTO(free_sweep) sweep self = {0};
    MS_TRY(begin(&self, diff, kind));
    MS_EACH (block, &self.own->all)
        if (find_detail(&self, block) != MS_DETAIL_NONE)
            MS_TRY(take(context, kind, block));
    return NULL;
}
