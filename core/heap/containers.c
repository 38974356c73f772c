/* From a container to its elements and storage, and to the same elements on the old side. */
#include <xxhash.h>

#include "core/heap/internal.h"

enum {
    POLL_INTERVAL = 1024, /* elements */
    QUICK_KEY_SIZE = 64,  /* the most bytes of a key that are compared as they are */
};

typedef struct {
    uint64_t hash; /* of the key as a path has it */
    uint64_t start;
} keyed_node;

/* The container that the same path led to on the old side. */
typedef struct {
    ms_graph *graph;
    bool exists;
    ms_cursor first, cursor; /* the second keeps up with the new side's index */
    ms_piece piece;          /* the last that it gave */
    bool has_index;
    MS_ARRAY(keyed_node) index; /* made once a key is not in its old place */
    ms_text key, other_key;
} old_container;

static void free_old_container(old_container *old)
{
    ms_array_free(&old->index);
    ms_text_free(&old->key);
    ms_text_free(&old->other_key);
}

static void open_old(old_container *old, const ms_pointer_site *site)
{
    ms_graph *graph = old->graph;
    uint64_t address = ms_graph_old_site(graph, site);
    old->exists = address && ms_cursor_open(&old->first, site->layout->value,
                                            &graph->old_memory.space, address);
    old->cursor = old->first;
}

/* From the element with this index to the end of its piece; for a node, from its links. */
static ms_range find_by_position(old_container *old, uint64_t index)
{
    ms_piece *piece = &old->piece;
    while (old->exists && piece->index + piece->count <= index)
        if (!ms_cursor_next(&old->cursor, piece)) {
            *piece = (ms_piece){0};
            old->cursor.index = old->cursor.size;
            return (ms_range){0};
        }
    if (!old->exists)
        return (ms_range){0};
    uint64_t size = old->first.value->element->size;
    return (ms_range){piece->start + (index - piece->index) * size,
                      piece->address + piece->count * size};
}

static uint64_t hash_key(const ms_text *key)
{
    return XXH3_64bits(key->data, key->length);
}

static int compare_keyed(const void *a, const void *b)
{
    return MS_ORDER(((const keyed_node *)a)->hash, ((const keyed_node *)b)->hash);
}

static bool read_old_key(old_container *old, uint64_t start)
{
    const ms_value_type *map = old->first.value;
    return ms_value_key_step(map->key, old->first.space, start + map->key_offset, &old->other_key)
        .kind;
}

static bool has_key(old_container *old, uint64_t start)
{
    return read_old_key(old, start) &&
           strcmp(ms_text_string(&old->key), ms_text_string(&old->other_key)) == 0;
}

static ms_error *make_index(old_container *old)
{
    ms_cursor cursor = old->first;
    old->has_index = true;
    for (ms_piece piece; ms_cursor_next(&cursor, &piece);) {
        MS_TRY(ms_work_poll(old->graph->work));
        if (read_old_key(old, piece.start))
            MS_TRY(MS_APPEND(&old->index, (keyed_node){hash_key(&old->other_key), piece.start}));
    }
    MS_SORT(&old->index, compare_keyed);
    return NULL;
}

/* Spares spelling the keys where they are numbers, or the node has stayed as it was. */
static bool has_same_key_bytes(const old_container *old, uint64_t before, uint64_t after)
{
    const ms_value_type *map = old->first.value;
    uint8_t a[QUICK_KEY_SIZE], b[QUICK_KEY_SIZE];
    size_t size = map->key->size;
    return size <= sizeof a && !ms_type_is_record(map->key) &&
           ms_memory_read(old->graph->old_memory.memory, before + map->key_offset, a, size) &&
           ms_memory_read(old->graph->memory.memory, after + map->key_offset, b, size) &&
           memcmp(a, b, size) == 0;
}

/* Where the subscript that the piece has on the new side led on the old one. */
static ms_error *find_old_piece(old_container *old, const ms_piece *piece, ms_range *out)
{
    const ms_value_type *value = old->first.value;
    *out = find_by_position(old, piece->index);
    if (!old->exists || !value->key || !value->has_unique_keys ||
        (out->start && has_same_key_bytes(old, out->start, piece->start)) ||
        !ms_value_key_step(value->key, &old->graph->memory.space, piece->start + value->key_offset,
                           &old->key)
             .kind ||
        (out->start && has_key(old, out->start)))
        return ms_text_check(&old->key);
    if (!old->has_index)
        MS_TRY(make_index(old));
    const keyed_node *found = old->index.count
                                  ? bsearch(&(keyed_node){hash_key(&old->key)}, old->index.items,
                                            old->index.count, sizeof *found, compare_keyed)
                                  : NULL;
    *out = (ms_range){0};
    if (found && has_key(old, found->start))
        *out =
            (ms_range){found->start, found->start + value->element_offset + value->element->size};
    MS_TRY(ms_text_check(&old->other_key));
    return ms_text_check(&old->key);
}

/* `added` says whether it is new, and lies where a container's memory can. */
static ms_error *add_owned(ms_graph *graph, ms_record record, uint64_t count, ms_range old,
                           bool *added)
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
    return ms_graph_set_old(graph, id, old);
}

static ms_error *follow_use_count(ms_graph *graph, const ms_pointer_site *site)
{
    const ms_value_type *value = site->layout->value;
    uint64_t address = ms_value_count_address(value, &graph->memory.space, site->address);
    const ms_type *type;
    ms_layout *layout;
    bool added;
    if (!address)
        return NULL;
    MS_TRY(ms_types_builtin(ms_module_set_types(graph->snapshot->module_set), "int",
                            graph->snapshot->host.platform, &type));
    MS_TRY(ms_layout_of(&graph->layouts, type, &layout));
    uint64_t old = ms_graph_old_site(graph, site);
    old = old ? ms_value_count_address(value, &graph->old_memory.space, old) : 0;
    return add_owned(graph, ms_record_from(graph, site, MS_EDGE_USE_COUNT, address, layout), 1,
                     ms_graph_old_room(graph, old), &added);
}

/* The characters of a long key are the map's own, like the rest of the key. */
static ms_error *follow_key(ms_graph *graph, const ms_pointer_site *site,
                            const ms_value_type *string, uint64_t node, ms_range old_node)
{
    const ms_value_type *map = site->layout->value;
    uint64_t key = node + map->key_offset;
    ms_cursor cursor, old;
    bool added;
    if (!ms_cursor_open(&cursor, string, &graph->memory.space, key) ||
        cursor.storage.start - key < map->key->size)
        return NULL;
    if (!ms_range_size(old_node) ||
        !ms_cursor_open(&old, string, &graph->old_memory.space, old_node.start + map->key_offset))
        old.storage = (ms_range){0};
    return add_owned(
        graph, ms_record_from(graph, site, MS_EDGE_STORAGE, cursor.storage.start, site->layout),
        ms_range_size(cursor.storage), old.storage, &added);
}

/* What is left of the storage from `used` bytes on. */
static ms_error *follow_spare(ms_graph *graph, const ms_pointer_site *site, ms_range storage,
                              uint64_t used, const old_container *old)
{
    ms_range before = old->exists ? old->first.storage : (ms_range){0};
    bool added;
    storage.start += used;
    before.start = ms_min(before.start + used, before.end);
    /* A short string and a table of one bucket keep their storage in the container itself. */
    if (storage.start - site->address < site->layout->type->size)
        return NULL;
    return add_owned(graph,
                     ms_record_from(graph, site, MS_EDGE_STORAGE, storage.start, site->layout),
                     ms_range_size(storage), before, &added);
}

ms_error *ms_graph_follow_container(ms_graph *graph, const ms_pointer_site *site)
{
    const ms_value_type *container = site->layout->value;
    if (container->kind == MS_VALUE_POINTER)
        return follow_use_count(graph, site);
    ms_cursor cursor;
    ms_layout *element;
    if (!ms_cursor_open(&cursor, container, &graph->memory.space, site->address))
        return NULL;
    MS_TRY(ms_layout_target(&graph->layouts, site->layout, &element));
    MS_AUTO(free_old_container) old_container old = {graph};
    open_old(&old, site);
    const ms_value_type *key =
        container->key ? ms_value_type_of(container->key, cursor.space->platform) : NULL;
    uint64_t used = 0;
    bool added = element && container->kind != MS_VALUE_TEXT;
    for (ms_piece piece; added && ms_cursor_next(&cursor, &piece) && piece.index <= UINT32_MAX;) {
        bool is_node = container->storage == MS_STORAGE_NODES;
        ms_record record = ms_record_from(graph, site, is_node ? MS_EDGE_ENTRY : MS_EDGE_ELEMENTS,
                                          piece.start, element);
        record.ordinal = (uint32_t)piece.index;
        ms_range before;
        MS_TRY(find_old_piece(&old, &piece, &before));
        MS_TRY(add_owned(graph, record, is_node ? piece.address - piece.start : piece.count, before,
                         &added));
        if (added && ms_value_is(key, MS_VALUE_TEXT))
            MS_TRY(follow_key(graph, site, key, piece.start, before));
        if (ms_value_is_vector(container))
            used += piece.count * element->type->size;
        if (piece.index % POLL_INTERVAL == POLL_INTERVAL - 1)
            MS_TRY(ms_work_poll(graph->work));
    }
    return follow_spare(graph, site, cursor.storage, used, &old);
}
