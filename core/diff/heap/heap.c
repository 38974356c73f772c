/* Whose a changed heap byte is: an object's, a block's, or the allocator's. */
#include "core/diff/heap/heap.h"

#include "core/value/locate.h"

ms_error *ms_diff_create_heap(ms_diff *diff)
{
    if (!(diff->heap = calloc(1, sizeof *diff->heap)))
        return &ms_no_memory;
    diff->heap->old.memory = ms_memory_as_space(&diff->old->host);
    diff->heap->new.memory = ms_memory_as_space(&diff->new->host);
    return ms_allocators_find_pools(diff->new, &diff->heap->pools);
}

void ms_diff_free_heap(ms_diff *diff)
{
    ms_diff_heap *heap = diff->heap;
    if (!heap)
        return;
    ms_heap_forget_containers(heap);
    ms_graph_drop(&heap->old.graph);
    ms_graph_drop(&heap->new.graph);
    ms_blocks_free(&heap->old.blocks);
    ms_blocks_free(&heap->new.blocks);
    ms_blocks_free(&heap->state);
    ms_array_free(&heap->pools);
    for (size_t i = 0; i < MS_COUNT(heap->names); i++)
        ms_text_free(&heap->names[i]);
    free(MS_TAKE(diff->heap));
}

ms_error *ms_heap_load(ms_diff *diff)
{
    ms_diff_heap *heap = diff->heap;
    if (heap->has_blocks)
        return NULL;
    heap->has_blocks = true;
    if (diff->processes != MS_ONE_PROCESS)
        return ms_blocks_read(&heap->new.blocks, diff->new, NULL, diff->work);
    MS_TRY(ms_blocks_read(&heap->old.blocks, diff->old, NULL, diff->work));
    MS_TRY(ms_blocks_read(&heap->new.blocks, diff->new, &heap->old.blocks, diff->work));
    ms_heap_weigh_evidence(diff);
    return NULL;
}

ms_error *ms_heap_graph(ms_diff *diff, bool old_side, ms_graph **out)
{
    ms_heap_side *side = old_side ? &diff->heap->old : &diff->heap->new;
    /* A WHAT was resolved on the new side, and may have meant something else before. */
    const ms_objects *selected = diff->spaces.items->selected;
    const ms_objects *roots = old_side ? NULL : &selected[!selected[0].count];
    if (!side->blocks.snapshot)
        MS_TRY(ms_blocks_read(&side->blocks, diff->old, NULL, diff->work));
    if (!side->graph)
        MS_TRY(ms_graph_create(&side->blocks, old_side ? diff->old_map : diff->new_map, roots,
                               diff->work, &side->graph));
    *out = side->graph;
    return NULL;
}

static void narrow(ms_group *group, ms_range range)
{
    group->range = ms_range_clip(group->range, range);
}

/* What one side uses the byte for. Words stay whole, since a changed pointer reads as one. */
static ms_byte_use clip_to_use(const ms_blocks *blocks, uint64_t address, ms_group *group)
{
    ms_range same = {ms_align_down(address, blocks->snapshot->host.platform.pointer_size)};
    ms_byte_use use = ms_blocks_use(blocks, address, &same.end);
    const ms_block *block = use == MS_BYTES_USED ? ms_blocks_find(blocks, address) : NULL;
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
    if (!MS_FIND_NARROWING(&diff->heap->pools, address, &group->range))
        return NULL;
    MS_TRY(ms_heap_load(diff));
    ms_blocks_refine_place(&diff->heap->new.blocks, address, &group->place);
    narrow(group, group->place.holds);
    group->class = ms_class_of_area(group->place.area);
    return NULL;
}

ms_error *ms_heap_prefer_newer(ms_diff *diff, ms_heap_owner *owner)
{
    if (!owner->rival)
        return NULL;
    ms_node nodes[2];
    bool is_new[2];
    for (int i = 0; i < 2; i++) {
        MS_TRY(ms_graph_node(diff->heap->new.graph, i ? owner->rival : owner->node, &nodes[i]));
        ms_range pointer = {nodes[i].source,
                            nodes[i].source + diff->new->host.platform.pointer_size};
        is_new[i] = ms_delta_next(&diff->spaces.items->delta, pointer) < pointer.end;
    }
    if (is_new[1] && !is_new[0] && ms_range_compare(&nodes[0].range, &nodes[1].range) == 0)
        *owner = (ms_heap_owner){owner->holds, owner->rival, owner->node, owner->via};
    return NULL;
}

static ms_error *place_in_use(ms_diff *diff, uint64_t address, ms_group *group)
{
    ms_graph *graph;
    MS_TRY(ms_heap_graph(diff, false, &graph));
    ms_heap_owner owner = ms_graph_find(graph, address);
    if (!owner.node && !ms_range_size(group->heap.block))
        owner.holds.start = ms_min(owner.holds.start, group->range.start);
    MS_TRY(ms_heap_prefer_newer(diff, &owner));
    narrow(group, owner.holds);
    group->heap.nodes.via = owner.via;
    if (!owner.node)
        return NULL;
    ms_node node;
    MS_TRY(ms_graph_node(graph, owner.node, &node));
    group->heap.kind = MS_HEAP_OBJECT;
    group->heap.nodes.object = owner.node;
    group->heap.nodes.rival = owner.rival;
    group->heap.is_uncertain = !node.is_certain;
    group->heap.nodes.type_hash = ms_heap_hash_type(node.type);
    group->heap.is_derived = node.is_derived;
    return node.in_container ? ms_heap_place_part(diff, &node, address, group) : NULL;
}

/* The first pointer that still leads into a free block that changed is worth a mention. */
static ms_error *place_in_free(ms_diff *diff, uint64_t address, bool is_damage, ms_group *group)
{
    ms_diff_heap *heap = diff->heap;
    group->heap.kind = MS_HEAP_FREE;
    group->heap.is_uncertain = true;
    if (!is_damage && (!heap->is_unmoved || diff->blocks.dangling))
        return NULL;
    ms_graph *graph;
    MS_TRY(ms_heap_graph(diff, false, &graph));
    ms_node_id id = ms_graph_find_dangling(graph, address);
    if (is_damage && !ms_range_size(heap->suspect))
        heap->suspect = ms_delta_next_run(&group->space->delta, group->range);
    if (!id)
        return NULL;
    ms_object pointer;
    ms_node node;
    MS_TRY(ms_graph_node(graph, id, &node));
    if (is_damage) {
        group->heap.kind = MS_HEAP_FREE_OBJECT;
        group->heap.nodes.object = id;
        narrow(group, node.range);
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
        return place_allocator_variable(diff, address, group);
    if (group->place.area != MS_AREA_HEAP && group->place.area != MS_AREA_MAPPED)
        return NULL;
    group->heap.kind = MS_HEAP_UNTYPED;
    return place_on_heap(diff, address, group);
}

/* A string's characters are one text, which has the string's own name unless that is taken. */
static ms_error *name_characters(ms_diff *diff, ms_group *group, ms_object *object)
{
    ms_types *types = ms_module_set_types(diff->new->module_set);
    MS_TRY(ms_types_builtin(types, "char", diff->new->host.platform, &object->type));
    MS_TRY(ms_types_array_of(types, object->type, ms_range_size(object->range), &object->type));
    object->is_slice = group->hints.is_in_container_row;
    object->form = object->is_slice ? MS_NAME_OF_ELEMENTS : MS_NAME_OF_OBJECT;
    return NULL;
}

ms_error *ms_heap_name(ms_diff *diff, ms_group *group)
{
    ms_heap_place *own = &group->heap;
    ms_node_id id = own->nodes.object ? own->nodes.object : own->nodes.via;
    if (!id)
        return NULL;
    ms_graph *graph;
    ms_text *names = diff->heap->names;
    own->has_rival = own->nodes.rival;
    MS_TRY(ms_heap_graph(diff, group->kind == MS_REMOVED, &graph));
    if (own->nodes.object) {
        MS_TRY(ms_graph_object(graph, id, MS_PATH_EXACT, &names[0], &group->place.object));
        MS_TRY(ms_graph_object(graph, id, MS_PATH_SHORT, &names[1], &own->label));
        MS_TRY(ms_graph_frame(graph, id, &own->frame));
        if (group->place.object.type)
            return NULL;
        MS_TRY(name_characters(diff, group, &group->place.object));
        return name_characters(diff, group, &own->label);
    }
    ms_object pointer;
    MS_TRY(ms_graph_source(graph, id, MS_PATH_SHORT, &names[2], &pointer));
    own->via = pointer.name;
    ms_node first;
    MS_TRY(ms_graph_node(graph, id, &first));
    if (first.may_repeat)
        own->via_count = ms_range_size(own->block) / first.type->size;
    return NULL;
}

ms_error *ms_heap_keep_names(ms_diff *diff, ms_group *group)
{
    const char **names[] = {&group->place.object.name, &group->heap.label.name, &group->heap.via};
    for (size_t i = 0; i < MS_COUNT(names); i++)
        if (*names[i] && !(*names[i] = ms_arena_string(&diff->arena, *names[i])))
            return &ms_no_memory;
    return NULL;
}

ms_error *ms_diff_name_rival(ms_diff *diff, const ms_change *change, bool is_short, ms_text *out)
{
    if (!change->group->heap.nodes.rival || change->group->kind == MS_REMOVED)
        return NULL;
    MS_AUTO(ms_text_free) ms_text name = {0};
    ms_object rival;
    MS_TRY(ms_graph_object(diff->heap->new.graph, change->group->heap.nodes.rival,
                           is_short ? MS_PATH_SHORT : MS_PATH_EXACT, &name, &rival));
    if (!rival.name || !ms_range_has(rival.range, change->range.start))
        return NULL;
    MS_AUTO(ms_path_free) ms_path path = {&rival};
    ms_path_to_byte(&path, &diff->heap->new.memory.space, change->range.start);
    ms_path_format(out, &path);
    return ms_text_check(out);
}
