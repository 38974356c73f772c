/*
 * libstdc++'s containers, optionals and smart pointers. Each is recognised by the names and types
 * of its fields, so a version with another layout is left to be shown field by field.
 */
#include "core/value/fields.h"

enum {
    SEARCH_DEPTH = 7,    /* of bases and template arguments */
    LOCAL_CAPACITY = 15, /* of a string that has not left its own object */
    TREE_HEIGHT_LIMIT = 128,
};

/* The fields that are read, each one word wide. A value type's details are their offsets. */
enum {
    FIRST, /* the first element, character or node; an optional's flag; a block of counts */
    END,   /* where elements end, or how many they are */
    STORAGE,
    CAPACITY,
    FIRST_SLOT, /* the rest are a deque's */
    FIRST_LIMIT,
    LAST_SLOT,
    LAST_BASE,
    FIELD_COUNT,
};

/* A cursor's state. */
enum {
    NEXT,        /* node or element */
    LANDMARK,    /* a node that was passed: meeting it again is a cycle */
    SLOT,        /* in a deque's map */
    BUFFER_SIZE, /* of a deque */
};

/* The words of a node. */
enum {
    PREVIOUS = 1, /* in a list */
    PARENT = 1,   /* in a tree */
    LEFT,
    RIGHT,
};

typedef struct {
    ms_storage storage;
    ms_value_ops ops;
    const char *fields[FIELD_COUNT];
    /* For nodes: the member that knows their type, the member of that which allocates them, and
     * the number of words before the element. */
    const char *table, *allocating;
    unsigned links;
} layout;

static uint64_t field_address(const ms_value_type *value, uint64_t address, unsigned field)
{
    return address + ((const uint64_t *)value->details)[field];
}

static bool read_optional(const ms_value_type *value, ms_space *space, uint64_t address,
                          ms_contents *out)
{
    if (!ms_space_read_unsigned(space, field_address(value, address, FIRST), 1, &out->tag))
        return false;
    if (out->tag)
        out->part = (ms_part){value->element, address + value->element_offset,
                              .step = {MS_STEP_METHOD, value->method}};
    else
        out->label = "nullopt";
    return out->tag <= 1;
}

static uint64_t find_use_count(const ms_value_type *value, ms_space *space, uint64_t address)
{
    uint64_t block = ms_word_at(space, field_address(value, address, FIRST), 0);
    return block ? block + space->platform.pointer_size : 0;
}

/* Reads the first `count` fields, and takes the second for the size. */
static bool read_fields(ms_cursor *cursor, uint64_t address, unsigned count, uint64_t *field)
{
    for (unsigned i = 0; i < count; i++)
        if (!ms_space_read_pointer(cursor->space, field_address(cursor->value, address, i),
                                   &field[i]))
            return false;
    cursor->first = cursor->state[NEXT] = field[FIRST];
    cursor->size = field[END];
    return true;
}

static bool open_vector(ms_cursor *cursor, uint64_t address)
{
    uint64_t field[CAPACITY + 1], unit = cursor->value->element->size;
    if (!read_fields(cursor, address, MS_COUNT(field), field))
        return false;
    uint64_t first = field[FIRST], end = field[END], limit = field[CAPACITY];
    cursor->end = end;
    cursor->size = (end - first) / unit;
    cursor->storage = (ms_range){first, limit};
    return first <= end && end <= limit && (first || !limit) && (end - first) % unit == 0 &&
           (limit - first) % unit == 0;
}

static bool open_string(ms_cursor *cursor, uint64_t address)
{
    uint64_t field[CAPACITY + 1];
    if (!read_fields(cursor, address, MS_COUNT(field), field))
        return false;
    bool is_local = field[FIRST] == field_address(cursor->value, address, CAPACITY);
    uint64_t capacity = is_local ? LOCAL_CAPACITY : field[CAPACITY];
    cursor->end = cursor->first + cursor->size;
    return field[FIRST] && cursor->size <= capacity && capacity < UINT64_MAX &&
           ms_cursor_set_storage(cursor, field[FIRST], capacity + 1, 1);
}

static bool open_deque(ms_cursor *cursor, uint64_t address)
{
    uint64_t field[FIELD_COUNT];
    if (!read_fields(cursor, address, MS_COUNT(field), field))
        return false;
    uint64_t word = cursor->space->platform.pointer_size, unit = cursor->value->element->size;
    uint64_t first_slot = field[FIRST_SLOT], last_slot = field[LAST_SLOT];
    if (!ms_cursor_set_storage(cursor, field[STORAGE], field[CAPACITY], word) ||
        !ms_range_has(cursor->storage, first_slot) || !ms_range_has(cursor->storage, last_slot) ||
        first_slot > last_slot)
        return false;
    uint64_t base = ms_word_at(cursor->space, first_slot, 0), total;
    uint64_t buffer_size = field[FIRST_LIMIT] - base;
    uint64_t before = field[FIRST] - base;
    uint64_t after = field[END] - field[LAST_BASE];
    if (buffer_size > ms_max(unit, 1 << 20) || buffer_size % unit || before >= buffer_size ||
        after >= buffer_size || before % unit ||
        __builtin_mul_overflow((last_slot - first_slot) / word, buffer_size, &total) ||
        total + after < before)
        return false;
    cursor->end = field[END];
    cursor->state[SLOT] = first_slot;
    cursor->state[BUFFER_SIZE] = buffer_size;
    cursor->size = (total + after - before) / unit;
    return true;
}

static bool next_buffer(ms_cursor *cursor, ms_piece *out)
{
    uint64_t *state = cursor->state;
    uint64_t used = state[NEXT] - ms_word_at(cursor->space, state[SLOT], 0);
    uint64_t room = (state[BUFFER_SIZE] - used) / cursor->value->element->size;
    out->start = out->address = state[NEXT];
    out->count = ms_min(out->count, room);
    state[SLOT] += cursor->space->platform.pointer_size;
    state[NEXT] = ms_word_at(cursor->space, state[SLOT], 0);
    return out->start && used < state[BUFFER_SIZE] && room;
}

static bool open_list(ms_cursor *cursor, uint64_t address)
{
    uint64_t field[END + 1], head = field_address(cursor->value, address, FIRST);
    return read_fields(cursor, address, MS_COUNT(field), field) &&
           ms_word_at(cursor->space, field[FIRST], PREVIOUS) == head &&
           !cursor->size == (field[FIRST] == head);
}

static bool is_unlinked(ms_space *space, uint64_t node)
{
    uint64_t next;
    return ms_space_read_pointer(space, node, &next) && ms_word_at(space, next, PREVIOUS) != node;
}

static bool open_tree(ms_cursor *cursor, uint64_t address)
{
    ms_space *space = cursor->space;
    uint64_t field[END + 1], word = space->platform.pointer_size;
    uint64_t head = field_address(cursor->value, address, FIRST) - LEFT * word;
    return read_fields(cursor, address, MS_COUNT(field), field) &&
           (cursor->size ? ms_word_at(space, ms_word_at(space, head, PARENT), PARENT) == head
                         : field[FIRST] == head);
}

static bool open_hash(ms_cursor *cursor, uint64_t address)
{
    uint64_t field[CAPACITY + 1];
    return read_fields(cursor, address, MS_COUNT(field), field) && field[STORAGE] &&
           field[CAPACITY] && !cursor->size == !field[FIRST] &&
           ms_cursor_set_storage(cursor, field[STORAGE], field[CAPACITY],
                                 cursor->space->platform.pointer_size);
}

/* For nodes whose first word leads to the next. */
static bool next_node(ms_cursor *cursor, ms_piece *out)
{
    uint64_t *state = cursor->state, node = state[NEXT];
    if (!node || ms_is_cycle(&state[LANDMARK], cursor->index, node) ||
        !ms_space_read_pointer(cursor->space, node, &state[NEXT]))
        return false;
    *out = (ms_piece){node, node + cursor->value->element_offset, out->index, 1};
    return true;
}

/* 0 if the tree is too high to be one. */
static uint64_t tree_successor(ms_space *space, uint64_t node)
{
    uint64_t next = ms_word_at(space, node, RIGHT);
    for (unsigned height = 0; next && height < TREE_HEIGHT_LIMIT; height++) {
        uint64_t left = ms_word_at(space, next, LEFT);
        if (!left)
            return next;
        next = left;
    }
    for (unsigned height = 0; !next && height < TREE_HEIGHT_LIMIT; height++) {
        uint64_t parent = ms_word_at(space, node, PARENT);
        if (ms_word_at(space, parent, RIGHT) != node)
            return parent;
        node = parent;
    }
    return 0;
}

static bool next_tree_node(ms_cursor *cursor, ms_piece *out)
{
    if (!next_node(cursor, out))
        return false;
    cursor->state[NEXT] = tree_successor(cursor->space, out->start);
    return true;
}

/* The node type is named only in the arguments of the allocator, which is a base. */
static bool find_storage(const ms_type *type, unsigned depth, uint64_t *offset)
{
    if (!type || !depth || !ms_starts_with(type->canonical->name, "std::"))
        return false;
    if (strstr(type->canonical->name, "_node<") && ms_field_find(type, "_M_storage", offset))
        return true;
    bool is_allocator = ms_starts_with(type->canonical->name, "std::allocator<") ||
                        ms_starts_with(type->canonical->name, "std::__new_allocator<");
    if (is_allocator && find_storage(ms_type_argument(type, 0), depth - 1, offset))
        return true;
    for (uint32_t i = 0; i < ms_min(type->member_count, 8); i++)
        if (type->members[i].is_base && find_storage(type->members[i].type, depth - 1, offset))
            return true;
    return false;
}

static bool complete_nodes(const layout *shape, const ms_type *type, uint64_t word,
                           ms_value_type *out)
{
    uint64_t offset;
    const ms_type *table = ms_field_find(type, shape->table, &offset);
    const ms_type *value = ms_type_argument(table, out->kind == MS_VALUE_SEQUENCE ? 0 : 1);
    if (!value)
        return false;
    if (!find_storage(ms_field_find(table, shape->allocating, &offset), SEARCH_DEPTH, &offset)) {
        /* It follows the links, unless its size leaves room for a stricter alignment. */
        offset = shape->links * word;
        if (!value->size || offset % (value->size & -value->size))
            return false;
    }
    out->element = value;
    if (out->kind == MS_VALUE_MAP) {
        out->key = ms_field_find(value, "first", &out->key_offset);
        out->element = ms_field_find(value, "second", &out->element_offset);
    }
    out->key_offset += offset;
    out->element_offset += offset;
    return out->kind != MS_VALUE_MAP || out->key;
}

static bool complete_buffer(const layout *shape, const ms_type *type, ms_value_type *out)
{
    uint64_t offset;
    const ms_type *first = ms_field_find(type, shape->fields[FIRST], &offset);
    out->element = first->kind == MS_TYPE_POINTER ? ms_type_pointee(first) : NULL;
    return out->element && (out->kind != MS_VALUE_TEXT || out->element->is_char);
}

/* A unique_ptr keeps its pointer as element 0 of a tuple, and its deleter under the same name. */
static const ms_type *find_head(const ms_type *type, unsigned depth, uint64_t *offset)
{
    if (ms_starts_with(type->canonical->name, "std::_Head_base<0"))
        return ms_field_find(type, "_M_head_impl", offset);
    for (uint32_t i = 0; depth && i < ms_min(type->member_count, 4); i++) {
        const ms_member *member = &type->members[i];
        const ms_type *head = member->is_base ? find_head(member->type, depth - 1, offset) : NULL;
        if (head) {
            *offset += member->offset;
            return head;
        }
    }
    return NULL;
}

static bool complete_pointer(const layout *shape, const ms_type *type, uint64_t word,
                             ms_value_type *out)
{
    if (shape->ops.count_address) {
        out->element = ms_field_find(type, "_M_ptr", &out->element_offset);
        out->count_method = "use_count";
    } else {
        uint64_t offset;
        const ms_type *tuple = ms_field_find(type, "_M_t._M_t", &offset);
        out->element = tuple ? find_head(tuple, SEARCH_DEPTH, &out->element_offset) : NULL;
        out->element_offset += offset;
    }
    const ms_type *owned = ms_type_argument(type, 0);
    out->owns_array = owned ? owned->kind == MS_TYPE_ARRAY : !!strstr(type->canonical->name, "[]");
    return out->element && out->element->kind == MS_TYPE_POINTER && out->element->size == word;
}

static bool complete_array(const ms_type *type, ms_value_type *out)
{
    out->element = ms_field_find(type, "_M_elems", &out->element_offset);
    return out->element && out->element->kind == MS_TYPE_ARRAY;
}

static bool complete_optional(const ms_type *type, uint64_t *offsets, ms_value_type *out)
{
    out->element = ms_field_find(type, "_M_payload._M_payload._M_value", &out->element_offset);
    out->method = "value";
    return ms_field_find(type, "_M_payload._M_engaged", &offsets[FIRST]) != NULL;
}

static bool complete(const layout *shape, const ms_type *type, uint64_t word, uint64_t *offsets,
                     ms_value_type *out)
{
    for (size_t i = 0; i < FIELD_COUNT && shape->fields[i]; i++) {
        if (!ms_field_find_word(type, shape->fields[i], word, &offsets[i]))
            return false;
    }
    if (out->kind == MS_VALUE_WRAPPER)
        return complete_array(type, out);
    if (out->kind == MS_VALUE_VARIANT)
        return complete_optional(type, offsets, out);
    if (out->kind == MS_VALUE_POINTER)
        return complete_pointer(shape, type, word, out);
    return shape->storage == MS_STORAGE_NODES ? complete_nodes(shape, type, word, out)
                                              : complete_buffer(shape, type, out);
}

static const layout vector = {
    .ops = {.open = open_vector},
    .fields = {"_M_impl._M_start", "_M_impl._M_finish", "_M_impl._M_start",
               "_M_impl._M_end_of_storage"},
};
static const layout string = {
    .ops = {.open = open_string},
    .fields = {"_M_dataplus._M_p", "_M_string_length", "_M_dataplus._M_p", "_M_allocated_capacity"},
};
static const layout deque = {
    .storage = MS_STORAGE_SEGMENTED,
    .ops = {.open = open_deque, .next = next_buffer},
    .fields = {"_M_impl._M_start._M_cur", "_M_impl._M_finish._M_cur", "_M_impl._M_map",
               "_M_impl._M_map_size", "_M_impl._M_start._M_node", "_M_impl._M_start._M_last",
               "_M_impl._M_finish._M_node", "_M_impl._M_finish._M_first"},
};
static const layout list = {
    .storage = MS_STORAGE_NODES,
    .ops = {.open = open_list, .next = next_node, .is_unlinked = is_unlinked},
    .fields = {"_M_impl._M_node._M_next", "_M_impl._M_node._M_size"},
    .table = "",
    .allocating = "_M_impl",
    .links = 2,
};
static const layout tree = {
    .storage = MS_STORAGE_NODES,
    .ops = {.open = open_tree, .next = next_tree_node},
    .fields = {"_M_t._M_impl._M_header._M_left", "_M_t._M_impl._M_node_count"},
    .table = "_M_t",
    .allocating = "_M_impl",
    .links = 4,
};
static const layout hash = {
    .storage = MS_STORAGE_NODES,
    .ops = {.open = open_hash, .next = next_node},
    .fields = {"_M_h._M_before_begin._M_nxt", "_M_h._M_element_count", "_M_h._M_buckets",
               "_M_h._M_bucket_count"},
    .table = "_M_h",
    .allocating = "",
    .links = 1,
};
static const layout optional = {.ops = {.contents = read_optional}};
static const layout shared = {.ops = {.count_address = find_use_count},
                              .fields = {"_M_refcount._M_pi"}};
static const layout plain = {0};

typedef struct {
    const char *name;
    ms_value_kind kind;
    bool has_unique_keys;
    const layout *layout;
} family;

static const family families[] = {
    {"vector<", MS_VALUE_SEQUENCE, false, &vector},
    {"basic_string<", MS_VALUE_TEXT, false, &string},
    {"deque<", MS_VALUE_SEQUENCE, false, &deque},
    {"list<", MS_VALUE_SEQUENCE, false, &list},
    {"map<", MS_VALUE_MAP, true, &tree},
    {"multimap<", MS_VALUE_MAP, false, &tree},
    {"set<", MS_VALUE_SET, false, &tree},
    {"multiset<", MS_VALUE_SET, false, &tree},
    {"unordered_map<", MS_VALUE_MAP, true, &hash},
    {"unordered_multimap<", MS_VALUE_MAP, false, &hash},
    {"unordered_set<", MS_VALUE_SET, false, &hash},
    {"unordered_multiset<", MS_VALUE_SET, false, &hash},
    {"array<", MS_VALUE_WRAPPER, false, &plain},
    {"optional<", MS_VALUE_VARIANT, false, &optional},
    {"unique_ptr<", MS_VALUE_POINTER, false, &plain},
    {"shared_ptr<", MS_VALUE_POINTER, false, &shared},
};

static const family *family_of(const ms_type *type)
{
    const char *name = type->canonical->name;
    if (type->kind != MS_TYPE_STRUCT || !ms_starts_with(name, "std::"))
        return NULL;
    name += strlen(ms_starts_with(name, "std::__cxx11::") ? "std::__cxx11::" : "std::");
    for (size_t i = 0; i < MS_COUNT(families); i++)
        if (ms_starts_with(name, families[i].name))
            return &families[i];
    return NULL;
}

static bool recognise(const ms_type *type, ms_platform platform, ms_arena *arena,
                      ms_value_type *out)
{
    const family *named = family_of(type);
    if (!named)
        return false;
    uint64_t offsets[FIELD_COUNT] = {0};
    *out = (ms_value_type){named->kind, named->layout->storage,
                           .has_unique_keys = named->has_unique_keys, .ops = &named->layout->ops};
    if (!complete(named->layout, type, platform.pointer_size, offsets, out) || !out->element ||
        !out->element->size)
        return false;
    return ms_value_keep_details(out, arena, offsets, sizeof offsets);
}

/* Iterators, views and weak pointers. */
static bool is_observer(const ms_type *type)
{
    const char *name = type->canonical->name;
    if (!ms_starts_with(name, "std::") && !ms_starts_with(name, "__gnu_cxx::"))
        return false;
    char head[64] = "";
    memcpy(head, name, ms_min(strcspn(name, "<") + (strchr(name, '<') != NULL), sizeof head - 1));
    return (strcasestr(head, "iterator<") || strcasestr(head, "_ptr<") ||
            strcasestr(head, "view<")) &&
           !strstr(head, "unique") && !strstr(head, "shared");
}

const ms_value_provider ms_libstdcxx_provider = {recognise, is_observer};
