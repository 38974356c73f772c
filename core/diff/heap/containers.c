/*
 * Changes in memory that a container owns. Its elements are objects like any other. Its links,
 * buckets and new elements are covered by one row for the container: that of its own bytes if those
 * changed, and otherwise that of the first such change.
 */
#include "core/diff/elements.h"
#include "core/diff/heap/heap.h"
#include "core/diff/pair/pair.h"

/* Between two processes, links differ even where the entries do not. */
static ms_error *needs_row(ms_diff *diff, bool *out)
{
    bool is_alike = false;
    if (diff->processes != MS_ONE_PROCESS)
        MS_TRY(ms_containers_are_alike(diff, diff->heap->container.type,
                                       diff->heap->container.address, &is_alike));
    *out = !is_alike;
    return NULL;
}

static ms_error *add_container_row(ms_diff *diff, uint64_t address, ms_group *group)
{
    ms_diff_heap *heap = diff->heap;
    ms_container_row *first;
    HASH_FIND(hh, heap->containers_with_rows, &heap->container.address, sizeof first->container,
              first);
    if (!first) {
        bool has_row;
        MS_TRY(needs_row(diff, &has_row));
        if (!(first = ms_arena_alloc(&diff->arena, sizeof *first)))
            return &ms_no_memory;
        *first = (ms_container_row){heap->container.address, has_row ? address : 0};
        HASH_ADD(hh, heap->containers_with_rows, container, sizeof first->container, first);
        MS_TRY(ms_hash_check(&first->hh));
    }
    group->hints.is_in_container_row = !ms_range_has(group->range, first->address);
    if (!group->hints.is_in_container_row) {
        group->heap.kind = MS_HEAP_CONTAINER;
        group->heap.container = heap->container.type;
        group->heap.container_address = heap->container.address;
    }
    return NULL;
}

static bool open_old(ms_diff_heap *heap, ms_cursor *out)
{
    return ms_cursor_open(out, heap->container.value, &heap->old.memory.space,
                          heap->container.address);
}

/* Narrows the group to the side of `edge` that `address` is on. Returns true if that is below. */
static bool clip_at(ms_group *group, uint64_t address, uint64_t edge)
{
    bool below = address < edge;
    group->range =
        ms_range_clip(group->range, below ? (ms_range){0, edge} : (ms_range){edge, UINT64_MAX});
    return below;
}

static void place_elements(ms_diff_heap *heap, const ms_node *node, uint64_t address,
                           ms_group *group)
{
    const ms_value_type *container = heap->container.value;
    ms_cursor old;
    if (!open_old(heap, &old))
        return;
    uint64_t first = old.first, end = old.end;
    /* It is decided for the whole block, since the old ones there may end within an element. */
    const ms_block *before = ms_blocks_find(&heap->old.blocks, address);
    bool has_moved = ms_value_is_vector(container) && first != node->start &&
                     (group->heap.is_fresh || !ms_range_size(group->heap.block) ||
                      (before && before->range.end != group->heap.block.end));
    /* The row compares the bits of a byte that the vector's end has moved within. */
    if (ms_value_is_packed(container) && !has_moved)
        end = first + ms_min(old.size, node->type->count) / 8;
    if (has_moved) {
        group->heap.is_fresh = true;
        if (clip_at(group, address, node->start + ms_min(end - first, ms_range_size(node->range))))
            group->class = MS_CLASS_RELOCATED;
        return;
    }
    if (ms_range_has(node->range, end) && !clip_at(group, address, end))
        group->heap.is_fresh = true;
    if (container->storage == MS_STORAGE_SEGMENTED && ms_range_has(node->range, first - 1) &&
        clip_at(group, address, first))
        group->heap.is_fresh = true;
}

/* Narrows a group in a vector's spare capacity to the bytes that the vector's row covers, or to the
 * rest. Returns true for the former: they held elements before, or the buffer is new. */
static bool clip_to_used_part(ms_diff_heap *heap, uint64_t address, ms_group *group)
{
    ms_cursor old;
    return group->heap.is_fresh || (open_old(heap, &old) && !clip_at(group, address, old.first) &&
                                    clip_at(group, address, old.end));
}

/* A block that has just been freed is the first to be used again, perhaps for a new node. */
static bool is_new_node(ms_diff *diff, const ms_node *node)
{
    const ms_value_type *container = diff->heap->container.value;
    if (container->kind != MS_VALUE_SEQUENCE) {
        uint64_t key = container->key ? node->start + container->key_offset : node->range.start;
        return !ms_values_are_equal(diff, container->key ? container->key : container->element, key,
                                    key);
    }
    return ms_value_is_unlinked(container, &diff->heap->old.memory.space, node->start);
}

/* A string that has moved, as in a vector that grew, has no row that compares its characters. */
static bool was_there(ms_diff_heap *heap)
{
    ms_cursor old;
    uint64_t address = heap->container.address, end;
    ms_byte_use use = ms_blocks_use(&heap->old.blocks, address, &end);
    return use != MS_BYTES_FREE && use != MS_BYTES_BOOKKEEPING && open_old(heap, &old);
}

/* Where an element's last member ends. A node may keep its key or its link in the padding. */
static uint64_t end_of_data(const ms_node *node)
{
    const ms_type *type = node->type;
    const ms_member *last = type->kind == MS_TYPE_STRUCT && type->member_count
                                ? &type->members[type->member_count - 1]
                                : NULL;
    return last ? node->range.start + last->offset + ms_member_size(last) : node->range.end;
}

/* A description's links and keys are the program's own data, so they are listed, and not hidden. */
static ms_error *place_described(ms_diff *diff, const ms_node *node, bool is_inner,
                                 uint64_t address, ms_group *group)
{
    ms_diff_heap *heap = diff->heap;
    ms_delta *delta = &group->space->delta;
    bool is_text = heap->container.value->kind == MS_VALUE_TEXT;
    if (!is_inner && !is_text)
        return NULL;
    group->noise = ms_graph_source_noise(
        heap->new.graph, is_inner ? group->heap.nodes.via : group->heap.nodes.object, NULL);
    group->hints.is_described_data |= !is_text;
    group->heap.container = heap->container.type;
    group->heap.container_address = node->source;
    if (diff->processes != MS_ONE_PROCESS)
        return !is_text && node->old_source &&
                       node->old_source == ms_old_address(group->space, node->source)
                   ? add_container_row(diff, address, group)
                   : NULL;
    ms_range own = {node->source, node->source + heap->container.type->size};
    if (ms_delta_next(delta, own) < own.end ||
        (is_text && is_inner && ms_delta_next(delta, node->range) < node->range.end)) {
        group->hints.is_in_container_row = true;
        return NULL;
    }
    if (is_inner)
        MS_TRY(add_container_row(diff, address, group));
    /* That row is about the container, even where it stands for the links of a new node. */
    if (node->old_source == node->source && (!is_inner || group->heap.kind == MS_HEAP_CONTAINER))
        group->heap.is_fresh = false;
    return NULL;
}

/*
 * An entry that has moved is compared by its key in the container's row, which also lists those
 * that are new. So there must be such a row.
 */
static ms_error *place_slot(ms_diff *diff, const ms_node *node, bool is_inner, bool has_row,
                            uint64_t address, ms_group *group)
{
    bool is_new = !is_inner && !ms_range_size(node->old);
    bool is_steady = ms_diff_is_paired(diff) ? !is_new : node->old.start == node->start;
    if (!is_inner && (is_steady || !node->old_source))
        return NULL;
    if (!has_row) {
        MS_TRY(add_container_row(diff, address, group));
        if (group->heap.kind == MS_HEAP_CONTAINER) {
            group->heap.nodes.via = is_inner ? group->heap.nodes.via : group->heap.nodes.object;
            group->heap.nodes.object = 0;
            group->heap.is_fresh = false;
            return NULL;
        }
    }
    group->heap.is_fresh |= !is_inner;
    group->hints.is_in_container_row = true;
    if (!is_new)
        group->class = is_inner ? MS_CLASS_ALLOCATOR : MS_CLASS_RELOCATED;
    return NULL;
}

/* In a container that has a row across processes too. What it does not use is anything at all. */
static void place_paired(ms_diff *diff, const ms_node *node, bool is_inner, bool has_row,
                         uint64_t address, ms_group *group)
{
    ms_diff_heap *heap = diff->heap;
    bool is_text = heap->container.value->kind == MS_VALUE_TEXT;
    if (is_inner ||
        (is_text && node->old_source &&
         ms_values_are_equal(diff, heap->container.type, node->old_source, node->source))) {
        group->class = MS_CLASS_LEFTOVER;
    } else if (!is_text) {
        bool is_new = !clip_at(group, address, node->start + ms_range_size(node->old));
        group->hints.is_in_container_row = has_row && is_new && node->old_source;
    } else {
        group->hints.is_in_container_row = has_row && node->old_source;
    }
}

ms_error *ms_heap_place_part(ms_diff *diff, const ms_node *node, uint64_t address, ms_group *group)
{
    ms_diff_heap *heap = diff->heap;
    if (heap->container.address != node->source || !heap->container.type || node->is_described) {
        heap->container.address = node->source;
        heap->container.type = ms_graph_container(heap->new.graph, group->heap.nodes.object);
    }
    if (!heap->container.type) {
        group->heap.kind = MS_HEAP_UNTYPED;
        group->heap.nodes.object = 0;
        return NULL;
    }
    const ms_value_type *container = heap->container.value =
        ms_value_type_of(heap->container.type, diff->new->host.platform);
    bool is_inner = clip_at(group, address, node->range.start) ||
                    (node->end > node->range.end && !clip_at(group, address, end_of_data(node))) ||
                    (node->kind == MS_NODE_STORAGE && container->kind != MS_VALUE_TEXT);
    if (is_inner) {
        group->heap.nodes.via = group->heap.nodes.object;
        group->heap.kind = MS_HEAP_UNTYPED;
        group->heap.nodes.object = 0;
    }
    if (container->is_described)
        return place_described(diff, node, is_inner, address, group);
    /* The old side of another process has other addresses, so there only the names are of use. */
    bool is_paired =
        ms_diff_is_paired(diff) && ms_type_has_row_across_runs(heap->container.type, container);
    if (diff->processes != MS_ONE_PROCESS && !is_paired)
        return NULL;
    ms_range own = {node->source, node->source + heap->container.type->size};
    bool has_row = ms_delta_next(&group->space->delta, own) < own.end;
    if (container->storage == MS_STORAGE_SLOTS)
        return place_slot(diff, node, is_inner, has_row, address, group);
    /* Its own length says how much of the storage is shown. */
    if (container->is_counted && !is_inner) {
        group->heap.container = heap->container.type;
        group->heap.container_address = node->source;
    }
    if (is_paired) {
        place_paired(diff, node, is_inner, has_row, address, group);
    } else if (container->kind == MS_VALUE_TEXT) {
        group->hints.is_in_container_row = has_row && was_there(heap);
    } else if (is_inner) {
        /* What Rust's have past their length is what was popped, unless unsafe code wrote it. */
        if (ms_value_is_vector(container) &&
            !(has_row && clip_to_used_part(heap, address, group))) {
            group->hints.is_in_container_row =
                ms_conventions_of(heap->container.type->language)->has_checked_bounds;
            return NULL;
        }
        if (!has_row)
            return add_container_row(diff, address, group);
        group->class = MS_CLASS_ALLOCATOR;
    } else if (container->storage == MS_STORAGE_NODES) {
        /* A set's element is its own key, so nothing else would show that it changed. */
        bool is_in_container_row = has_row || container->kind != MS_VALUE_SET;
        group->heap.is_fresh =
            group->heap.is_fresh || (is_in_container_row && is_new_node(diff, node));
    } else if (has_row && container->is_ring) {
        /* Its row compares all but those that have kept both their index and their address. */
        uint64_t kept = node->old.start == node->start ? node->old.end : node->start;
        group->heap.is_fresh |= !clip_at(group, address, kept);
    } else if (has_row) {
        place_elements(heap, node, address, group);
    }
    group->hints.is_in_container_row |= has_row && group->heap.is_fresh;
    return NULL;
}
