#include "core/value/keys.h"

#include <ctype.h>
#include <inttypes.h>
#include <xxhash.h>

#include "core/types/scalar.h"
#include "core/value/described/rules.h"
#include "core/value/digest.h"
#include "core/value/provider.h"
#include "core/value/runtime.h"
#include "core/value/text.h"

enum {
    KEY_LIMIT = 48,     /* characters */
    HASHED_LIMIT = 256, /* bytes of a key */
    TUPLE_LIMIT = 8,    /* fields */
};

static void format_number(ms_text *out, const ms_datum *key, ms_platform platform);

static bool read_number(ms_datum *datum, ms_space *space)
{
    const ms_type *type = datum->type;
    uint8_t bytes[sizeof datum->value];
    if (!ms_type_is_scalar(type) || type->size > sizeof bytes ||
        !ms_space_read(space, datum->value, bytes, type->size))
        return false;
    datum->kind = MS_DATUM_NUMBER;
    datum->value = type->kind == MS_TYPE_FLOAT
                       ? ms_decode_unsigned(space->platform, bytes, type->size)
                       : ms_scalar_integer(&(ms_scalar){type, bytes, .platform = space->platform});
    return true;
}

static bool read_key(const ms_cursor *cursor, const ms_piece *piece, ms_datum *out)
{
    const ms_value_type *map = cursor->value;
    const ms_type *type = map->kind == MS_VALUE_SET ? map->element : map->key;
    *out = (ms_datum){MS_DATUM_PART, type, ms_piece_key_address(map, piece)};
    if (map->ops->read_entry && !map->ops->read_entry(cursor, piece, true, out))
        return false;
    /* The pointers of a library's map are keys in themselves, even those to characters. */
    if ((map->is_described || (out->kind == MS_DATUM_PART && ms_type_is_record(out->type))) &&
        !ms_datum_settle(out, cursor->space))
        return false;
    if (out->kind != MS_DATUM_PART)
        return true;
    bool has_slots = map->storage == MS_STORAGE_SLOTS;
    if (!(has_slots && out->type->kind == MS_TYPE_POINTER) && read_number(out, cursor->space))
        return true;
    out->kind = MS_DATUM_COMPOUND;
    return has_slots &&
           ms_value_digest(&(ms_part){out->type, out->value}, cursor->space, &out->length);
}

bool ms_cursor_key(const ms_cursor *cursor, const ms_piece *piece, ms_datum *out)
{
    return cursor->value->has_unique_keys && cursor->value->kind == MS_VALUE_MAP &&
           read_key(cursor, piece, out);
}

bool ms_cursor_identity(const ms_cursor *cursor, const ms_piece *piece, ms_datum *out)
{
    return cursor->value->storage == MS_STORAGE_SLOTS ? read_key(cursor, piece, out)
                                                      : ms_cursor_key(cursor, piece, out);
}

/* A tuple of integers, which is typed without spaces: "(3,-1)". `out` may be null. */
static bool format_tuple_key(ms_text *out, const ms_datum *key, ms_space *space)
{
    const ms_type *type = key->type;
    if (!ms_type_is_tuple(type) || type->member_count > TUPLE_LIMIT)
        return false;
    for (uint32_t i = 0; i < type->member_count; i++) {
        ms_part field = ms_part_in_source_order(&(ms_part){type, key->value}, i);
        ms_datum number = {MS_DATUM_PART, field.type, field.address};
        if (field.type->kind == MS_TYPE_POINTER || field.type->kind == MS_TYPE_FLOAT ||
            !read_number(&number, space))
            return false;
        if (!out)
            continue;
        ms_text_add(out, i ? "," : "(");
        format_number(out, &number, space->platform);
        ms_text_add(out, i + 1 < type->member_count ? "" : ")");
    }
    return true;
}

/* A debugger's command line takes the quotes off, so the key must do without them. */
static const char unquotable[] = "'`[]\"\\";

static bool is_printable(const char *bytes, uint64_t length)
{
    bool is_ascii = true;
    for (uint64_t i = 0; i < length; i++)
        is_ascii &= bytes[i] >= ' ' && bytes[i] <= '~';
    MS_AUTO(ms_text_free) ms_text escaped = {0};
    if (!is_ascii)
        ms_text_add_escaped(&escaped, bytes, length, true);
    if (escaped.failed)
        ms_swallowed_note_no_memory();
    return is_ascii || escaped.length == length;
}

static bool needs_no_quotes(const char *key, uint64_t length)
{
    return *key != '#' && is_printable(key, length) && !strpbrk(key, unquotable);
}

static bool read_wide_key(const ms_cursor *cursor, const ms_datum *key,
                          char bytes[MS_DESCRIBED_KEY_LIMIT + 1])
{
    MS_AUTO(ms_text_free) ms_text text = {0};
    uint64_t length;
    bool is_read = ms_datum_read_text(key, cursor->space, KEY_LIMIT, &text, &length);
    if (text.failed)
        ms_swallowed_note_no_memory();
    if (!is_read || !length || length > KEY_LIMIT || length != text.length)
        return false;
    memcpy(bytes, ms_text_string(&text), length + 1);
    return needs_no_quotes(bytes, length);
}

static bool encodes_keys(const ms_value_type *map)
{
    return map->is_described || map->has_mixed_keys;
}

static bool read_text_key(const ms_cursor *cursor, const ms_datum *key,
                          char bytes[MS_DESCRIBED_KEY_LIMIT + 1])
{
    bool is_described = encodes_keys(cursor->value);
    if (key->type && !is_described)
        return read_wide_key(cursor, key, bytes);
    if (!key->length || key->length > (is_described ? MS_DESCRIBED_KEY_LIMIT : KEY_LIMIT) ||
        !ms_space_read(cursor->space, key->value, bytes, key->length))
        return false;
    bytes[key->length] = '\0';
    return is_described || needs_no_quotes(bytes, key->length);
}

/* Writes what could not be typed, or would be taken for another key, as in a URL: %22. */
static void encode_key(ms_text *out, const char *bytes, uint64_t length, bool is_mixed)
{
    char *end = NULL;
    if (is_mixed)
        (void)strtod(bytes, &end);
    bool is_ambiguous = is_mixed && (!*end || *bytes == '(');
    bool keeps_unicode = is_printable(bytes, length);
    for (uint64_t i = 0; i < length; i++) {
        uint8_t c = (uint8_t)bytes[i];
        bool is_encoded = c < ' ' || c == 0x7f || (c > 0x7f && !keeps_unicode) ||
                          strchr(unquotable, c) || (c == '%' && isxdigit((uint8_t)bytes[i + 1])) ||
                          (!i && (is_ambiguous || c == ' ' || c == '#'));
        if (is_encoded)
            ms_text_format(out, "%%%02X", c);
        else
            ms_text_add_bytes(out, &c, 1);
    }
}

/* A runtime's key as its language prints it, if that can be typed. */
static ms_step_kind format_literal(ms_text *out, const ms_datum *key, ms_space *space)
{
    MS_AUTO(ms_text_free) ms_text literal = {0};
    if (!ms_runtime_literal(space, key->value, &literal))
        return MS_STEP_NONE;
    bool is_text = *literal.data == '\'';
    if (is_text)
        ms_text_truncate(&literal, literal.length - 1);
    if (out)
        ms_text_add(out, literal.data + is_text);
    return !literal.data[is_text] ||
                   !needs_no_quotes(literal.data + is_text, literal.length - is_text)
               ? MS_STEP_NONE
           : is_text ? MS_STEP_TEXT_KEY
                     : MS_STEP_KEY;
}

bool ms_key_can_be_typed(const ms_cursor *cursor, const ms_datum *key)
{
    char bytes[MS_DESCRIBED_KEY_LIMIT + 1];
    if (key->kind == MS_DATUM_TEXT)
        return read_text_key(cursor, key, bytes);
    if (ms_type_is_runtime_reference(key->type))
        return format_literal(NULL, key, cursor->space);
    if (key->kind == MS_DATUM_COMPOUND)
        return format_tuple_key(NULL, key, cursor->space);
    if (key->kind == MS_DATUM_LABEL)
        return true;
    return cursor->value->is_described ||
           (key->type->kind != MS_TYPE_POINTER && key->type->kind != MS_TYPE_FLOAT);
}

static void format_number(ms_text *out, const ms_datum *key, ms_platform platform)
{
    uint8_t bytes[sizeof key->value];
    ms_encode_unsigned(platform, key->value, bytes, ms_min(key->type->size, sizeof bytes));
    if (key->type->kind == MS_TYPE_FLOAT)
        ms_format_scalar(out, &(ms_scalar){key->type, bytes, .platform = platform});
    else if (key->type->kind == MS_TYPE_POINTER)
        ms_text_format(out, "0x%" PRIx64, key->value);
    else if (ms_type_is_code_point(key->type) && (key->value > '~' || !isalnum((int)key->value)))
        ms_text_format(out, "0x%02" PRIx64, key->value);
    else
        ms_format_integer(out, key->type, key->value);
}

ms_step ms_key_step(const ms_cursor *cursor, const ms_datum *key, ms_text *text)
{
    char bytes[MS_DESCRIBED_KEY_LIMIT + 1];
    bool is_text = key->kind == MS_DATUM_TEXT;
    ms_text_truncate(text, 0);
    if (!(is_text ? read_text_key(cursor, key, bytes) : ms_key_can_be_typed(cursor, key)))
        return (ms_step){MS_STEP_NONE, ""};
    if (ms_type_is_runtime_reference(key->type))
        is_text = format_literal(text, key, cursor->space) == MS_STEP_TEXT_KEY;
    else if (is_text && encodes_keys(cursor->value))
        encode_key(text, bytes, key->length,
                   cursor->value->is_described && cursor->value->has_mixed_keys);
    else if (is_text)
        ms_text_add(text, bytes);
    else if (key->kind == MS_DATUM_LABEL)
        ms_text_format(text, "(%s)", key->label);
    else if (key->kind == MS_DATUM_COMPOUND)
        format_tuple_key(text, key, cursor->space);
    else
        format_number(text, key, cursor->space->platform);
    if (is_text && cursor->value->has_named_keys && ms_is_identifier(ms_text_string(text)) &&
        !ms_runtime_is_own_member(cursor->space, ms_text_string(text)))
        return (ms_step){MS_STEP_MEMBER, ms_text_string(text)};
    return (ms_step){is_text ? MS_STEP_TEXT_KEY : MS_STEP_KEY, ms_text_string(text)};
}

ms_step ms_cursor_subscript(const ms_cursor *cursor, const ms_piece *piece, uint64_t index,
                            ms_text *text)
{
    ms_datum key;
    ms_step step =
        ms_cursor_key(cursor, piece, &key) ? ms_key_step(cursor, &key, text) : (ms_step){0};
    bool is_map = cursor->value->kind == MS_VALUE_MAP ||
                  (cursor->value->kind == MS_VALUE_SET && cursor->value->has_mixed_keys);
    return step.kind ? step : (ms_step){is_map ? MS_STEP_POSITION : MS_STEP_INDEX, NULL, index};
}

static uint64_t size_of(const ms_datum *datum)
{
    return datum->kind == MS_DATUM_PART ? datum->type->size : datum->length;
}

bool ms_data_are_equal(const ms_datum *a, ms_space *in_a, const ms_datum *b, ms_space *in_b)
{
    if (a->kind != b->kind || size_of(a) != size_of(b))
        return false;
    if (a->kind == MS_DATUM_COMPOUND)
        return true;
    if (a->kind == MS_DATUM_LABEL)
        return strcmp(a->label, b->label) == 0;
    if (a->kind == MS_DATUM_NUMBER)
        return a->value == b->value &&
               (a->type->kind == MS_TYPE_FLOAT) == (b->type->kind == MS_TYPE_FLOAT);
    uint8_t left[HASHED_LIMIT], right[HASHED_LIMIT];
    for (uint64_t done = 0, size; done < size_of(a); done += size) {
        size = ms_min(sizeof left, size_of(a) - done);
        if (!ms_space_read(in_a, a->value + done, left, size) ||
            !ms_space_read(in_b, b->value + done, right, size) || memcmp(left, right, size) != 0)
            return false;
    }
    return true;
}

/* Long keys often differ only at their ends. */
static uint32_t hash_key(const ms_datum *key, ms_space *space)
{
    uint8_t bytes[HASHED_LIMIT];
    uint64_t hash = key->kind == MS_DATUM_NUMBER ? key->value : key->length;
    for (uint64_t done = 0, size; key->kind == MS_DATUM_TEXT && done < key->length; done += size) {
        size = ms_min(sizeof bytes, key->length - done);
        if (!ms_space_read(space, key->value + done, bytes, size))
            break;
        hash = XXH3_64bits_withSeed(bytes, size, hash);
    }
    return (uint32_t)XXH3_64bits(&hash, sizeof hash);
}

typedef struct ms_indexed_node {
    uint64_t start; /* 0 in an empty slot */
    uint64_t key;   /* as in ms_piece */
    uint32_t hash : 30, part : 2;
    uint32_t index;
} indexed_node;

static bool has_key(const ms_matcher *matcher, const indexed_node *node, const ms_datum *key,
                    ms_space *space, ms_piece *out)
{
    ms_datum own;
    *out = (ms_piece){node->start, .index = node->index, .part = node->part, .key = node->key};
    ms_value_place_node(matcher->first.value, out);
    return ms_cursor_identity(&matcher->first, out, &own) &&
           ms_data_are_equal(&own, matcher->first.space, key, space);
}

/* The slot that has the key, or the empty one where it would be. */
static indexed_node *find_slot(const ms_matcher *matcher, uint32_t hash, const ms_datum *key,
                               ms_space *space, ms_piece *out)
{
    for (size_t i = (uint64_t)hash * matcher->index_size >> 30;; i++) {
        indexed_node *slot = &matcher->index[i % matcher->index_size];
        if (!slot->start || (slot->hash == hash && has_key(matcher, slot, key, space, out)))
            return slot;
    }
}

static ms_error *make_index(ms_matcher *matcher, ms_work *work)
{
    MS_AUTO(ms_array_free) MS_ARRAY(indexed_node) nodes = {0};
    ms_cursor cursor = matcher->first;
    ms_datum key;
    for (ms_piece piece; ms_cursor_next(&cursor, &piece) && piece.index < UINT32_MAX;) {
        MS_TRY(ms_work_poll(work));
        if (piece.start && ms_cursor_identity(&cursor, &piece, &key))
            MS_TRY(MS_APPEND(&nodes, (indexed_node){piece.start, piece.key,
                                                    hash_key(&key, cursor.space) >> 2, piece.part,
                                                    (uint32_t)piece.index}));
    }
    matcher->index_size = nodes.count + nodes.count / 3 + 1;
    if (!(matcher->index = calloc(matcher->index_size, sizeof *matcher->index)))
        return &ms_no_memory;
    /* A damaged map may have one key any number of times, so only the first few are kept. */
    MS_EACH (node, &nodes) {
        size_t i = (uint64_t)node->hash * matcher->index_size >> 30;
        unsigned alike = 0;
        for (; matcher->index[i].start && alike < MS_MATCHER_WINDOW;
             i = (i + 1) % matcher->index_size)
            alike += matcher->index[i].hash == node->hash;
        if (!matcher->index[i].start)
            matcher->index[i] = *node;
    }
    return NULL;
}

typedef __typeof__(((ms_matcher *)0)->window[0]) window_entry;

/* Null past the last node. The earlier entries must have been asked for. */
static window_entry *look_ahead(ms_matcher *matcher, unsigned distance)
{
    window_entry *entry = &matcher->window[(matcher->next + distance) % MS_MATCHER_WINDOW];
    if (distance < matcher->count)
        return entry;
    if (distance == MS_MATCHER_WINDOW || !ms_cursor_next(&matcher->cursor, &entry->piece))
        return NULL;
    entry->has_key = false;
    matcher->count++;
    return entry;
}

/* Nodes before the one that is found have gone, or moved, and leave the window with it. */
static void move_window(ms_matcher *matcher, unsigned found)
{
    matcher->next += found + 1;
    matcher->count -= found + 1;
}

static bool find_in_window(ms_matcher *matcher, const ms_datum *key, ms_space *space, ms_piece *out)
{
    window_entry *entry;
    for (unsigned i = 0; (entry = look_ahead(matcher, i)); i++) {
        if (!entry->has_key && !ms_cursor_identity(&matcher->cursor, &entry->piece, &entry->key))
            entry->key = (ms_datum){MS_DATUM_LABEL, .label = ""};
        entry->has_key = true;
        if (ms_data_are_equal(&entry->key, matcher->cursor.space, key, space)) {
            *out = entry->piece;
            move_window(matcher, i);
            return true;
        }
    }
    return false;
}

void ms_matcher_pass(ms_matcher *matcher, const ms_piece *node)
{
    const window_entry *entry;
    for (unsigned i = 0; !matcher->index && (entry = look_ahead(matcher, i)); i++)
        if (entry->piece.start == node->start) {
            move_window(matcher, i);
            return;
        }
}

ms_error *ms_matcher_find(ms_matcher *matcher, const ms_datum *key, ms_space *space, ms_work *work,
                          ms_piece *out)
{
    if (find_in_window(matcher, key, space, out))
        return NULL;
    if (!matcher->index)
        MS_TRY(make_index(matcher, work));
    if (!find_slot(matcher, hash_key(key, space) >> 2, key, space, out)->start)
        *out = (ms_piece){0};
    return NULL;
}

void ms_matcher_free(ms_matcher *matcher)
{
    free(matcher->index);
}
