#include "core/value/text.h"

#include "core/value/fields.h"

enum {
    LAST_CODE_POINT = 0x10ffff,
    HIGH_SURROGATES = 0xd800,
    LOW_SURROGATES = 0xdc00,
    SURROGATE_BITS = 10,
};

ms_datum ms_cursor_text(const ms_cursor *cursor)
{
    uint64_t unit = ms_value_character_size(cursor->value);
    return (ms_datum){MS_DATUM_TEXT, unit > 1 ? cursor->value->element : NULL, cursor->first,
                      cursor->size * unit, cursor->storage};
}

static bool is_among(uint64_t unit, uint64_t surrogates)
{
    return (unit - surrogates) >> SURROGATE_BITS == 0;
}

static bool read_wide(const ms_datum *text, ms_space *space, size_t limit, ms_text *out,
                      uint64_t *length)
{
    uint64_t size = text->type->size, at = 0, c, low;
    size_t start = out->length;
    for (; at < text->length && out->length - start < limit && !out->failed; at += size) {
        if (!ms_space_read_unsigned(space, text->value + at, size, &c))
            return false;
        if (size == 2 && is_among(c, HIGH_SURROGATES) && at + size < text->length &&
            ms_space_read_unsigned(space, text->value + at + size, size, &low) &&
            is_among(low, LOW_SURROGATES)) {
            c = 0x10000 + ((c - HIGH_SURROGATES) << SURROGATE_BITS) + low - LOW_SURROGATES;
            at += size;
        }
        ms_text_add_code_point(out, (uint32_t)c);
    }
    *length = out->length - start + (text->length - at) / size;
    return true;
}

bool ms_datum_read_text(const ms_datum *text, ms_space *space, size_t limit, ms_text *out,
                        uint64_t *length)
{
    if (text->type)
        return read_wide(text, space, limit, out, length);
    char bytes[1024];
    *length = text->length;
    for (uint64_t done = 0, size; done < ms_min(limit, text->length); done += size) {
        size = ms_min(sizeof bytes, ms_min(limit, text->length) - done);
        if (!ms_space_read(space, text->value + done, bytes, size))
            return false;
        ms_text_add_bytes(out, bytes, size);
    }
    return true;
}

bool ms_value_read_text(const ms_type *type, ms_space *space, uint64_t address, size_t limit,
                        ms_text *out, uint64_t *length)
{
    const ms_value_type *value = ms_value_type_of(type, space->platform);
    ms_cursor cursor;
    if (!ms_value_is(value, MS_VALUE_TEXT) || !ms_cursor_open(&cursor, value, space, address))
        return false;
    ms_datum text = ms_cursor_text(&cursor);
    return ms_datum_read_text(&text, space, limit, out, length);
}

ms_error *ms_types_character(const ms_value_type *text, ms_types *types, ms_platform platform,
                             const ms_type **out)
{
    *out = text->element;
    return ms_value_character_size(text) > 1 ? NULL
                                             : ms_types_builtin(types, "char", platform, out);
}

/* It ends at its first NUL, as an array of `char` does. */
static bool open_storage(ms_cursor *cursor, uint64_t address)
{
    const ms_type *array = cursor->value->details;
    uint64_t unit = array->element->size, c;
    cursor->first = address;
    for (; cursor->size < array->count; cursor->size++)
        if (!ms_space_read_unsigned(cursor->space, address + cursor->size * unit, unit, &c) || !c)
            break;
    cursor->end = address + cursor->size * unit;
    return ms_cursor_set_storage(cursor, address, array->count, unit);
}

ms_error *ms_types_text_storage(const ms_value_type *text, ms_types *types, uint64_t size,
                                ms_platform platform, const ms_type **out)
{
    static const ms_value_ops ops = {.open = open_storage};
    const ms_type *character, *array;
    MS_TRY(ms_types_character(text, types, platform, &character));
    MS_TRY(ms_types_array_of(types, character, size / character->size, &array));
    *out = character->is_char ? array : ms_types_recall(types, array, MS_TYPE_STRUCT, 0);
    if (character->is_char || *out)
        return NULL;
    ms_value_type own = {MS_VALUE_TEXT, .element = character, .has_row_across_runs = true,
                         .ops = &ops, .details = array};
    const ms_value_type *kept = ms_arena_copy(ms_types_arena(types), &own, sizeof own);
    if (!kept)
        return &ms_no_memory;
    MS_TRY(ms_types_remember(types, array, 0,
                             &(ms_type){MS_TYPE_STRUCT, .name = array->name, .size = array->size},
                             out));
    ms_type_fix_value_type(*out, kept);
    return NULL;
}
