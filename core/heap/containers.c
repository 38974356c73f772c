/* From a container to its elements and storage, and to the same elements on the old side. */
#include "core/heap/internal.h"
#include "core/types/bits.h"
#include "core/value/keys.h"
#include "core/value/shaped.h"

enum {
    POLL_INTERVAL = 1024, /* elements */
    SPARE_REPEATS = 1024,
    BUSY_ENTRIES = 1024, /* the first of a container, which are never left out as idle */
};

/* A pass over a container, and over the one that the same path led to on the old side. */
typedef struct {
    ms_graph *graph;
    const ms_pointer_site *site;
    ms_cursor cursor;
    ms_layout *element;
    bool has_old;
    ms_matcher old;
    ms_cursor by_position; /* keeps up with the new side's index */
    ms_piece piece;        /* the last that it gave */
} pass;

static void end_pass(pass *p)
{
    ms_matcher_free(&p->old);
}

static void start_old(pass *p)
{
    uint64_t address = ms_graph_old_site(p->graph, p->site);
    p->has_old = address && ms_cursor_start(&p->by_position, p->cursor.value,
                                            &p->graph->old_memory.space, address);
    p->old.first = p->old.cursor = p->by_position;
}

/* From the element with this index to the end of its piece; for a node, from its links. */
static ms_range range_from(const pass *p, const ms_piece *piece, uint64_t index)
{
    uint64_t size = p->cursor.value->element->size;
    if (!piece->count)
        return (ms_range){0};
    return (ms_range){piece->start + (index - piece->index) * size,
                      ms_max(piece->end, piece->address + piece->count * size)};
}

/* The piece that the new one's subscript led to on the old side. `key` may be null. */
static ms_error *find_old_piece(pass *p, const ms_piece *piece, const ms_datum *key, ms_piece *out)
{
    *out = (ms_piece){0};
    if (!p->has_old)
        return NULL;
    if (key &&
        (p->cursor.value->storage == MS_STORAGE_SLOTS || ms_key_can_be_typed(&p->cursor, key)))
        return ms_matcher_find(&p->old, key, p->cursor.space, p->graph->work, out);
    while (p->piece.index + p->piece.count <= piece->index)
        if (!ms_cursor_next(&p->by_position, &p->piece)) {
            p->piece = (ms_piece){0};
            p->by_position.size = 0;
            return NULL;
        }
    /* A description's map has no order, so another key in the same place is another entry. */
    ms_datum before;
    if (!key || !p->cursor.value->is_described ||
        (ms_cursor_key(&p->by_position, &p->piece, &before) &&
         ms_data_are_equal(&before, p->by_position.space, key, p->cursor.space)))
        *out = p->piece;
    return NULL;
}

static ms_error *add_fault(const pass *p, ms_fault_kind kind, ms_range range)
{
    const ms_value_type *value = p->site->layout->value;
    bool is_entry = value->kind != MS_VALUE_TEXT || ms_graph_is_entry_value(p->graph, p->site);
    if (!value->is_described)
        return NULL;
    return ms_graph_add_fault(p->graph, p->site, p->site->layout->described,
                              (ms_graph_fault){kind, .pointer.value = range.start,
                                               .size = ms_range_size(range), .is_entry = is_entry});
}

/* `id` is 0 unless it is new, and lies where a container's memory can. */
static ms_error *add_owned(const pass *p, ms_record record, uint64_t count, ms_range old,
                           ms_node_id *id)
{
    ms_graph *graph = p->graph;
    ms_target_room room;
    *id = 0;
    record.count = count;
    record.is_certain = true;
    record.is_described = p->site->layout->value->is_described;
    ms_range range = ms_record_range(graph, &record);
    if (record.count != count || range.start >= range.end ||
        !ms_graph_room(graph, record.address, &room))
        return NULL;
    if (room.block && ms_block_is_free(room.block))
        return add_fault(p, MS_FAULT_FREED, range);
    if (ms_range_size(range) > room.size)
        return add_fault(p, room.block ? MS_FAULT_TOO_LONG : MS_FAULT_NONSENSE, range);
    bool is_whole_node = ms_record_is_whole_node(&record);
    if (is_whole_node && ms_range_size(old))
        old = ms_graph_old_room(graph, old.start);
    if (is_whole_node && p->element->is_single)
        MS_TRY(ms_graph_downcast(graph, room.size, &record, &old));
    record.is_certain = !is_whole_node && !p->cursor.value->is_borrowed;
    MS_TRY(ms_graph_add(graph, &record, room.block, id));
    MS_TRY(ms_graph_set_old(graph, *id, old));
    return *id && is_whole_node && ms_record_layout(graph, &record)->tail
               ? ms_graph_add_tail(graph, *id, &room, old)
               : NULL;
}

/* The first `header` bytes of a string's storage are not its characters. */
static ms_error *add_storage(const pass *p, ms_range storage, uint64_t header, ms_range old)
{
    ms_node_id id;
    ms_record record =
        ms_record_from(p->graph, p->site, MS_EDGE_STORAGE, storage.start, p->site->layout);
    record.ordinal = (uint32_t)header;
    if (ms_value_surrounds_elements(p->cursor.value))
        record.length_kind = MS_STORAGE_SURROUNDS;
    return add_owned(p, record, ms_range_size(storage), old, &id);
}

static ms_error *follow_use_count(const pass *p)
{
    ms_graph *graph = p->graph;
    const ms_value_type *value = p->site->layout->value;
    uint64_t address = ms_value_count_address(value, &graph->memory.space, p->site->address);
    const ms_type *type;
    ms_layout *layout;
    ms_node_id id;
    if (!address)
        return NULL;
    MS_TRY(ms_value_count_type(value, graph->snapshot->host.platform, &type));
    MS_TRY(ms_layout_of(&graph->layouts, type, &layout));
    uint64_t old = ms_graph_old_site(graph, p->site);
    old = old ? ms_value_count_address(value, &graph->old_memory.space, old) : 0;
    return add_owned(p, ms_record_from(graph, p->site, MS_EDGE_USE_COUNT, address, layout), 1,
                     ms_graph_old_room(graph, old), &id);
}

/* Where a key keeps its characters, unless that is in its node. */
static ms_range key_storage(const ms_cursor *cursor, const ms_piece *piece, const ms_datum *key)
{
    const ms_value_type *map = cursor->value;
    ms_datum own = {MS_DATUM_PART, map->key, ms_piece_key_address(map, piece)};
    if (!key && (map->is_described ? ms_cursor_key(cursor, piece, &own)
                                   : map->key && ms_type_is_record(map->key) &&
                                         ms_datum_settle(&own, cursor->space)))
        key = &own;
    bool is_inside = key && key->storage.start - piece->start <
                                ms_max(piece->end, piece->address) - piece->start;
    return key && !is_inside ? key->storage : (ms_range){0};
}

/* A C string may be only borrowed, as from the value's own name. */
static ms_error *postpone_key(pass *p, const ms_piece *piece, const ms_datum *key,
                              const ms_piece *old)
{
    ms_graph *graph = p->graph;
    const ms_block *block = key->value - piece->start < piece->end - piece->start
                                ? NULL
                                : ms_blocks_find(graph->blocks, key->value);
    ms_datum before;
    if (!block || block->state != MS_BLOCK_USED || block->range.start != key->value ||
        key->length >= ms_range_size(block->range))
        return NULL;
    ms_waiting_key waiting = {
        ms_record_from(graph, p->site, MS_EDGE_STORAGE, key->value, p->site->layout),
        old->count && ms_cursor_key(&p->old.first, old, &before) ? before.value : 0};
    waiting.record.count = key->length + 1;
    waiting.record.is_certain = waiting.record.is_described = true;
    return MS_APPEND(&graph->keys, waiting);
}

ms_error *ms_graph_add_waiting_keys(ms_graph *graph)
{
    MS_EACH (key, &graph->keys) {
        const ms_block *block = ms_blocks_find(graph->blocks, key->record.address);
        ms_node_id id;
        if (graph->uses[block - graph->blocks->all.items].first)
            continue;
        MS_TRY(ms_graph_add(graph, &key->record, block, &id));
        MS_TRY(ms_graph_set_old(graph, id, ms_graph_old_room(graph, key->old)));
    }
    ms_array_free(&graph->keys);
    return NULL;
}

/* The characters of a key are the map's own, like the rest of the key. */
static ms_error *follow_key(pass *p, const ms_piece *piece, const ms_datum *key,
                            const ms_piece *old)
{
    ms_range storage = key_storage(&p->cursor, piece, key);
    if (!ms_range_size(storage))
        return key && key->kind == MS_DATUM_TEXT && p->cursor.value->is_described
                   ? postpone_key(p, piece, key, old)
                   : NULL;
    return add_storage(p, storage, 0,
                       old->count ? key_storage(&p->old.first, old, NULL) : (ms_range){0});
}

/* Storage is followed even where the entry that it comes with is idle. `old` may be null. */
static ms_error *follow_block(const pass *p, const ms_piece *piece, const ms_piece *old)
{
    if (!ms_range_size(piece->block))
        return NULL;
    const ms_block *before =
        old && old->count ? ms_blocks_find(p->graph->old->blocks, old->start) : NULL;
    return add_storage(p, piece->block, 0,
                       !old     ? piece->block
                       : before ? before->range
                                : (ms_range){0});
}

static ms_error *follow_slot(pass *p, const ms_piece *piece, bool *goes_on)
{
    ms_graph *graph = p->graph;
    const ms_value_type *container = p->cursor.value;
    ms_datum read;
    const ms_datum *key = ms_cursor_identity(&p->cursor, piece, &read) ? &read : NULL;
    ms_piece old = {0};
    ms_node_id id;
    if (key)
        MS_TRY(find_old_piece(p, piece, key, &old));
    MS_TRY(follow_block(p, piece, &old));
    ms_record record = ms_record_from(graph, p->site, MS_EDGE_SLOT, piece->address, p->element);
    record.ordinal = (uint32_t)piece->index;
    MS_TRY(add_owned(p, record, graph->slot_keys.count, range_from(p, &old, old.index), &id));
    if (!(*goes_on = id))
        return NULL;
    MS_TRY(MS_APPEND(&graph->slot_keys, piece->key));
    return key && container->kind == MS_VALUE_MAP ? follow_key(p, piece, key, &old) : NULL;
}

/* Clears `goes_on` at what has been found before, or cannot be the container's. */
static ms_error *follow_piece(pass *p, const ms_piece *piece, bool *goes_on)
{
    ms_graph *graph = p->graph;
    const ms_value_type *container = p->cursor.value;
    ms_datum read;
    const ms_datum *key = ms_cursor_key(&p->cursor, piece, &read) ? &read : NULL;
    ms_piece old;
    ms_node_id id;
    MS_TRY(find_old_piece(p, piece, key, &old));
    bool is_node = container->storage == MS_STORAGE_NODES;
    ms_range before = range_from(p, &old, is_node ? old.index : piece->index);
    if (ms_value_is_packed(container) && old.count)
        before.end = before.start + ms_bytes_with_old_bits(p->old.first.size, p->cursor.size);
    if (container->has_computed_values) {
        MS_TRY(add_storage(p, (ms_range){piece->start, piece->end}, 0, before));
        return key ? follow_key(p, piece, key, &old) : NULL;
    }

    ms_record record = ms_record_from(graph, p->site, is_node ? MS_EDGE_ENTRY : MS_EDGE_ELEMENTS,
                                      piece->start, p->element);
    record.ordinal = (uint32_t)piece->index;
    record.length_kind = piece->part;
    uint64_t head = piece->address - piece->start;
    uint64_t tail = piece->end ? piece->end - piece->address - container->element->size : 0;
    if (head >> MS_HEAD_BITS || old.address - old.start != head)
        before = (ms_range){0};
    MS_TRY(add_owned(p, record,
                     !is_node               ? piece->count
                     : head >> MS_HEAD_BITS ? UINT64_MAX
                                            : head | tail << MS_HEAD_BITS,
                     before, &id));
    /* Other paths may have come first to a description's nodes, but not without end. */
    *goes_on = id || (container->is_described &&
                      graph->repeats++ < 4 * graph->records.count + SPARE_REPEATS);
    return id && container->kind == MS_VALUE_MAP ? follow_key(p, piece, key, &old) : NULL;
}

/* The two sides of a ring wrap at different indexes, so a piece is cut where the old one ends. */
static ms_error *follow_ring_piece(pass *p, const ms_piece *whole, bool *goes_on)
{
    for (ms_piece rest = *whole, old; rest.count && *goes_on;) {
        ms_piece part = rest;
        MS_TRY(find_old_piece(p, &rest, NULL, &old));
        if (old.count)
            part.count = ms_min(rest.count, old.index + old.count - rest.index);
        MS_TRY(follow_piece(p, &part, goes_on));
        rest.start = rest.address += part.count * p->element->type->size;
        rest.index += part.count;
        rest.count -= part.count;
    }
    return NULL;
}

/* What is left of the storage from `used` bytes on. */
static ms_error *follow_spare(const pass *p, uint64_t used)
{
    const ms_cursor *cursor = &p->cursor;
    bool is_text = cursor->value->kind == MS_VALUE_TEXT;
    ms_range storage, before = {0};
    for (unsigned i = 0; ms_cursor_storage(cursor, i, &storage); i++) {
        if (p->has_old)
            ms_cursor_storage(&p->old.first, i, &before);
        storage.start += used;
        before.start = ms_min(before.start + used, before.end);
        /* Described text is one value, wherever its end was. */
        if (is_text && cursor->value->is_described && before.start == storage.start)
            before = ms_graph_old_room(p->graph, before.start);
        /* A short string and a table of one bucket keep their storage in the container itself. */
        if (storage.start - p->site->address >= p->site->layout->type->size)
            MS_TRY(add_storage(p, storage, is_text ? cursor->first - storage.start : 0, before));
    }
    return NULL;
}

/* What a rule could not make sense of is still a pointer, which says whose the block is. */
static ms_error *follow_nonsense(const pass *p)
{
    const ms_pointer_site *site = p->site;
    ms_target_room room;
    uint64_t value = 0;
    ms_node_id id;
    bool is_pointer = site->layout->type->kind == MS_TYPE_POINTER;
    if (is_pointer)
        ms_memory_read_pointer(&p->graph->snapshot->host, site->address, &value);
    bool is_on_heap = value && ms_graph_room(p->graph, value, &room);
    if (!site->layout->value->is_described ||
        (site->layout->value->kind == MS_VALUE_TEXT && !is_on_heap))
        return NULL;
    bool is_free = is_on_heap && room.block && ms_block_is_free(room.block);
    MS_TRY(add_fault(p, is_free ? MS_FAULT_FREED : MS_FAULT_NONSENSE, (ms_range){value, value}));
    if (!is_on_heap || !room.block || is_free)
        return NULL;
    ms_record record = ms_record_from(p->graph, site, MS_EDGE_VIA, value, site->layout);
    MS_TRY(ms_graph_add(p->graph, &record, room.block, &id));
    return ms_graph_set_old(p->graph, id, (ms_range){0});
}

bool ms_graph_needs_pieces(const ms_cursor *cursor)
{
    ms_cursor ahead = *cursor;
    ms_range storage;
    ms_piece first;
    if (ahead.value->kind == MS_VALUE_TEXT)
        return false;
    return !ahead.value->has_computed_values ||
           (ms_cursor_next(&ahead, &first) && ms_cursor_storage(&ahead, first.part, &storage) &&
            !ms_range_has(storage, first.start));
}

ms_error *ms_graph_follow_container(ms_graph *graph, const ms_pointer_site *site)
{
    const ms_value_type *container = site->layout->value;
    if (ms_value_is_shaped(container))
        return ms_graph_follow_shaped(graph, site);
    ms_cursor cursor;
    bool is_sound = ms_cursor_start(&cursor, container, &graph->memory.space, site->address);
    MS_AUTO(end_pass) pass p = {graph, site, cursor};
    if (!is_sound)
        return container->kind == MS_VALUE_POINTER ? follow_use_count(&p) : follow_nonsense(&p);
    if (container->count_method)
        MS_TRY(follow_use_count(&p));
    MS_TRY(ms_layout_target(&graph->layouts, site->layout, &p.element));
    start_old(&p);
    uint64_t used = 0;
    bool goes_on = p.element && ms_graph_needs_pieces(&p.cursor);
    bool has_slots = container->storage == MS_STORAGE_SLOTS;
    bool may_be_idle = graph->options.delta && (container->is_described || has_slots);
    for (ms_piece piece;
         goes_on && ms_cursor_next(&p.cursor, &piece) && piece.index <= UINT32_MAX;) {
        bool is_idle = false;
        if (may_be_idle && (piece.index >= BUSY_ENTRIES || graph->is_in_libraries))
            MS_TRY(ms_graph_is_idle_entry(graph, &p.cursor, &piece, p.element, &is_idle));
        if (is_idle)
            MS_TRY(follow_block(&p, &piece, NULL));
        if (!is_idle)
            MS_TRY((has_slots            ? follow_slot
                    : container->is_ring ? follow_ring_piece
                                         : follow_piece)(&p, &piece, &goes_on));
        else if (p.has_old && container->has_unique_keys)
            ms_matcher_pass(&p.old, &piece);
        if (ms_value_is_vector(container))
            used += piece.count * p.element->type->size;
        if (piece.index % POLL_INTERVAL == POLL_INTERVAL - 1)
            MS_TRY(ms_work_poll(graph->work));
    }
    if (p.cursor.is_broken)
        MS_TRY(add_fault(&p, MS_FAULT_NONSENSE, (ms_range){0}));
    return follow_spare(&p, used);
}
