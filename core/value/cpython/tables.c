/*
 * A dict's keys are one block: a header, an index, and the entries in the order of insertion. The
 * instances of a class share one such block. Each then has only an array of values, and before that
 * a byte for each value in use, with its place in the array.
 */
#include "core/value/cpython/internal.h"

enum {
    LOG_SIZE_LIMIT = 32,
};

static uint64_t entry_size(ms_py_keys_kind kind)
{
    return kind == MS_PY_ANY_KEYS ? 3 * PY_WORD : 2 * PY_WORD;
}

bool ms_py_keys_open(ms_space *space, uint64_t keys, ms_py_table *out, uint64_t *room)
{
    uint8_t header[PY_KEYS_INDEX];
    if (!keys || !ms_space_read(space, keys, header, sizeof header))
        return false;
    const uint8_t *shape = header + PY_KEYS_SHAPE;
    uint64_t usable = ms_decode_unsigned(space->platform, header + PY_KEYS_USABLE, PY_WORD);
    if (shape[0] > LOG_SIZE_LIMIT || shape[1] < shape[0] || shape[1] > shape[0] + 3 ||
        shape[2] > MS_PY_SHARED_KEYS)
        return false;
    uint64_t capacity = (UINT64_C(2) << shape[0]) / 3;
    out->kind = shape[2];
    out->end = ms_decode_unsigned(space->platform, header + PY_KEYS_ENTRIES, PY_WORD);
    out->entries = keys + PY_KEYS_INDEX + (UINT64_C(1) << shape[1]);
    out->storage =
        (ms_range){keys, capacity ? out->entries + capacity * entry_size(out->kind) : keys};
    *room = out->end + usable;
    return out->end <= capacity && usable <= capacity && out->storage.end >= keys;
}

static bool open_values(ms_space *space, uint64_t values, uint64_t room, ms_py_table *out)
{
    uint64_t prefix = ms_py_number(space, values - 1, 1);
    out->values = values;
    out->size = ms_py_number(space, values - 2, 1);
    out->storage = (ms_range){values - prefix, values + room * PY_WORD};
    bool fits = out->kind == MS_PY_SHARED_KEYS && out->size <= out->end &&
                out->size + 2 <= prefix && room <= PY_SHARED_KEYS_LIMIT &&
                out->storage.start < out->storage.end;
    out->end = out->size;
    return fits;
}

bool ms_py_table_of_dict(ms_space *space, uint64_t dict, ms_py_table *out)
{
    uint64_t room, values = dict ? ms_py_word(space, dict + PY_DICT_VALUES) : 0;
    *out = (ms_py_table){.dict = dict};
    if (!dict || !ms_py_keys_open(space, ms_py_word(space, dict + PY_DICT_KEYS), out, &room))
        return false;
    if (values)
        return open_values(space, values, room, out);
    out->size = ms_py_word(space, dict + PY_OBJECT_LENGTH);
    return out->size <= out->end && out->kind != MS_PY_SHARED_KEYS;
}

bool ms_py_table_of_prefix(ms_space *space, uint64_t prefix, ms_py_table *out)
{
    uint64_t room, values = ms_py_word(space, prefix), dict = ms_py_word(space, prefix + PY_WORD);
    uint64_t object = prefix + PY_MANAGED_SIZE + PY_LINKS_SIZE;
    *out = (ms_py_table){0};
    if (!values)
        return !dict || ms_py_table_of_dict(space, dict, out);
    uint64_t class = ms_py_word(space, object + PY_OBJECT_TYPE);
    return ms_py_keys_open(space, ms_py_word(space, class + PY_TYPE_SHARED_KEYS), out, &room) &&
           open_values(space, values, room, out);
}

bool ms_py_table_of_attributes(ms_space *space, const ms_py_class *class, uint64_t object,
                               ms_py_table *out)
{
    if (class->flags & PY_FLAG_MANAGED_DICT)
        return ms_py_table_of_prefix(space, object - class->prefix, out);
    uint64_t offset = ms_py_dict_offset(space, class, object);
    return offset && ms_py_table_of_dict(space, ms_py_word(space, object + offset), out);
}

bool ms_py_table_next(ms_space *space, const ms_py_table *table, uint64_t *position,
                      ms_py_entry *out)
{
    uint64_t size = entry_size(table->kind), value;
    while (*position < table->end) {
        uint64_t index = (*position)++;
        if (table->values)
            index = ms_py_number(space, table->values - 3 - index, 1);
        uint64_t end = table->entries + (index + 1) * size;
        *out = (ms_py_entry){{end - size, end}, end - 2 * PY_WORD, end - PY_WORD};
        if (table->values) {
            out->value = table->values + index * PY_WORD;
            out->range = (ms_range){out->value, out->value + PY_WORD};
        }
        if (out->range.end > table->storage.end ||
            !ms_space_read_pointer(space, out->value, &value))
            return false;
        if (value)
            return true;
    }
    return false;
}

uint64_t ms_py_dict_find(ms_python *python, ms_space *space, uint64_t dict, const char *key)
{
    ms_py_table table;
    ms_py_entry entry;
    if (!ms_py_is(python, space, dict, MS_PY_DICT) || !ms_py_table_of_dict(space, dict, &table))
        return 0;
    for (uint64_t i = 0; ms_py_table_next(space, &table, &i, &entry);)
        if (ms_py_string_is(python, space, ms_py_word(space, entry.key), key))
            return entry.value;
    return 0;
}

uint64_t ms_py_module_attribute(ms_python *python, ms_space *space, const char *module,
                                const char *name)
{
    uint64_t found = ms_py_dict_find(python, space, python->modules, module);
    uint64_t object = found ? ms_py_word(space, found) : 0;
    if (!ms_py_is(python, space, object, MS_PY_MODULE))
        return 0;
    found = ms_py_dict_find(python, space, ms_py_word(space, object + PY_MODULE_DICT), name);
    return found ? ms_py_word(space, found) : 0;
}
