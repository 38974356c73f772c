/* The breadth-first walk. The array of records is its queue, so no list is too deep for it. */
#include "core/base/hash.h"
#include "core/heap/internal.h"

enum {
    POLL_INTERVAL = 1024, /* nodes */
};

typedef struct ms_known_vtable {
    uint64_t pointer;
    ms_vtable vtable;
    ms_layout *layout;
    const ms_layout *base; /* the last static type that was found to fit it */
    UT_hash_handle hh;
} known_vtable;

bool ms_graph_room(ms_graph *graph, uint64_t address, ms_target_room *out)
{
    const ms_block *block = ms_blocks_find(graph->blocks, address);
    if (block) {
        *out = (ms_target_room){block, block->range.end - address};
        return block->state != MS_BLOCK_INTERNAL;
    }
    ms_place *place = &graph->last_place;
    if (!ms_range_has(place->holds, address)) {
        ms_address_map_find_area(graph->address_map, address, place);
        ms_blocks_refine_place(graph->blocks, address, place);
    }
    uint64_t end;
    if ((place->area != MS_AREA_HEAP && place->area != MS_AREA_MAPPED) ||
        !MS_FIND(&graph->snapshot->host.extents, address) ||
        ms_blocks_use(graph->blocks, address, &end) != MS_BYTES_UNKNOWN)
        return false;
    *out = (ms_target_room){NULL, ms_min(end, place->holds.end) - address};
    return true;
}

static ms_record record_at(const ms_graph *graph, const ms_pointer_site *site, ms_edge edge,
                           uint64_t address, const ms_layout *layout)
{
    return (ms_record){.address = address,
                       .offset = site->address - ms_record_base(&graph->records.items[site->node]),
                       .edge = edge,
                       .layout = layout->id,
                       .parent = site->node};
}

static ms_error *find_vtable(ms_graph *graph, uint64_t pointer, known_vtable **out)
{
    HASH_FIND(hh, graph->vtables, &pointer, sizeof pointer, *out);
    if (*out)
        return NULL;
    known_vtable *known = *out = ms_arena_alloc(&graph->arena, sizeof *known);
    if (!known)
        return &ms_no_memory;
    known->pointer = pointer;
    MS_TRY(ms_vtable_find(graph->snapshot, pointer, &known->vtable));
    if (known->vtable.type)
        MS_TRY(ms_layout_of(&graph->layouts, known->vtable.type, &known->layout));
    HASH_ADD(hh, graph->vtables, pointer, sizeof pointer, known);
    return ms_hash_check(&known->hh);
}

/* Makes the record that of the whole object, or an untyped one if no such object is there. */
static ms_error *take_dynamic_type(ms_graph *graph, ms_record *record, ms_target_room *room)
{
    const ms_layout *base = ms_record_layout(graph, record);
    uint64_t pointer = 0;
    ms_memory_read_pointer(&graph->snapshot->host, record->address, &pointer);
    known_vtable *known = NULL;
    if (ms_snapshot_module_at(graph->snapshot, pointer))
        MS_TRY(find_vtable(graph, pointer, &known));
    if (known && !known->layout)
        return NULL;
    if (!known || (known->base != base && !ms_type_derives_from(known->vtable.type, base->type))) {
        record->edge = MS_EDGE_VIA;
        return NULL;
    }
    known->base = base;
    uint64_t start = record->address;
    if (!room->block || room->block->range.start != start)
        start = ms_vtable_object(&known->vtable, &graph->memory.space, start);
    if (room->block && start < room->block->range.start)
        return NULL;
    room->size += record->address - start;
    record->address = start;
    record->layout = known->layout->id;
    record->is_derived = known->layout != base;
    record->is_certain = true;
    return NULL;
}

/* Lets a path say `->next{500}` without climbing through 500 parents. */
static void count_repeats(const ms_graph *graph, ms_record *record)
{
    const ms_record *parent = &graph->records.items[record->parent];
    const ms_record *before = &graph->records.items[parent->parent];
    bool repeats = parent->edge == MS_EDGE_POINTER && parent->offset == record->offset &&
                   parent->layout == before->layout && before->edge == MS_EDGE_POINTER &&
                   ms_record_layout(graph, parent)->type->kind == MS_TYPE_STRUCT;
    record->ordinal = repeats ? parent->ordinal : record->parent;
    record->count = repeats ? parent->count + 1 : 1;
}

static ms_error *add_tail(ms_graph *graph, ms_node_id id, const ms_block *block)
{
    const ms_record *owner = &graph->records.items[id];
    const ms_member *tail = ms_record_layout(graph, owner)->tail;
    uint64_t start = owner->address + tail->offset;
    uint64_t count = (block->range.end - start) / tail->type->element->size;
    /* `x[1]` is a flexible member only if room was asked for. */
    bool is_plain = tail->type->count && !tail->type->element->is_char &&
                    ms_block_fits(graph->blocks, block, ms_record_layout(graph, owner)->type->size);
    if (is_plain || !count || count >> MS_COUNT_BITS)
        return NULL;
    ms_layout *element;
    MS_TRY(ms_layout_of(&graph->layouts, tail->type->element, &element));
    ms_record record =
        record_at(graph, &(ms_pointer_site){id, start}, MS_EDGE_TAIL, start, element);
    record.count = count;
    return ms_graph_add(graph, &record, block, &id);
}

/* Padding at the end is where a struct that starts alike, or a short array, may go on. */
static bool ends_firmly(const ms_layout *layout)
{
    const ms_type *type = layout->type;
    const ms_member *last = type->member_count ? &type->members[type->member_count - 1] : NULL;
    return !layout->tail && (!last || last->offset + ms_member_size(last) == type->size);
}

static ms_error *add_object(ms_graph *graph, const ms_pointer_site *site, ms_record *record,
                            const ms_target_room *room)
{
    const ms_layout *layout = ms_record_layout(graph, record);
    const ms_block *block = room->block;
    bool is_start = block && block->range.start == record->address;
    bool fills = is_start && ms_block_fits(graph->blocks, block, layout->type->size);
    if (layout->type->size > room->size || layout->type->size >> MS_OFFSET_BITS ||
        (!fills && !record->is_certain &&
         !ms_graph_looks_like(graph, layout, record->address, false)))
        record->edge = MS_EDGE_VIA;
    if (record->edge == MS_EDGE_POINTER && !site->is_single)
        MS_TRY(ms_graph_extend(graph, site, room, record));
    if (record->edge == MS_EDGE_POINTER)
        count_repeats(graph, record);
    if (record->edge == MS_EDGE_VIA && !block)
        return NULL;
    record->is_certain |= fills && room->size - layout->type->size < 16 && ends_firmly(layout);
    ms_node_id id;
    MS_TRY(ms_graph_add(graph, record, block, &id));
    bool has_tail = id && layout->tail && is_start && record->edge == MS_EDGE_POINTER;
    return has_tail ? add_tail(graph, id, block) : NULL;
}

static ms_error *follow_pointer(ms_graph *graph, void *unused, const ms_pointer_site *site,
                                uint64_t value)
{
    (void)unused;
    ms_target_room room;
    if (!ms_graph_room(graph, value, &room))
        return NULL;
    ms_layout *target;
    MS_TRY(ms_layout_target(&graph->layouts, site->layout, &target));
    ms_edge edge = !target                            ? MS_EDGE_VIA
                   : site->layout->type->is_reference ? MS_EDGE_REFERENCE
                                                      : MS_EDGE_POINTER;
    ms_record record = record_at(graph, site, edge, value, target ? target : site->layout);
    if (room.block && ms_block_is_free(room.block)) {
        if (edge != MS_EDGE_POINTER || graph->records.count >> MS_NODE_BITS)
            return NULL;
        record.edge = MS_EDGE_DANGLING;
        record.count = ms_min(room.size, (1ULL << MS_COUNT_BITS) - 1);
        MS_TRY(MS_APPEND(&graph->dangling, (ms_node_id)graph->records.count));
        return MS_APPEND(&graph->records, record);
    }
    if (target && target->is_dynamic)
        MS_TRY(take_dynamic_type(graph, &record, &room));
    return add_object(graph, site, &record, &room);
}

/* `added` says whether it is new, and lies where a container's memory can. */
static ms_error *add_owned(ms_graph *graph, ms_record record, uint64_t count, bool *added)
{
    ms_target_room room;
    ms_node_id id = 0;
    record.count = count;
    record.is_certain = true;
    ms_range range = ms_record_range(graph, &record);
    if (count && record.count == count && range.start < range.end &&
        ms_graph_room(graph, record.address, &room) && ms_range_size(range) <= room.size &&
        !(room.block && ms_block_is_free(room.block)))
        MS_TRY(ms_graph_add(graph, &record, room.block, &id));
    *added = id != 0;
    return NULL;
}

static ms_error *follow_use_count(ms_graph *graph, const ms_pointer_site *site)
{
    uint64_t address =
        ms_value_count_address(site->layout->value, &graph->memory.space, site->address);
    const ms_type *type;
    ms_layout *layout;
    bool added;
    if (!address)
        return NULL;
    MS_TRY(ms_types_builtin(ms_module_set_types(graph->snapshot->module_set), "int",
                            graph->snapshot->host.platform, &type));
    MS_TRY(ms_layout_of(&graph->layouts, type, &layout));
    return add_owned(graph, record_at(graph, site, MS_EDGE_USE_COUNT, address, layout), 1, &added);
}

/* The characters of a long key are the map's own, like the rest of the key. */
static ms_error *follow_key(ms_graph *graph, const ms_pointer_site *site,
                            const ms_value_type *string, uint64_t node)
{
    uint64_t key = node + site->layout->value->key_offset;
    ms_cursor cursor;
    bool added;
    if (!ms_cursor_open(&cursor, string, &graph->memory.space, key) ||
        cursor.storage.start - key < site->layout->value->key->size)
        return NULL;
    return add_owned(graph,
                     record_at(graph, site, MS_EDGE_STORAGE, cursor.storage.start, site->layout),
                     ms_range_size(cursor.storage), &added);
}

static ms_error *follow_container(ms_graph *graph, void *unused, const ms_pointer_site *site)
{
    (void)unused;
    const ms_value_type *container = site->layout->value;
    if (container->kind == MS_VALUE_POINTER)
        return follow_use_count(graph, site);
    ms_cursor cursor;
    ms_layout *element;
    if (!ms_cursor_open(&cursor, container, &graph->memory.space, site->address))
        return NULL;
    MS_TRY(ms_layout_target(&graph->layouts, site->layout, &element));
    const ms_value_type *key =
        container->key ? ms_value_type_of(container->key, cursor.space->platform) : NULL;
    ms_range spare = cursor.storage;
    bool added = element && container->kind != MS_VALUE_TEXT;
    for (ms_piece piece; added && ms_cursor_next(&cursor, &piece) && piece.index <= UINT32_MAX;) {
        bool is_node = container->storage == MS_STORAGE_NODES;
        ms_record record = record_at(graph, site, is_node ? MS_EDGE_ENTRY : MS_EDGE_ELEMENTS,
                                     piece.start, element);
        record.ordinal = (uint32_t)piece.index;
        MS_TRY(
            add_owned(graph, record, is_node ? piece.address - piece.start : piece.count, &added));
        if (added && ms_value_is(key, MS_VALUE_TEXT))
            MS_TRY(follow_key(graph, site, key, piece.start));
        if (ms_value_is_vector(container))
            spare.start += piece.count * element->type->size;
        if (piece.index % POLL_INTERVAL == POLL_INTERVAL - 1)
            MS_TRY(ms_work_poll(graph->work));
    }
    /* A short string and a table of one bucket keep their storage in the container itself. */
    if (spare.start - site->address < site->layout->type->size)
        return NULL;
    return add_owned(graph, record_at(graph, site, MS_EDGE_STORAGE, spare.start, site->layout),
                     ms_range_size(spare), &added);
}

static const ms_scanner walk_scanner = {follow_pointer, follow_container};

static ms_error *expand(ms_graph *graph, size_t *next, size_t end)
{
    for (; *next < ms_min(end, graph->records.count); ++*next) {
        if (*next % POLL_INTERVAL == 0)
            MS_TRY(ms_work_poll(graph->work));
        const ms_record *record = &graph->records.items[*next];
        /* It may yet turn out to be a struct whose first member somebody pointed at. */
        bool is_unsure = record->is_guess && ms_record_layout(graph, record)->leads_on;
        if (is_unsure)
            MS_TRY(MS_APPEND(&graph->postponed, (ms_node_id)*next));
        MS_TRY(ms_graph_scan(graph, (ms_node_id)*next, is_unsure ? 1 : UINT64_MAX, &walk_scanner));
    }
    return NULL;
}

static ms_error *walk(ms_graph *graph, const ms_objects *given)
{
    size_t next = 1;
    for (unsigned level = 0; level < MS_ROOT_LEVELS; level++) {
        MS_TRY(ms_graph_add_roots(graph, given, level));
        MS_TRY(expand(graph, &next, graph->records.count));
    }
    MS_TRY(expand(graph, &next, SIZE_MAX));
    for (size_t i = 0; i < graph->postponed.count; i++) {
        ms_node_id id = graph->postponed.items[i];
        const ms_block *block = ms_blocks_find(graph->blocks, graph->records.items[id].address);
        if (!graph->uses[block - graph->blocks->all.items].has_record)
            MS_TRY(ms_graph_scan(graph, id, UINT64_MAX, &walk_scanner));
        MS_TRY(expand(graph, &next, SIZE_MAX));
    }
    return NULL;
}

ms_error *ms_graph_walk(ms_graph *graph, const ms_objects *given)
{
    ms_error *error = walk(graph, given);
    HASH_CLEAR(hh, graph->vtables);
    ms_array_free(&graph->postponed);
    ms_array_free(&graph->global_counts);
    return error;
}
