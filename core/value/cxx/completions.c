/* Finds the type of the elements or contents, and where they lie. */
#include "core/types/bits.h"
#include "core/value/cxx/library.h"

enum {
    SEARCH_DEPTH = 7, /* of bases and template arguments */
    SEARCH_WIDTH = 8,
};

static bool is_character(const ms_type *type)
{
    const char *name = type->canonical->name;
    return type->is_char || (type->kind == MS_TYPE_INT &&
                             (strcmp(name, "wchar_t") == 0 || strcmp(name, "char8_t") == 0 ||
                              strcmp(name, "char16_t") == 0 || strcmp(name, "char32_t") == 0) &&
                             (type->size == 1 || type->size == 2 || type->size == 4));
}

const ms_type *ms_cxx_as_written(const ms_type *type)
{
    bool is_nested = type && ms_starts_with(type->name, "std::") && strstr(type->name, ">::");
    return is_nested && type->members == type->canonical->members ? type->canonical : type;
}

bool ms_cxx_complete_buffer(ms_cxx_match *match)
{
    uint64_t offset;
    ms_value_type *value = match->value;
    const ms_type *first = ms_field_find(match->type, match->layout->fields[MS_CXX_FIRST], &offset);
    const ms_type *element =
        ms_cxx_as_written(first->kind == MS_TYPE_POINTER ? ms_type_pointee(first) : NULL);
    value->element = element;
    return element && (value->kind != MS_VALUE_TEXT || is_character(element));
}

bool ms_cxx_complete_span(ms_cxx_match *match)
{
    ms_cxx_details *details = &match->details;
    uint64_t word = match->platform.pointer_size;
    if (ms_field_find_word(match->type, match->layout->contents, word,
                           &details->offsets[MS_CXX_END]))
        details->field_count++;
    else if (!ms_type_constant(match->type, "_Extent", &details->size) ||
             details->size >> (8 * word - 1))
        return false;
    return ms_cxx_complete_buffer(match);
}

bool ms_cxx_complete_string(ms_cxx_match *match)
{
    ms_cxx_details *details = &match->details;
    const ms_type *local =
        ms_field_find(match->type, match->layout->contents, &details->local_offset);
    if (!local || !local->count || !ms_cxx_complete_buffer(match))
        return false;
    details->local_count = local->size / match->value->element->size;
    return true;
}

static const ms_type *find_contents(ms_cxx_match *match)
{
    ms_value_type *value = match->value;
    value->element = ms_cxx_as_written(
        ms_field_find(match->type, match->layout->contents, &value->element_offset));
    return value->element;
}

bool ms_cxx_complete_array(ms_cxx_match *match)
{
    const ms_type *elements = find_contents(match);
    return elements && elements->kind == MS_TYPE_ARRAY;
}

/* Bits count from the lowest of a word, which is in its first byte only on little-endian targets.
 */
static bool set_bits(ms_cxx_match *match, uint64_t count, uint64_t size)
{
    if (match->platform.big_endian || ms_bytes_for_bits(count) > size)
        return false;
    ms_error *error =
        ms_types_bits(match->type->table, count, size, match->platform, &match->value->element);
    ms_swallowed_note_error(error);
    return !error;
}

bool ms_cxx_complete_bit_vector(ms_cxx_match *match)
{
    return set_bits(match, 8, 1);
}

bool ms_cxx_complete_bitset(ms_cxx_match *match)
{
    const ms_type *words = find_contents(match), *type = match->type;
    return words && type->constant_count == 1 &&
           set_bits(match, type->constants->value, words->size);
}

bool ms_cxx_complete_atomic(ms_cxx_match *match)
{
    return find_contents(match) != NULL;
}

bool ms_cxx_complete_optional(ms_cxx_match *match)
{
    const ms_type *tag = ms_field_find(match->type, match->layout->tag, &match->details.tag_offset);
    return tag && tag->size == 1 && find_contents(match);
}

bool ms_cxx_check_pointer(ms_cxx_match *match)
{
    ms_value_type *value = match->value;
    const ms_type *owned = ms_type_argument(match->type, 0);
    value->owns_array =
        owned ? owned->kind == MS_TYPE_ARRAY : !!strstr(match->type->canonical->name, "[]");
    if (!value->element || value->element->kind != MS_TYPE_POINTER ||
        value->element->size != match->platform.pointer_size)
        return false;
    const ms_type *declared = ms_type_pointee(value->element), *plain = ms_cxx_as_written(declared);
    ms_error *error = plain == declared ? NULL
                                        : ms_types_pointer_to(plain->table, plain, match->platform,
                                                              &value->element);
    ms_swallowed_note_error(error);
    return !error;
}

bool ms_cxx_complete_pointer(ms_cxx_match *match)
{
    return find_contents(match) && ms_cxx_check_pointer(match);
}

bool ms_cxx_set_entry(ms_cxx_match *match, const ms_type *entry, uint64_t offset)
{
    ms_value_type *value = match->value;
    value->element = entry;
    if (value->kind == MS_VALUE_MAP) {
        value->key = ms_field_find(entry, "first", &value->key_offset);
        value->element = ms_field_find(entry, "second", &value->element_offset);
    }
    value->element = ms_cxx_as_written(value->element);
    value->key_offset += offset;
    value->element_offset += offset;
    return value->kind != MS_VALUE_MAP || value->key;
}

/* Whether the name, less its arguments, ends in `_node`. */
static bool is_node(const ms_type *type)
{
    const char *name = type->canonical->name, *suffix = strstr(name, "_node<");
    return ms_starts_with(name, "std::") && suffix && suffix + strlen("_node") == strchr(name, '<');
}

/* A node's own arguments are not searched: its element may be a container with nodes. */
static const ms_type *search_node(const ms_type *type, const char *held, unsigned depth)
{
    uint64_t offset;
    if (type && type->kind == MS_TYPE_POINTER)
        type = ms_type_pointee(type);
    if (!type || !depth)
        return NULL;
    if (is_node(type))
        return ms_field_find(type, held, &offset) ? type : NULL;
    const ms_type *node = ms_type_argument(type, 0);
    if (node && node->kind == MS_TYPE_POINTER)
        node = ms_type_pointee(node);
    if (node && is_node(node) && ms_field_find(node, held, &offset))
        return node;
    node = NULL;
    for (uint32_t i = 0; !node && i < ms_min(type->member_count, SEARCH_WIDTH); i++)
        if (type->members[i].is_base)
            node = search_node(type->members[i].type, held, depth - 1);
    return node;
}

const ms_type *ms_cxx_find_node(const ms_type *type, const char *held)
{
    return search_node(type, held, SEARCH_DEPTH);
}
