/* From one pointer to the object that it leads to. */
#include "core/base/hash.h"
#include "core/heap/internal.h"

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

static ms_error *find_vtable(ms_graph *graph, bool old_side, uint64_t object, known_vtable **out)
{
    const ms_snapshot *snapshot = old_side ? graph->old->blocks->snapshot : graph->snapshot;
    known_vtable **table = old_side ? &graph->old_vtables : &graph->vtables;
    uint64_t pointer = 0;
    ms_memory_read_pointer(&snapshot->host, object, &pointer);
    HASH_FIND(hh, *table, &pointer, sizeof pointer, *out);
    if (*out || !ms_snapshot_module_at(snapshot, pointer))
        return NULL;
    known_vtable *known = *out = ms_arena_alloc(&graph->arena, sizeof *known);
    if (!known)
        return &ms_no_memory;
    known->pointer = pointer;
    MS_TRY(ms_vtable_find(snapshot, pointer, &known->vtable));
    if (known->vtable.type)
        MS_TRY(ms_layout_of(&graph->layouts, known->vtable.type, &known->layout));
    HASH_ADD(hh, *table, pointer, sizeof pointer, known);
    return ms_hash_check(&known->hh);
}

/* Makes the record that of the whole object, or an untyped one if no such object is there. */
static ms_error *take_dynamic_type(ms_graph *graph, ms_record *record, ms_target_room *room)
{
    const ms_layout *base = ms_record_layout(graph, record);
    known_vtable *known;
    MS_TRY(find_vtable(graph, false, record->address, &known));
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

ms_error *ms_graph_add_tail(ms_graph *graph, ms_node_id id, const ms_target_room *room,
                            ms_range old)
{
    const ms_record owner = graph->records.items[id];
    const ms_member *tail = ms_record_layout(graph, &owner)->tail;
    const ms_block *block = room->block;
    ms_part array = {tail->type, owner.address + tail->offset};
    ms_pointer_site site = {id, array.address};
    ms_layout *element;
    ms_described_settle(&array, &graph->memory.space);
    if (array.type->kind != MS_TYPE_ARRAY)
        return NULL;
    MS_TRY(ms_layout_of(&graph->layouts, array.type->element, &element));
    ms_record record = ms_record_from(graph, &site, MS_EDGE_TAIL, array.address, element);
    ms_rule_outcome outcome;
    old.start = ms_min(old.start + tail->offset, old.end);
    MS_TRY(ms_graph_apply_count(graph, &site, array.type, room->size - tail->offset, &record, &old,
                                &outcome));
    if (outcome == MS_RULE_SILENT && block && block->range.start == owner.address &&
        array.type->element == tail->type->element)
        ms_graph_extend_tail(graph, &owner, block, &record);
    if (!record.count)
        return NULL;
    MS_TRY(ms_graph_add(graph, &record, block, &id));
    return ms_graph_set_old(graph, id, old);
}

/* Padding at the end is where a struct that starts alike, or a short array, may go on. */
static bool ends_firmly(const ms_layout *layout)
{
    const ms_type *type = layout->type;
    const ms_member *last = type->member_count ? &type->members[type->member_count - 1] : NULL;
    return !layout->tail && (!last || last->offset + ms_member_size(last) == type->size);
}

static ms_error *add_object(ms_graph *graph, const ms_pointer_site *site, ms_record *record,
                            const ms_target_room *room, ms_range old)
{
    const ms_layout *layout = ms_record_layout(graph, record);
    const ms_block *block = room->block;
    bool is_start = block && block->range.start == record->address;
    bool fills = is_start && ms_block_fits(graph->blocks, block, layout->type->size);
    ms_rule_outcome count = MS_RULE_SILENT;
    if (record->edge == MS_EDGE_POINTER)
        MS_TRY(ms_graph_apply_count(graph, site, site->layout->described, room->size, record, &old,
                                    &count));
    if (count != MS_RULE_SILENT)
        record->edge = record->count ? MS_EDGE_ARRAY : MS_EDGE_VIA;
    else if (layout->type->size > room->size || layout->type->size >> MS_OFFSET_BITS ||
             (!is_start && !record->is_described && ms_site_marks_end(graph, site)) ||
             (!fills && !record->is_certain &&
              !ms_graph_looks_like(graph, layout, record->address, false)))
        record->edge = MS_EDGE_VIA;
    if (record->edge == MS_EDGE_POINTER && !site->is_single)
        MS_TRY(ms_graph_extend(graph, site, room, record, &old));
    if (record->edge == MS_EDGE_POINTER)
        count_repeats(graph, record);
    if (record->edge == MS_EDGE_VIA && !block)
        return NULL;
    record->is_certain |= count == MS_RULE_HOLDS && !layout->tail;
    record->is_certain |= fills && room->size - layout->type->size < 16 && ends_firmly(layout);
    ms_node_id id;
    MS_TRY(ms_graph_add(graph, record, block, &id));
    if (record->edge != MS_EDGE_VIA && ms_range_size(old) < layout->type->size)
        old = (ms_range){0};
    MS_TRY(ms_graph_set_old(graph, id, old));
    bool has_tail = id && layout->tail && record->edge == MS_EDGE_POINTER && !record->is_guess;
    return has_tail ? ms_graph_add_tail(graph, id, room, old) : NULL;
}

static ms_error *add_dangling(ms_graph *graph, const ms_pointer_site *site, ms_record record,
                              const ms_target_room *room)
{
    ms_node_id id = (ms_node_id)graph->records.count;
    if (record.edge != MS_EDGE_POINTER || graph->records.count >> MS_NODE_BITS)
        return NULL;
    record.edge = MS_EDGE_DANGLING;
    record.count = ms_min(room->size, (1ULL << MS_COUNT_BITS) - 1);
    MS_TRY(MS_APPEND(&graph->dangling, id));
    MS_TRY(MS_APPEND(&graph->records, record));
    bool led_here = ms_graph_old_pointer(graph, site, record.address) == record.address;
    return ms_graph_set_old(
        graph, id, (ms_range){record.address, record.address + (led_here ? room->size : 0)});
}

/* Moves `old` to the start of the whole object, or empties it if that was of another class. */
static ms_error *check_old_class(ms_graph *graph, const ms_record *record, uint64_t value,
                                 ms_range *old)
{
    known_vtable *known;
    if (!ms_range_size(*old) || !record->is_certain)
        return NULL;
    MS_TRY(find_vtable(graph, true, old->start, &known));
    bool is_same = known && known->layout == ms_record_layout(graph, record);
    *old = is_same ? (ms_range){old->start - (value - record->address), old->end} : (ms_range){0};
    return NULL;
}

ms_error *ms_graph_follow_pointer(ms_graph *graph, const ms_pointer_site *site, uint64_t value,
                                  const ms_target_room *found, ms_range old)
{
    ms_target_room room = *found;
    ms_layout *target;
    MS_TRY(ms_layout_target(&graph->layouts, site->layout, &target));
    ms_edge edge = !target                            ? MS_EDGE_VIA
                   : site->layout->type->is_reference ? MS_EDGE_REFERENCE
                                                      : MS_EDGE_POINTER;
    ms_record record = ms_record_from(graph, site, edge, value, target ? target : site->layout);
    record.is_described = ms_described_is_retyped(site->layout->described);
    if (room.block && ms_block_is_free(room.block)) {
        MS_TRY(ms_graph_note_freed_value(graph, site, value));
        return add_dangling(graph, site, record, &room);
    }
    if (target && target->is_single && !ms_described_has_count(site->layout->described)) {
        MS_TRY(ms_graph_downcast(graph, room.size, &record, &old));
        ms_pointer_site single = *site;
        single.is_single = true;
        return add_object(graph, &single, &record, &room, old);
    }
    if (site->layout->tenure || site->layout->type->language == MS_LANGUAGE_FORTRAN) {
        ms_pointer_site single = *site;
        single.is_single = true;
        record.is_certain = site->layout->tenure >= MS_TENURE_SHARES;
        return add_object(graph, &single, &record, &room, old);
    }
    if (target && target->is_dynamic) {
        MS_TRY(take_dynamic_type(graph, &record, &room));
        MS_TRY(check_old_class(graph, &record, value, &old));
    }
    return add_object(graph, site, &record, &room, old);
}

void ms_graph_forget_vtables(ms_graph *graph)
{
    HASH_CLEAR(hh, graph->vtables);
    HASH_CLEAR(hh, graph->old_vtables);
}
