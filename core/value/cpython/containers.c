/* The value types of the built-in containers. A body starts after its object's header. */
#include <xxhash.h>

#include "core/value/cpython/internal.h"

enum {
    LENGTH_BITS = 40,
};

static bool open_buffer(ms_cursor *cursor, uint64_t first, uint64_t room)
{
    uint64_t unit = cursor->value->element->size;
    cursor->size = ms_py_word(cursor->space, cursor->address);
    cursor->first = first;
    cursor->end = first + cursor->size * unit;
    return cursor->size <= room && !(room >> LENGTH_BITS) && (first || !room) &&
           ms_cursor_set_storage(cursor, first, room, unit);
}

static bool open_list(ms_cursor *cursor, uint64_t address)
{
    uint64_t object = address - PY_OBJECT_SIZE;
    return open_buffer(cursor, ms_py_word(cursor->space, object + PY_LIST_ITEMS),
                       ms_py_word(cursor->space, object + PY_LIST_ROOM));
}

static bool open_bytearray(ms_cursor *cursor, uint64_t address)
{
    uint64_t object = address - PY_OBJECT_SIZE;
    uint64_t first = ms_py_word(cursor->space, object + PY_BYTEARRAY_START);
    uint64_t dropped = first - ms_py_word(cursor->space, object + PY_BYTEARRAY_BUFFER);
    return open_buffer(cursor, first,
                       ms_py_word(cursor->space, object + PY_BYTEARRAY_ROOM) - dropped);
}

/* What the cursors below keep in their `state`. */
enum {
    BLOCK,
    POSITION,
    LANDMARK,
    BLOCKS_PASSED,
    KEYS_KIND = LANDMARK,
    ENTRIES,
    VALUES,
    END,
    DICT = BLOCK,
};

static bool next_of_deque(ms_cursor *cursor, ms_piece *out)
{
    uint64_t *state = cursor->state, block = state[BLOCK];
    out->start = out->address = block + (1 + state[POSITION]) * PY_WORD;
    out->count = ms_min(out->count, PY_DEQUE_BLOCK_ITEMS - state[POSITION]);
    state[BLOCK] = ms_word_in(cursor->space, block, 1 + PY_DEQUE_BLOCK_ITEMS);
    state[POSITION] = 0;
    return block && !ms_is_cycle(&state[LANDMARK], state[BLOCKS_PASSED]++, block);
}

static bool open_deque(ms_cursor *cursor, uint64_t address)
{
    uint64_t object = address - PY_OBJECT_SIZE, *state = cursor->state;
    uint64_t right = ms_word_in(cursor->space, object + PY_DEQUE_LEFT_BLOCK, 1);
    cursor->size = ms_py_word(cursor->space, address);
    state[BLOCK] = ms_py_word(cursor->space, object + PY_DEQUE_LEFT_BLOCK);
    state[POSITION] = ms_py_word(cursor->space, object + PY_DEQUE_LEFT_INDEX);
    cursor->first = state[BLOCK] + (1 + state[POSITION]) * PY_WORD;
    cursor->end =
        right + (2 + ms_word_in(cursor->space, object + PY_DEQUE_LEFT_INDEX, 1)) * PY_WORD;
    return state[BLOCK] && state[POSITION] < PY_DEQUE_BLOCK_ITEMS && !(cursor->size >> LENGTH_BITS);
}

static bool take_table(ms_cursor *cursor, const ms_py_table *table)
{
    cursor->size = table->size;
    cursor->storage = table->storage;
    cursor->state[KEYS_KIND] = table->kind;
    cursor->state[ENTRIES] = table->entries;
    cursor->state[VALUES] = table->values;
    cursor->state[END] = table->end;
    cursor->state[DICT] = cursor->value->has_named_keys ? table->dict : 0;
    return true;
}

static bool open_dict(ms_cursor *cursor, uint64_t address)
{
    ms_py_table table;
    return ms_py_table_of_dict(cursor->space, address - PY_OBJECT_SIZE, &table) &&
           take_table(cursor, &table);
}

static bool open_dict_pointer(ms_cursor *cursor, uint64_t address)
{
    ms_py_table table = {0};
    uint64_t dict;
    return ms_space_read_pointer(cursor->space, address, &dict) &&
           (!dict || ms_py_table_of_dict(cursor->space, dict, &table)) &&
           take_table(cursor, &table);
}

static bool open_prefix(ms_cursor *cursor, uint64_t address)
{
    ms_py_table table;
    return ms_py_table_of_prefix(cursor->space, address, &table) && take_table(cursor, &table);
}

static bool next_of_table(ms_cursor *cursor, ms_piece *out)
{
    uint64_t *state = cursor->state;
    ms_py_table table = {(ms_py_keys_kind)state[KEYS_KIND], .entries = state[ENTRIES],
                         .values = state[VALUES], .end = state[END], .storage = cursor->storage};
    ms_py_entry entry;
    if (!ms_py_table_next(cursor->space, &table, &state[POSITION], &entry))
        return false;
    *out = (ms_piece){entry.value, entry.value, out->index, 1, .key = entry.key};
    return true;
}

/* The dict in which an object keeps its attributes is no object of its own to the user. */
static bool find_attribute_storage(const ms_cursor *cursor, unsigned number, ms_range *out)
{
    uint64_t dict = cursor->state[DICT];
    if (number == 1)
        *out = dict ? (ms_range){dict - PY_LINKS_SIZE, dict + PY_DICT_SIZE} : (ms_range){0};
    return number <= 1;
}

static bool open_set(ms_cursor *cursor, uint64_t address)
{
    uint64_t object = address - PY_OBJECT_SIZE;
    uint64_t slots = ms_py_word(cursor->space, object + PY_SET_MASK) + 1;
    uint64_t table = ms_py_word(cursor->space, object + PY_SET_TABLE);
    cursor->size = ms_py_word(cursor->space, object + PY_SET_USED);
    return table && slots && !(slots & (slots - 1)) && cursor->size <= slots &&
           !(slots >> LENGTH_BITS) &&
           ms_cursor_set_storage(cursor, table, slots, PY_SET_ENTRY_SIZE);
}

/* An entry is a key and its hash. One that was deleted has the hash -1, which no object has. */
static bool next_of_set(ms_cursor *cursor, ms_piece *out)
{
    for (uint64_t at, key;
         (at = cursor->storage.start + cursor->state[POSITION]++ * PY_SET_ENTRY_SIZE) <
             cursor->storage.end &&
         ms_space_read_pointer(cursor->space, at, &key);) {
        if (key && ms_word_in(cursor->space, at, 1) != UINT64_MAX) {
            *out = (ms_piece){at, at, out->index, 1, .key = at};
            return true;
        }
    }
    return false;
}

/* A key that is neither a short int nor plain text goes by its value if it has one to print. */
static bool read_key(const ms_cursor *cursor, const ms_piece *piece, bool wants_key, ms_datum *out)
{
    ms_space *space = cursor->space;
    ms_python *python = ms_python_of(space);
    uint64_t key = ms_py_word(space, piece->key);
    const ms_py_class *class = python && wants_key ? ms_py_class_of(python, space, key) : NULL;
    ms_py_string string;
    int64_t number;
    if (!class)
        return false;
    if (class->kind == MS_PY_STR && ms_py_string_open(space, key, &string) && string.is_ascii) {
        *out = (ms_datum){MS_DATUM_TEXT, NULL, string.data, string.length};
    } else if (class->kind == MS_PY_INT && ms_py_small_int(space, key, &number)) {
        *out = (ms_datum){MS_DATUM_NUMBER, cursor->value->details, (uint64_t)number};
    } else {
        MS_AUTO(ms_text_free) ms_text text = {0};
        *out = (ms_datum){MS_DATUM_COMPOUND, python->runtime.reference, piece->key,
                          ms_runtime_literal(space, piece->key, &text)
                              ? XXH3_64bits(text.data, text.length)
                              : key};
    }
    return true;
}

static const struct {
    ms_value_kind kind;
    ms_storage storage;
    ms_value_ops ops;
} bodies[MS_PY_BODIES] = {
    [MS_PY_BODY_BYTEARRAY] = {MS_VALUE_SEQUENCE, MS_STORAGE_CONTIGUOUS, {.open = open_bytearray}},
    [MS_PY_BODY_LIST] = {MS_VALUE_SEQUENCE, MS_STORAGE_CONTIGUOUS, {.open = open_list}},
    [MS_PY_BODY_DEQUE] = {MS_VALUE_SEQUENCE,
                          MS_STORAGE_SEGMENTED,
                          {.open = open_deque, .next = next_of_deque}},
    [MS_PY_BODY_DICT] = {MS_VALUE_MAP,
                         MS_STORAGE_SLOTS,
                         {.open = open_dict, .next = next_of_table, .read_entry = read_key}},
    [MS_PY_BODY_SET] = {MS_VALUE_SET,
                        MS_STORAGE_SLOTS,
                        {.open = open_set, .next = next_of_set, .read_entry = read_key}},
    [MS_PY_BODY_DICT_POINTER] = {MS_VALUE_MAP,
                                 MS_STORAGE_SLOTS,
                                 {.open = open_dict_pointer,
                                  .next = next_of_table,
                                  .storage = find_attribute_storage,
                                  .read_entry = read_key}},
    [MS_PY_BODY_PREFIX] = {MS_VALUE_MAP,
                           MS_STORAGE_SLOTS,
                           {.open = open_prefix,
                            .next = next_of_table,
                            .storage = find_attribute_storage,
                            .read_entry = read_key}},
};

static ms_error *make_value_type(ms_python *python, ms_py_body body, const ms_value_type **out)
{
    bool has_named_keys = body == MS_PY_BODY_DICT_POINTER || body == MS_PY_BODY_PREFIX;
    ms_value_type value = {.kind = bodies[body].kind,
                           .storage = bodies[body].storage,
                           .element = body == MS_PY_BODY_BYTEARRAY ? ms_py_builtin(python, "u8")
                                                                   : python->runtime.reference,
                           .has_unique_keys = bodies[body].storage == MS_STORAGE_SLOTS,
                           .has_mixed_keys = true,
                           .has_row_across_runs = true,
                           .has_named_keys = has_named_keys,
                           .alias = has_named_keys ? "" : NULL,
                           .ops = &bodies[body].ops,
                           .details = ms_py_builtin(python, "i64")};
    if (!value.element || !value.details)
        return &ms_no_memory;
    if (body == MS_PY_BODY_NDARRAY)
        ms_py_ndarray_value_type(&value);
    *out = ms_arena_copy(ms_types_arena(python->types), &value, sizeof value);
    return *out ? NULL : &ms_no_memory;
}

/* A body has no members, and its `count` says which it is. */
ms_error *ms_py_body_type(ms_python *python, ms_py_body body, const char *name, uint64_t size,
                          const ms_type **out)
{
    uint64_t key = XXH3_64bits_withSeed(name, strlen(name), size);
    if ((*out = ms_types_recall(python->types, &bodies[body], MS_TYPE_STRUCT, key)))
        return NULL;
    const ms_value_type *value = NULL;
    if (body != MS_PY_BODY_SCALAR)
        MS_TRY(make_value_type(python, body, &value));
    ms_type type = {.kind = MS_TYPE_STRUCT,
                    .name = ms_arena_string(ms_types_arena(python->types), name),
                    .size = size,
                    .language = MS_LANGUAGE_PYTHON,
                    .count = body + 1};
    MS_TRY(ms_types_remember(python->types, &bodies[body], key, &type, out));
    ms_type_fix_value_type(*out, value);
    return NULL;
}

ms_py_body ms_py_body_of(const ms_type *type)
{
    return type->kind == MS_TYPE_STRUCT && type->count - 1 < MS_PY_BODIES
               ? (ms_py_body)(type->count - 1)
               : MS_PY_BODIES;
}

bool ms_py_body_open(ms_python *python, ms_space *space, ms_py_body body, uint64_t address,
                     ms_cursor *out)
{
    const ms_type *type = NULL;
    ms_swallowed_note_error(ms_py_body_type(python, body, "", PY_WORD, &type));
    return type && ms_cursor_open(out, type->value_type, space, address);
}
