/* What is at an address. */
#include "core/heap/pools.h"
#include "core/where/where.h"

enum {
    REFERRER_LIMIT = 4,
    WORD_ROWS = 10,
};

static ms_error *check_pools(const ms_snapshot *snapshot, uint64_t address, bool *may_be_in_pool)
{
    MS_AUTO(ms_array_free) ms_ranges pools = {0};
    MS_TRY(ms_allocators_find_pools(snapshot, &pools));
    *may_be_in_pool = MS_FIND(&pools, address);
    return *may_be_in_pool || !ms_snapshot_module_at(snapshot, address)
               ? NULL
               : ms_heap_may_have_static_pools(snapshot, may_be_in_pool);
}

ms_error *ms_address_may_be_heap(const ms_snapshot *layout, uint64_t address, bool *out)
{
    MS_AUTO(ms_array_free) ms_ranges heap = {0};
    MS_TRY(ms_snapshot_part_ranges(layout, MS_PART_HEAP, &heap));
    MS_TRY(check_pools(layout, address, out));
    *out |= MS_FIND(&heap, address) != NULL;
    return NULL;
}

/* Reads the blocks if the address may be in one, and sets `is_on_heap`. */
static ms_error *read_blocks(ms_address_info *info, ms_work *work)
{
    ms_place place = info->place;
    bool may_be_heap = place.area == MS_AREA_HEAP && !place.object.name;
    if (place.area == MS_AREA_MODULE)
        MS_TRY(check_pools(info->snapshot, info->address, &may_be_heap));
    if (!may_be_heap || !MS_FIND(&info->snapshot->host.extents, info->address))
        return NULL;
    MS_TRY(ms_heap_read_blocks(&info->blocks, info->snapshot, info->address_map, NULL, work));
    ms_blocks_refine_place(&info->blocks, info->address, &place);
    info->is_on_heap = place.area == MS_AREA_HEAP;
    return NULL;
}

static ms_error *add_owner(ms_address_info *info, ms_node_id id)
{
    ms_address_owner *owner = &info->owners[info->owner_count++];
    ms_node node;
    MS_TRY(ms_graph_node(info->graph, id, &node));
    MS_TRY(ms_graph_object(info->graph, id, MS_PATH_SHORT, &owner->name, &owner->object));
    owner->is_guess = info->address >= node.known_end;
    owner->is_storage =
        node.kind == MS_NODE_STORAGE || !ms_range_has(owner->object.range, info->address);
    return NULL;
}

typedef struct {
    ms_address_info *info;
    size_t left;
} referrer_search;

static ms_error *list_referrer(void *context, ms_graph_pointer pointer)
{
    referrer_search *self = context;
    ms_address_info *info = self->info;
    /* Objects that overlap share pointers. */
    ms_ranges *listed = &info->search.left_out;
    if (!ms_range_has(info->block->range, pointer.value) || MS_FIND(listed, pointer.address))
        return NULL;
    if (pointer.address)
        MS_TRY(ms_ranges_add(listed, (ms_range){pointer.address, pointer.address + 1}));
    MS_AUTO(ms_text_free) ms_text name = {0};
    ms_object object;
    MS_TRY(ms_graph_name_pointer(info->graph, pointer, MS_PATH_SHORT, &name, &object));
    ms_text_add_name(&info->referrers, ms_text_string(&name));
    ms_text_add(&info->referrers, "\n");
    return --self->left ? NULL : &ms_stop;
}

static ms_error *find_referrers(ms_address_info *info, ms_work *work)
{
    MS_TRY(ms_error_except(
        ms_graph_each_pointer(info->graph, list_referrer, &(referrer_search){info, REFERRER_LIMIT}),
        MS_ERROR_STOP));
    MS_TRY(ms_text_check(&info->referrers));
    ms_range block = info->block->range;
    ms_needle word = {info->snapshot->host.platform.pointer_size, NULL, block.start, block.end - 1};
    info->search.blocks = &info->blocks;
    info->search.graph = info->graph;
    MS_TRY(
        ms_search_run(&info->search, info->snapshot, &(ms_needles){{word}, 1, MS_TYPE_INT}, work));
    return ms_search_summarise(&info->search, WORD_ROWS, &info->words);
}

static ms_error *find_on_heap(ms_address_info *info, ms_work *work)
{
    const ms_segment *segment = MS_FIND(&info->blocks.segments, info->address);
    uint64_t end;
    info->allocator = ms_allocators[segment ? segment->allocator : 0];
    info->use = ms_blocks_use(&info->blocks, info->address, &end);
    info->block = ms_blocks_find(&info->blocks, info->address);
    MS_TRY(ms_graph_create(&info->blocks, info->address_map, &info->snapshot->objects, NULL, work,
                           &info->graph));
    ms_heap_owner owner = ms_graph_find(info->graph, info->address);
    if (owner.node)
        MS_TRY(add_owner(info, owner.node));
    if (owner.rival)
        MS_TRY(add_owner(info, owner.rival));
    return info->block ? find_referrers(info, work) : NULL;
}

ms_error *ms_address_info_find(ms_address_info *info, const ms_snapshot *snapshot, uint64_t address,
                               ms_work *work)
{
    info->snapshot = snapshot;
    info->address = address;
    MS_TRY(ms_address_map_create(snapshot, &info->address_map));
    MS_TRY(ms_address_map_find(info->address_map, address, &info->place));
    MS_TRY(read_blocks(info, work));
    if (info->is_on_heap)
        return find_on_heap(info, work);
    if (info->place.object.name)
        info->owners[info->owner_count++].object = info->place.object;
    return NULL;
}

void ms_address_info_free(ms_address_info *info)
{
    for (size_t i = 0; i < MS_COUNT(info->owners); i++)
        ms_text_free(&info->owners[i].name);
    ms_text_free(&info->referrers);
    ms_array_free(&info->words.first);
    ms_search_free(&info->search);
    ms_graph_drop(&info->graph);
    ms_blocks_free(&info->blocks);
    ms_address_map_drop(&info->address_map);
}

const ms_object *ms_device_buffer_at(const ms_snapshot *snapshot, uint64_t address)
{
    MS_EACH (object, &snapshot->objects)
        if (object->space && object->name && ms_range_has(object->range, address))
            return object;
    return NULL;
}
