/*
 * BTreeMap and BTreeSet. A node has an array of keys, one of values, and above the leaves one of
 * children. A child must point back at its own place, so no node is met twice.
 */
#include "core/value/rust/internal.h"

enum {
    HEIGHT_LIMIT = 32,
    INDEX_SIZE = 2,
};

typedef struct {
    uint64_t root, height, length;               /* offsets in the map */
    uint64_t parent, place, count, keys, values; /* in a node */
    uint64_t leaf_size, capacity, key_size;
} layout;

/* A cursor's state: the entry that was last given, or the first. */
enum {
    NODE,
    INDEX,
    COUNT, /* of that node's entries */
    HEIGHT,
    ROOT_HEIGHT,
};

static bool enter(ms_cursor *cursor, uint64_t node, uint64_t index)
{
    const layout *shape = cursor->value->details;
    uint64_t *state = cursor->state;
    state[NODE] = node;
    state[INDEX] = index;
    return ms_space_read_unsigned(cursor->space, node + shape->count, INDEX_SIZE, &state[COUNT]) &&
           state[COUNT] <= shape->capacity;
}

static bool read_parent(const ms_cursor *cursor, uint64_t node, uint64_t *parent, uint64_t *place)
{
    const layout *shape = cursor->value->details;
    return ms_space_read_pointer(cursor->space, node + shape->parent, parent) &&
           ms_space_read_unsigned(cursor->space, node + shape->place, INDEX_SIZE, place);
}

/* To the first entry of the first leaf under the child at the cursor's index. */
static bool descend(ms_cursor *cursor)
{
    const layout *shape = cursor->value->details;
    uint64_t *state = cursor->state, parent, place;
    for (; state[HEIGHT]; state[HEIGHT]--) {
        uint64_t child = ms_word_in(cursor->space, state[NODE] + shape->leaf_size, state[INDEX]);
        if (!read_parent(cursor, child, &parent, &place) || parent != state[NODE] ||
            place != state[INDEX] || !enter(cursor, child, 0) || !state[COUNT])
            return false;
    }
    return true;
}

static ms_range node_range(const ms_cursor *cursor)
{
    const layout *shape = cursor->value->details;
    uint64_t children = cursor->state[HEIGHT] ? shape->capacity + 1 : 0;
    return (ms_range){cursor->state[NODE], cursor->state[NODE] + shape->leaf_size +
                                               children * cursor->space->platform.pointer_size};
}

static bool open_tree(ms_cursor *cursor, uint64_t address)
{
    const layout *shape = cursor->value->details;
    uint64_t *state = cursor->state, root, parent, place;
    if (!ms_space_read_pointer(cursor->space, address + shape->root, &root) ||
        !ms_space_read_pointer(cursor->space, address + shape->length, &cursor->size))
        return false;
    if (!root)
        return !cursor->size;
    state[ROOT_HEIGHT] = state[HEIGHT] = ms_word_in(cursor->space, address + shape->height, 0);
    if (state[HEIGHT] > HEIGHT_LIMIT || !read_parent(cursor, root, &parent, &place) || parent ||
        !enter(cursor, root, 0))
        return false;
    cursor->storage = node_range(cursor);
    return state[HEIGHT] ? state[COUNT] && state[COUNT] < cursor->size && descend(cursor)
                         : state[COUNT] == cursor->size;
}

static bool advance(ms_cursor *cursor)
{
    uint64_t *state = cursor->state, parent, place;
    state[INDEX]++;
    if (state[HEIGHT])
        return descend(cursor);
    while (state[INDEX] >= state[COUNT])
        if (state[HEIGHT]++ == state[ROOT_HEIGHT] ||
            !read_parent(cursor, state[NODE], &parent, &place) || !enter(cursor, parent, place))
            return false;
    return true;
}

static bool next_entry(ms_cursor *cursor, ms_piece *out)
{
    const layout *shape = cursor->value->details;
    const uint64_t *state = cursor->state;
    if (out->index && !advance(cursor))
        return false;
    out->start = out->address =
        state[NODE] + shape->values + state[INDEX] * cursor->value->element->size;
    out->key = state[NODE] + shape->keys + state[INDEX] * shape->key_size;
    out->count = 1;
    if (!state[INDEX] && state[HEIGHT] < state[ROOT_HEIGHT])
        out->block = node_range(cursor);
    return true;
}

static bool is_index(const ms_type *type)
{
    return type && type->size == INDEX_SIZE;
}

static bool is_array_of(const ms_type *array, const ms_type *element, uint64_t count)
{
    return array && array->size == count * element->size;
}

static bool find_node(const ms_type *node, ms_platform platform, const ms_type *key,
                      const ms_type *value, layout *shape)
{
    const ms_type *keys = ms_field_find(node, "keys", &shape->keys);
    const ms_type *parent = ms_field_find(node, "parent", &shape->parent);
    if (!keys || !keys->count || !parent || parent->size != platform.pointer_size)
        return false;
    shape->capacity = keys->count;
    shape->leaf_size = node->size;
    shape->key_size = key->size;
    shape->values = shape->keys;
    return is_array_of(keys, key, keys->count) &&
           (!value->size ||
            is_array_of(ms_field_find(node, "vals", &shape->values), value, keys->count)) &&
           is_index(ms_field_find(node, "parent_idx", &shape->place)) &&
           is_index(ms_field_find(node, "len", &shape->count));
}

bool ms_rust_recognise_btree(const ms_type *type, ms_platform platform, ms_arena *arena,
                             ms_value_type *out)
{
    static const ms_value_ops ops = {.open = open_tree, .next = next_entry};
    uint64_t at = 0, tag;
    if (ms_rust_is_named(type, "alloc::collections::btree::set::BTreeSet<"))
        type = ms_field_find(type, "map", &at);
    if (!type || at || !ms_rust_is_named(type, "alloc::collections::btree::map::BTreeMap<"))
        return false;
    layout shape;
    const ms_type *key = ms_type_argument(type, 0), *value = ms_type_argument(type, 1);
    const ms_type *root = ms_rust_find_word(type, "root.Some.0.node", platform, &shape.root);
    out->ops = &ops;
    return root && ms_rust_set_entry_types(out, key, value) &&
           ms_field_find(type, "root." MS_RUST_TAG, &tag) && tag == shape.root &&
           ms_rust_find_word(type, "root.Some.0.height", platform, &shape.height) &&
           ms_rust_find_word(type, "length", platform, &shape.length) &&
           find_node(ms_type_pointee(root), platform, key, value, &shape) &&
           ms_value_keep_details(out, arena, &shape, sizeof shape);
}
