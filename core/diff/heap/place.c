/* Attributes a changed heap byte to an object, a block or the allocator. */
#include "core/diff/elements.h"
#include "core/diff/heap/heap.h"
#include "core/diff/pair/pair.h"
#include "core/heap/origin.h"

static void narrow(ms_group *group, ms_range range)
{
    group->range = ms_range_clip(group->range, range);
}

/* Narrows the group to what one side uses as it does this byte, and returns that use. Words stay
 * whole, so that a changed pointer reads as one. */
static ms_byte_use clip_to_use(const ms_blocks *blocks, uint64_t address, ms_group *group)
{
    ms_range same = {ms_align_down(address, blocks->snapshot->host.platform.pointer_size)};
    ms_byte_use use = ms_blocks_use(blocks, address, &same.end);
    const ms_block *block = use == MS_BYTES_USED ? ms_blocks_find(blocks, address) : NULL;
    /* The object there, if there is one, tells where it starts. */
    same.start = use == MS_BYTES_UNKNOWN ? 0 : same.start;
    narrow(group, block ? block->range : same);
    return use;
}

static ms_error *place_allocator_variable(ms_diff *diff, uint64_t address, ms_group *group)
{
    const ms_place *place = &group->place;
    if (!place->module || !ms_allocators_live_in(diff->new, place->module->module))
        return NULL;
    ms_diff_heap *heap = diff->heap;
    if (!heap->has_state)
        MS_TRY(ms_blocks_read_state(&heap->state, diff->new));
    heap->has_state = true;
    if (MS_FIND_NARROWING(&heap->state.state, address, &group->range) ||
        (place->symbol &&
         ms_allocators_own_symbol(diff->new, place->module->module, place->symbol)))
        group->class = MS_CLASS_ALLOCATOR;
    return NULL;
}

/* Moves a group in a module's data to the heap, if an allocator has a segment there. */
static ms_error *place_in_pool(ms_diff *diff, uint64_t address, ms_group *group)
{
    if (diff->heap->may_have_more_pools) {
        MS_TRY(ms_heap_load(diff));
        MS_TRY(ms_ranges_unite(&diff->heap->pools, &diff->heap->new.blocks.pools));
        diff->heap->may_have_more_pools = false;
    }
    if (!MS_FIND_NARROWING(&diff->heap->pools, address, &group->range))
        return NULL;
    MS_TRY(ms_heap_load(diff));
    ms_blocks_refine_place(&diff->heap->new.blocks, address, &group->place);
    narrow(group, group->place.holds);
    group->class = ms_class_of_area(group->place.area);
    return NULL;
}

/* Marks a name that is a guess, and one that did not lead here on the old side. */
static void weigh_name(ms_diff *diff, const ms_node *node, uint64_t address, ms_group *group)
{
    bool has_old_side = diff->processes != MS_PROCESSES_BY_ADDRESS;
    if (group->heap.kind == MS_HEAP_CONTAINER)
        group->is_fresh =
            has_old_side && node->old_source != ms_old_address(group->space, node->source);
    if (!group->heap.nodes.object)
        return;
    if (has_old_side)
        ms_group_check_old(group, address, node->start, node->old);
    /* Text is one value, so its whole length is part of its name. */
    bool is_text = node->type && ms_type_is_text(node->type);
    ms_range guessed = ms_range_clip(group->range, (ms_range){node->known_end, UINT64_MAX});
    group->known_end = is_text ? 0 : node->known_end;
    group->is_guess = is_text ? node->known_end < node->range.end
                              : guessed.start < guessed.end &&
                                    ms_delta_next(&group->space->delta, guessed) < guessed.end;
}

/* The elements that a noisy member leads to are noise too. */
static void clip_to_noise(ms_graph *graph, const ms_node *array, uint64_t address, ms_group *group)
{
    uint64_t from = 0;
    ms_noise noise = ms_graph_source_noise(graph, group->heap.nodes.object, &from);
    uint64_t edge =
        array->range.start + ms_min(from, array->type->count) * array->type->element->size;
    if (noise && from)
        narrow(group, address < edge ? (ms_range){0, edge} : (ms_range){edge, UINT64_MAX});
    group->noise = address < edge ? MS_NOISE_NONE : noise;
}

/*
 * A Rust container's block may be a little longer than it asked for. What lies there was left by
 * malloc or an earlier owner, unless the block was this container's on the old side too.
 */
static ms_error *place_slack(ms_diff *diff, ms_graph *graph, uint64_t address, ms_group *group)
{
    ms_node node;
    MS_TRY(ms_graph_node(graph, group->heap.nodes.via, &node));
    const ms_type *container = node.in_container && address >= node.end
                                   ? ms_graph_container(graph, group->heap.nodes.via)
                                   : NULL;
    if (container && ms_conventions_of(container->language)->has_checked_bounds &&
        (group->heap.is_fresh || diff->processes != MS_ONE_PROCESS ||
         !ms_range_overlaps(node.old, group->heap.block)))
        group->class = MS_CLASS_LEFTOVER;
    return NULL;
}

/* Across runs, the row of an array with another shape compares it by subscript, not by offset. */
static bool is_reshaped(ms_diff *diff, ms_graph *graph, ms_node_id id, const ms_node *node)
{
    if (!ms_diff_is_paired(diff) || !ms_type_axes(node->type) || ms_range_size(node->old) ||
        !node->old_source || ms_type_is_of_runtime(node->type))
        return false;
    const ms_type *type = ms_graph_container(graph, id);
    ms_container_change change;
    return type && ms_container_change_open(&change, diff, type, node->source, false) &&
           change.old_address == node->old_source && change.old_size != change.new_size &&
           change.new_array.part.type == node->type &&
           ms_types_share_subscripts(change.old_array.part.type, node->type);
}

static ms_error *place_in_use(ms_diff *diff, uint64_t address, ms_group *group)
{
    ms_graph *graph;
    MS_TRY(ms_heap_graph(diff, false, &graph));
    ms_heap_owner owner = ms_graph_find(graph, address);
    if (!owner.node && !ms_range_size(group->heap.block))
        owner.holds.start = ms_align_down(address, diff->new->host.platform.pointer_size);
    MS_TRY(ms_heap_prefer_newer(diff, &owner));
    narrow(group, owner.holds);
    group->heap.nodes.via = owner.via;
    bool is_of_runtime = owner.node && ms_graph_is_of_runtime(graph, owner.node);
    ms_node node;
    if (owner.node)
        MS_TRY(ms_graph_node(graph, owner.node, &node));
    bool is_element = is_of_runtime && node.in_container && node.type;
    bool is_noise =
        !is_element && ms_heap_clip_to_runtime_noise(diff, address, is_of_runtime, group);
    if (is_noise && !owner.node)
        group->heap.nodes.via = 0;
    if (!owner.node)
        return owner.via && ms_range_size(group->heap.block)
                   ? place_slack(diff, graph, address, group)
                   : NULL;
    if (is_noise && is_of_runtime && !ms_heap_is_runtime_counter(&node, address))
        return NULL;
    group->heap.kind = MS_HEAP_OBJECT;
    group->heap.nodes.object = owner.node;
    group->heap.nodes.rival = owner.rival;
    group->heap.is_uncertain = !node.is_certain;
    group->heap.nodes.type_hash = ms_heap_hash_type(node.type);
    group->heap.is_derived = node.is_derived;
    group->hints.has_leftovers = node.type && ms_rust_has_leftovers(node.type);
    if (node.type && (node.is_tail || (node.is_described && !node.in_container &&
                                       node.type->kind == MS_TYPE_ARRAY)))
        clip_to_noise(graph, &node, address, group);
    group->hints.is_described_data = ms_graph_is_in_described_entry(graph, owner.node);
    if (node.in_container)
        MS_TRY(ms_heap_place_part(diff, &node, address, group));
    weigh_name(diff, &node, address, group);
    if (is_of_runtime)
        ms_heap_place_runtime_node(diff, &node, group);
    else if (is_reshaped(diff, graph, owner.node, &node))
        group->hints.is_in_container_row = true;
    if (node.type)
        ms_group_span_runs(group, node.type, node.start, address);
    return NULL;
}

/* Names damage after a pointer that dangles there. For a change that may be innocent, only records
 * the first such pointer, for the footer. */
static ms_error *place_in_free(ms_diff *diff, uint64_t address, bool is_damage, ms_group *group)
{
    ms_diff_heap *heap = diff->heap;
    group->heap.kind = MS_HEAP_FREE;
    group->heap.is_uncertain = true;
    if (!is_damage && (!heap->is_state_unchanged || diff->blocks.dangling))
        return NULL;
    ms_graph *graph;
    MS_TRY(ms_heap_graph(diff, false, &graph));
    ms_node_id id = ms_graph_find_dangling(graph, address);
    if (!id)
        return NULL;
    ms_object pointer;
    ms_node node;
    MS_TRY(ms_graph_node(graph, id, &node));
    if (is_damage) {
        group->heap.kind = MS_HEAP_FREE_OBJECT;
        group->heap.nodes.object = id;
        narrow(group, node.range);
        weigh_name(diff, &node, address, group);
        return NULL;
    }
    MS_TRY(ms_graph_source(graph, id, MS_PATH_SHORT, &heap->names[0], &pointer));
    diff->blocks.dangling = ms_arena_string(&diff->arena, ms_text_string(&heap->names[0]));
    return diff->blocks.dangling ? NULL : &ms_no_memory;
}

static ms_error *place_on_heap(ms_diff *diff, uint64_t address, ms_group *group)
{
    MS_TRY(ms_heap_load(diff));
    ms_diff_heap *heap = diff->heap;
    ms_byte_use new = clip_to_use(&heap->new.blocks, address, group);
    ms_byte_use old =
        diff->processes == MS_ONE_PROCESS ? clip_to_use(&heap->old.blocks, address, group) : new;
    const ms_block *block = ms_blocks_find(&heap->new.blocks, address);
    if (block)
        group->heap.block = block->range;
    if (block && new == MS_BYTES_USED && old != MS_BYTES_UNKNOWN &&
        diff->processes == MS_ONE_PROCESS) {
        const ms_block *before = ms_blocks_find(&heap->old.blocks, address);
        group->heap.is_fresh =
            !before || old != MS_BYTES_USED || before->range.start != block->range.start;
    }
    if (new == MS_BYTES_USED || new == MS_BYTES_UNKNOWN)
        return place_in_use(diff, address, group);

    bool is_damage =
        diff->processes == MS_ONE_PROCESS && ms_heap_clip_to_damage(diff, address, group);
    if (!is_damage)
        group->class = (new == MS_BYTES_FREE) && old != MS_BYTES_BOOKKEEPING ? MS_CLASS_FREED
                                                                             : MS_CLASS_ALLOCATOR;
    if (is_damage || group->class == MS_CLASS_FREED)
        return block ? place_in_free(diff, address, is_damage, group) : NULL;
    return NULL;
}

ms_error *ms_diff_place_heap(ms_diff *diff, uint64_t address, ms_group *group)
{
    if (group->class >= MS_FIRST_HIDDEN_CLASS)
        return NULL;
    if (group->place.area == MS_AREA_MODULE)
        MS_TRY(place_in_pool(diff, address, group));
    if (group->place.area == MS_AREA_MODULE || group->place.area == MS_AREA_TLS)
        MS_TRY(place_allocator_variable(diff, address, group));
    if (group->place.area == MS_AREA_MODULE && group->class < MS_FIRST_HIDDEN_CLASS)
        ms_heap_clip_to_runtime_noise(diff, address, false, group);
    if (group->place.area != MS_AREA_HEAP && group->place.area != MS_AREA_MAPPED)
        return NULL;
    group->heap.kind = MS_HEAP_UNTYPED;
    return place_on_heap(diff, address, group);
}
