/* Reads containers that containers.c has recognised. */
#include <inttypes.h>

#include "core/types/value.h"
#include "core/value/containers.h"

enum {
    LOCAL_CAPACITY = 15, /* of a string that has not left its own object */
    TREE_HEIGHT_LIMIT = 128,
    KEY_LIMIT = 48, /* characters */
};

/* The words of a tree's node. */
enum {
    PARENT = 1,
    LEFT,
    RIGHT,
};

bool ms_optional_read(const ms_container *optional, ms_space *space, uint64_t address,
                      bool *engaged)
{
    uint64_t flag = 2;
    ms_space_read_unsigned(space, address + optional->fields[MS_FIELD_FIRST], 1, &flag);
    *engaged = flag == 1;
    return flag <= 1;
}

static uint64_t word_at(ms_space *space, uint64_t address, uint64_t index)
{
    uint64_t value;
    return ms_space_read_pointer(space, address + index * space->platform.pointer_size, &value)
               ? value
               : 0;
}

uint64_t ms_shared_count_address(const ms_container *shared, ms_space *space, uint64_t address)
{
    uint64_t block = word_at(space, address + shared->fields[MS_FIELD_FIRST], 0);
    return block ? block + space->platform.pointer_size : 0;
}

static bool set_storage(ms_cursor *cursor, uint64_t start, uint64_t count, uint64_t unit)
{
    uint64_t size;
    cursor->storage.start = start;
    return !__builtin_mul_overflow(count, unit, &size) &&
           !__builtin_add_overflow(start, size, &cursor->storage.end);
}

static bool open_vector(ms_cursor *cursor, const uint64_t *field)
{
    uint64_t unit = cursor->container->element->size, first = field[MS_FIELD_FIRST];
    uint64_t end = field[MS_FIELD_END], limit = field[MS_FIELD_CAPACITY];
    cursor->size = (end - first) / unit;
    cursor->storage = (ms_range){first, limit};
    return first <= end && end <= limit && (first || !limit) && (end - first) % unit == 0 &&
           (limit - first) % unit == 0;
}

static bool open_string(ms_cursor *cursor, uint64_t address, const uint64_t *field)
{
    uint64_t first = field[MS_FIELD_FIRST];
    bool is_local = first == address + cursor->container->fields[MS_FIELD_CAPACITY];
    uint64_t capacity = is_local ? LOCAL_CAPACITY : field[MS_FIELD_CAPACITY];
    return first && cursor->size <= capacity && capacity < UINT64_MAX &&
           set_storage(cursor, first, capacity + 1, 1);
}

static bool open_deque(ms_cursor *cursor, const uint64_t *field)
{
    uint64_t word = cursor->space->platform.pointer_size, unit = cursor->container->element->size;
    uint64_t first_slot = field[MS_FIELD_FIRST_SLOT], last_slot = field[MS_FIELD_LAST_SLOT];
    if (!set_storage(cursor, field[MS_FIELD_STORAGE], field[MS_FIELD_CAPACITY], word) ||
        !ms_range_has(cursor->storage, first_slot) || !ms_range_has(cursor->storage, last_slot) ||
        first_slot > last_slot)
        return false;
    uint64_t base = word_at(cursor->space, first_slot, 0), total;
    uint64_t buffer_size = field[MS_FIELD_FIRST_LIMIT] - base;
    uint64_t before = field[MS_FIELD_FIRST] - base;
    uint64_t after = field[MS_FIELD_END] - field[MS_FIELD_LAST_BASE];
    if (buffer_size > ms_max(unit, 1 << 20) || buffer_size % unit || before >= buffer_size ||
        after >= buffer_size || before % unit ||
        __builtin_mul_overflow((last_slot - first_slot) / word, buffer_size, &total) ||
        total + after < before)
        return false;
    cursor->slot = first_slot;
    cursor->buffer_size = buffer_size;
    cursor->size = (total + after - before) / unit;
    return true;
}

bool ms_cursor_open(ms_cursor *cursor, const ms_container *container, ms_space *space,
                    uint64_t address)
{
    static const unsigned field_counts[] = {
        [MS_CONTAINER_VECTOR] = 4, [MS_CONTAINER_STRING] = 4, [MS_CONTAINER_DEQUE] = 8,
        [MS_CONTAINER_LIST] = 2,   [MS_CONTAINER_TREE] = 2,   [MS_CONTAINER_HASH] = 4};
    uint64_t field[MS_COUNT(container->fields)] = {0};
    if (!ms_container_has_size(container))
        return false;
    for (unsigned i = 0; i < field_counts[container->kind]; i++)
        if (!ms_space_read_pointer(space, address + container->fields[i], &field[i]))
            return false;
    *cursor = (ms_cursor){.size = field[MS_FIELD_END],
                          .container = container,
                          .space = space,
                          .next = field[MS_FIELD_FIRST]};
    uint64_t word = space->platform.pointer_size, links = address + container->fields[0];
    switch (container->kind) {
    case MS_CONTAINER_VECTOR:
        return open_vector(cursor, field);
    case MS_CONTAINER_STRING:
        return open_string(cursor, address, field);
    case MS_CONTAINER_DEQUE:
        return open_deque(cursor, field);
    case MS_CONTAINER_LIST:
        return word_at(space, cursor->next, 1) == links && !cursor->size == (cursor->next == links);
    case MS_CONTAINER_TREE:
        links -= LEFT * word;
        return cursor->size ? word_at(space, word_at(space, links, PARENT), PARENT) == links
                            : cursor->next == links;
    default:
        return field[MS_FIELD_STORAGE] && field[MS_FIELD_CAPACITY] &&
               !cursor->size == !cursor->next &&
               set_storage(cursor, field[MS_FIELD_STORAGE], field[MS_FIELD_CAPACITY], word);
    }
}

/* 0 if the tree is too high to be one. Never asked about the last node. */
static uint64_t tree_successor(ms_space *space, uint64_t node)
{
    uint64_t next = word_at(space, node, RIGHT);
    for (unsigned height = 0; next && height < TREE_HEIGHT_LIMIT; height++) {
        uint64_t left = word_at(space, next, LEFT);
        if (!left)
            return next;
        next = left;
    }
    for (unsigned height = 0; !next && height < TREE_HEIGHT_LIMIT; height++) {
        uint64_t parent = word_at(space, node, PARENT);
        if (word_at(space, parent, RIGHT) != node)
            return parent;
        node = parent;
    }
    return 0;
}

static bool next_node(ms_cursor *cursor, ms_piece *out)
{
    uint64_t node = cursor->next, link;
    if (node == cursor->landmark || !ms_space_read_pointer(cursor->space, node, &link))
        return false;
    if ((cursor->index & (cursor->index + 1)) == 0)
        cursor->landmark = node;
    bool is_tree = cursor->container->kind == MS_CONTAINER_TREE;
    cursor->next = is_tree ? tree_successor(cursor->space, node) : link;
    out->address += cursor->container->element_offset;
    out->count = 1;
    return true;
}

static bool next_buffer(ms_cursor *cursor, ms_piece *out)
{
    uint64_t used = cursor->next - word_at(cursor->space, cursor->slot, 0);
    uint64_t room = (cursor->buffer_size - used) / cursor->container->element->size;
    out->count = ms_min(out->count, room);
    cursor->slot += cursor->space->platform.pointer_size;
    cursor->next = word_at(cursor->space, cursor->slot, 0);
    return used < cursor->buffer_size && room;
}

bool ms_cursor_next(ms_cursor *cursor, ms_piece *out)
{
    if (cursor->index >= cursor->size || !cursor->next)
        return false;
    *out = (ms_piece){cursor->next, cursor->next, cursor->index, cursor->size - cursor->index};
    if (ms_container_has_nodes(cursor->container) && !next_node(cursor, out))
        return false;
    if (cursor->container->kind == MS_CONTAINER_DEQUE && !next_buffer(cursor, out))
        return false;
    cursor->index += out->count;
    return true;
}

bool ms_read_string(const ms_type *type, ms_space *space, uint64_t address, size_t limit,
                    ms_text *out, uint64_t *length)
{
    ms_container string;
    ms_cursor cursor;
    if (!ms_container_of(type, space->platform, &string) || string.kind != MS_CONTAINER_STRING ||
        !ms_cursor_open(&cursor, &string, space, address))
        return false;
    *length = cursor.size;
    char bytes[1024];
    for (uint64_t done = 0, size; done < ms_min(limit, cursor.size); done += size) {
        size = ms_min(sizeof bytes, ms_min(limit, cursor.size) - done);
        if (!ms_space_read(space, cursor.next + done, bytes, size))
            return false;
        ms_text_add_bytes(out, bytes, size);
    }
    return true;
}

/* A debugger's command line takes the quotes off, so the key must do without them. */
static bool spell_string_key(ms_text *out, const ms_type *type, ms_space *space, uint64_t address)
{
    MS_AUTO(ms_text_free) ms_text raw = {0}, escaped = {0};
    uint64_t length;
    if (!ms_read_string(type, space, address, KEY_LIMIT, &raw, &length) || length > KEY_LIMIT)
        return false;
    const char *key = ms_text_string(&raw);
    ms_text_add_escaped(&escaped, key, raw.length, true);
    if (!length || escaped.length != length || strpbrk(key, "'`[]") || *key == '#')
        return false;
    ms_text_format(out, "\"%s\"", key);
    return true;
}

bool ms_spell_key(ms_text *out, const ms_type *type, ms_space *space, uint64_t address)
{
    uint8_t bytes[8];
    if (type->kind != MS_TYPE_INT && type->kind != MS_TYPE_ENUM && type->kind != MS_TYPE_BOOL)
        return spell_string_key(out, type, space, address);
    if (!type->size || type->size > sizeof bytes ||
        !ms_space_read(space, address, bytes, type->size))
        return false;
    ms_format_scalar(out, &(ms_scalar){.type = type, .bytes = bytes, .platform = space->platform});
    return true;
}

void ms_spell_subscript(ms_text *out, const ms_container *container, ms_space *space,
                        uint64_t start, uint64_t index)
{
    ms_text_add(out, "[");
    if (!container->has_unique_keys ||
        !ms_spell_key(out, container->key, space, start + container->key_offset))
        ms_text_format(out, "%s%" PRIu64, container->key ? "#" : "", index);
    ms_text_add(out, "]");
}
