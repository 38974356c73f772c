#include "core/file/npy_header.h"

#include <ctype.h>
#include <float.h>
#include <inttypes.h>

#include "core/base/number.h"

enum {
    RANK_LIMIT = 64,    /* NumPy's own */
    NESTING_LIMIT = 60, /* of fields and their dimensions, so that types stay within their limit */
    SWAP_LIMIT = 1 << 16, /* of separate big-endian fields in one element */
};

typedef struct {
    const char *start, *at, *end;
    bool is_utf8;
    ms_types *types;
    ms_npy_header *header;
} parser;

static ms_error *expected(const parser *p, const char *what)
{
    return ms_fail("the .npy header is damaged: expected %s at its byte %td", what,
                   p->at - p->start);
}

/* The next character that is no white space, or 0. */
static char peek(parser *p)
{
    while (p->at < p->end && isspace((unsigned char)*p->at))
        p->at++;
    return p->at < p->end ? *p->at : '\0';
}

static bool take(parser *p, const char *word)
{
    size_t length = strlen(word);
    if (!peek(p) || (size_t)(p->end - p->at) < length || memcmp(p->at, word, length) != 0)
        return false;
    p->at += length;
    return true;
}

static ms_error *expect(parser *p, char mark)
{
    return take(p, (char[]){mark, 0}) ? NULL : expected(p, (char[]){'\'', mark, '\'', 0});
}

/* After an item of a tuple, a list or a dictionary. Leaves the closing bracket. */
static ms_error *end_item(parser *p, char closing)
{
    return peek(p) == closing ? NULL : expect(p, ',');
}

/* What follows a backslash, as Python's repr writes it. */
static ms_error *parse_escape(parser *p, ms_text *out)
{
    char kind = p->at < p->end ? *p->at++ : '\0', hex[9] = "";
    size_t digits = kind == 'x' ? 2 : kind == 'u' ? 4 : kind == 'U' ? 8 : 0;
    uint32_t code = kind == 'n' ? '\n' : kind == 'r' ? '\r' : kind == 't' ? '\t' : (uint8_t)kind;
    memcpy(hex, p->at, ms_min(digits, (size_t)(p->end - p->at)));
    if (digits)
        code = (uint32_t)strtoul(hex, NULL, 16);
    if (strspn(hex, "0123456789abcdefABCDEF") != digits || !code || code > 0x10ffff)
        return expected(p, "a character's code");
    p->at += digits;
    ms_text_add_code_point(out, code);
    return NULL;
}

/* Replaces `out`. */
static ms_error *parse_string(parser *p, ms_text *out)
{
    ms_text_truncate(out, 0);
    take(p, "u"); /* from Python 2 */
    char quote = peek(p);
    if (quote != '\'' && quote != '"')
        return expected(p, "a string");
    for (p->at++; p->at < p->end && *p->at && *p->at != quote;) {
        char c = *p->at++;
        if (c == '\\')
            MS_TRY(parse_escape(p, out));
        else if (p->is_utf8)
            ms_text_add_bytes(out, &c, 1);
        else
            ms_text_add_code_point(out, (uint8_t)c);
    }
    MS_TRY(expect(p, quote));
    return ms_text_check(out);
}

static ms_error *parse_length(parser *p, uint64_t *out)
{
    if (!isdigit((unsigned char)peek(p)))
        return expected(p, "a length");
    for (*out = 0; p->at < p->end && isdigit((unsigned char)*p->at); p->at++)
        if (__builtin_mul_overflow(*out, 10, out) ||
            __builtin_add_overflow(*out, *p->at - '0', out))
            return expected(p, "a smaller length");
    take(p, "L"); /* from Python 2 */
    return NULL;
}

static ms_error *parse_shape(parser *p, ms_dimensions *out)
{
    MS_TRY(expect(p, '('));
    for (out->rank = 0; !take(p, ")"); out->rank++) {
        if (out->rank == RANK_LIMIT)
            return ms_fail("the array has more than %d dimensions", RANK_LIMIT);
        MS_TRY(parse_length(p, &out->lengths[out->rank]));
        MS_TRY(end_item(p, ')'));
    }
    return NULL;
}

static ms_error *add_swap(parser *p, ms_npy_swap swap)
{
    if (p->header->swaps.count == SWAP_LIMIT)
        return ms_fail("its dtype has too many big-endian fields; save it little-endian");
    return MS_APPEND(&p->header->swaps, swap);
}

/* Numbers of one kind and size. */
typedef struct {
    const char *code, *name;
    ms_type_kind kind;
    ms_float_format format;
} number_dtype;

static const number_dtype numbers[] = {
    {"b1", "bool", MS_TYPE_BOOL},
    {"i1", "int8", MS_TYPE_INT},
    {"i2", "int16", MS_TYPE_INT},
    {"i4", "int32", MS_TYPE_INT},
    {"i8", "int64", MS_TYPE_INT},
    {"u1", "uint8", MS_TYPE_INT},
    {"u2", "uint16", MS_TYPE_INT},
    {"u4", "uint32", MS_TYPE_INT},
    {"u8", "uint64", MS_TYPE_INT},
    {"f2", "float16", MS_TYPE_FLOAT, MS_FLOAT_HALF},
    {"f4", "float32", MS_TYPE_FLOAT, MS_FLOAT_SINGLE},
    {"f8", "float64", MS_TYPE_FLOAT, MS_FLOAT_DOUBLE},
    /* The file does not say which machine's long double it is. NumPy too takes it for its own. */
    {"f16", "float128", MS_TYPE_FLOAT, LDBL_MANT_DIG == 64 ? MS_FLOAT_X87 : MS_FLOAT_QUAD},
    {"S1", "char", MS_TYPE_INT},
};

/* Null in `out` if there is none. */
static ms_error *find_number(parser *p, char letter, uint64_t size, const ms_type **out)
{
    *out = NULL;
    for (const number_dtype *entry = numbers; entry < numbers + MS_COUNT(numbers); entry++) {
        if (entry->code[0] != letter || strtoul(entry->code + 1, NULL, 10) != size)
            continue;
        ms_type type = {.kind = entry->kind,
                        .name = entry->name,
                        .size = size,
                        .is_signed = letter == 'i' || letter == 'f',
                        .is_char = letter == 'S',
                        .float_format = entry->format};
        *out = ms_types_recall(p->types, entry, type.kind, 0);
        return *out ? NULL : ms_types_remember(p->types, entry, 0, &type, out);
    }
    return NULL;
}

/* A dtype that is several numbers, under a name of its own. */
static ms_error *make_row(parser *p, const ms_type *part, uint64_t count, const char *name,
                          const ms_type **out)
{
    ms_type row = {MS_TYPE_ARRAY, .name = name, .size = part->size * count, .element = part,
                   .count = count};
    return ms_types_add(p->types, &row, out);
}

/* datetime64[ns] is an int64 by another name. */
static ms_error *make_time(parser *p, char letter, const char *unit, const ms_type **out)
{
    ms_type time = **out;
    time.name = ms_arena_format(ms_types_arena(p->types), "%s64%.16s",
                                letter == 'M' ? "datetime" : "timedelta", unit);
    return ms_types_add(p->types, &time, out);
}

static ms_error *unknown_dtype(const char *code)
{
    MS_AUTO(ms_text_free) ms_text shown = {0};
    ms_text_add_escaped(&shown, code, strnlen(code, 32), false);
    return ms_fail("the .npy header has the dtype '%s', which is none of NumPy's plain ones",
                   ms_text_string(&shown));
}

/* A code such as "<f4". */
static ms_error *make_plain(parser *p, const char *code, const ms_type **out)
{
    const char *kind = code + (*code && strchr("<>|=", *code));
    char letter = *kind, *rest = "";
    if (letter == 'O')
        return ms_fail("it holds Python objects, which are pickled and have no fixed bytes; "
                       "convert the array to numbers with astype before saving it");
    uint64_t size = letter && isdigit((unsigned char)kind[1]) ? strtoull(kind + 1, &rest, 10) : 0;
    bool is_time = letter == 'M' || letter == 'm', is_row = letter && strchr("cSUV", letter);
    if (size > INT32_MAX || (*rest && !is_time) || (!size && !is_row))
        return unknown_dtype(code);

    uint64_t count = letter == 'c' ? 2 : is_row ? size : 1;
    if (letter == 'c')
        MS_TRY(find_number(p, 'f', size % 2 ? 0 : size / 2, out));
    else if (is_row)
        MS_TRY(find_number(p, letter == 'S' ? 'S' : 'u', letter == 'U' ? 4 : 1, out));
    else
        MS_TRY(find_number(p, is_time ? 'i' : letter, size, out));
    if (!*out)
        return unknown_dtype(code);
    if (*code == '>' && (*out)->size > 1)
        MS_TRY(add_swap(p, (ms_npy_swap){0, count, (uint8_t)(*out)->size}));
    ms_arena *arena = ms_types_arena(p->types);
    if (letter == 'c')
        return make_row(p, *out, count, ms_arena_format(arena, "complex%" PRIu64, size * 8), out);
    if (is_row)
        return make_row(p, *out, count, ms_arena_format(arena, "%c%" PRIu64, letter, size), out);
    return is_time ? make_time(p, letter, rest, out) : NULL;
}

/* The swaps from `first` on are those of one element. Makes them those of a whole field. */
static ms_error *place_swaps(parser *p, size_t first, const ms_member *field, uint64_t element_size)
{
    __auto_type swaps = &p->header->swaps;
    size_t end = swaps->count = field->type->size ? swaps->count : first;
    if (first == end)
        return NULL;
    for (size_t i = first; i < end; i++)
        swaps->items[i].offset += field->offset;
    ms_npy_swap *only = &swaps->items[first];
    if (only->count * only->size == element_size) {
        only->count *= field->type->size / element_size;
        return NULL;
    }
    for (uint64_t shift = element_size; shift < field->type->size; shift += element_size) {
        for (size_t i = first; i < end; i++) {
            ms_npy_swap again = swaps->items[i];
            again.offset += shift;
            MS_TRY(add_swap(p, again));
        }
    }
    return NULL;
}

static ms_error *parse_dtype(parser *p, unsigned depth, const ms_type **out, unsigned *height);

/* 'name', or ('title', 'name'). */
static ms_error *parse_field_name(parser *p, ms_text *out)
{
    if (!take(p, "("))
        return parse_string(p, out);
    MS_TRY(parse_string(p, out));
    MS_TRY(expect(p, ','));
    MS_TRY(parse_string(p, out));
    return expect(p, ')');
}

/* (name, dtype) or (name, dtype, shape). Padding is a field without a name. */
static ms_error *parse_field(parser *p, unsigned depth, ms_member *field, unsigned *height)
{
    MS_AUTO(ms_text_free) ms_text name = {0};
    ms_dimensions dimensions = {0};
    size_t first_swap = p->header->swaps.count;
    MS_TRY(expect(p, '('));
    MS_TRY(parse_field_name(p, &name));
    MS_TRY(expect(p, ','));
    MS_TRY(parse_dtype(p, depth, &dimensions.element, height));
    MS_TRY(end_item(p, ')'));
    if (peek(p) != ')')
        MS_TRY(parse_shape(p, &dimensions));
    MS_TRY(expect(p, ')'));
    *height += dimensions.rank;
    MS_TRY(ms_dimensions_type(p->types, &dimensions, &field->type));
    if (name.length && !(field->name = ms_arena_string(ms_types_arena(p->types), name.data)))
        return &ms_no_memory;
    if (field->type->size > INT32_MAX - field->offset)
        return ms_fail("one element of its dtype would be larger than NumPy allows");
    return place_swaps(p, first_swap, field, dimensions.element->size);
}

static ms_error *parse_record(parser *p, unsigned depth, const ms_type **out, unsigned *height)
{
    MS_AUTO(ms_array_free) MS_ARRAY(ms_member) members = {0};
    ms_type record = {MS_TYPE_STRUCT, .name = "record"};
    while (!take(p, "]")) {
        ms_member field = {.offset = record.size};
        unsigned field_height = 0;
        MS_TRY(parse_field(p, depth + 1, &field, &field_height));
        MS_TRY(end_item(p, ']'));
        *height = (unsigned)ms_max(*height, field_height + 1);
        record.size += field.type->size;
        if (field.name && field.type->size)
            MS_TRY(MS_APPEND(&members, field));
    }
    record.member_count = (uint32_t)members.count;
    if (members.count && !(record.members = ms_arena_copy(ms_types_arena(p->types), members.items,
                                                          members.count * sizeof(ms_member))))
        return &ms_no_memory;
    return ms_types_add(p->types, &record, out);
}

/* `height` gets how many levels of fields and dimensions it has. */
static ms_error *parse_dtype(parser *p, unsigned depth, const ms_type **out, unsigned *height)
{
    MS_AUTO(ms_text_free) ms_text code = {0};
    *height = 1;
    if (!take(p, "[")) {
        MS_TRY(parse_string(p, &code));
        return make_plain(p, ms_text_string(&code), out);
    }
    if (depth < NESTING_LIMIT)
        MS_TRY(parse_record(p, depth, out, height));
    if (depth >= NESTING_LIMIT || *height > NESTING_LIMIT)
        return ms_fail("its dtype is nested more than %d deep", NESTING_LIMIT);
    return NULL;
}

enum {
    DESCR,
    FORTRAN_ORDER,
    SHAPE,
    KEY_COUNT,
};

static const char *const keys[KEY_COUNT] = {"descr", "fortran_order", "shape"};

static ms_error *parse_entry(parser *p, bool *seen)
{
    MS_AUTO(ms_text_free) ms_text word = {0};
    ms_npy_header *header = p->header;
    MS_TRY(parse_string(p, &word));
    size_t key = 0;
    while (key < KEY_COUNT && strcmp(keys[key], ms_text_string(&word)) != 0)
        key++;
    if (key == KEY_COUNT || seen[key])
        return expected(p, "one each of 'descr', 'fortran_order' and 'shape'");
    seen[key] = true;
    MS_TRY(expect(p, ':'));
    if (key == DESCR)
        return parse_dtype(p, 0, &header->dimensions.element, &(unsigned){0});
    if (key == SHAPE)
        return parse_shape(p, &header->dimensions);
    header->is_fortran_order = take(p, "True");
    return header->is_fortran_order || take(p, "False") ? NULL : expected(p, "True or False");
}

ms_error *ms_npy_header_parse(const char *text, size_t size, bool is_utf8, ms_types *types,
                              ms_npy_header *out)
{
    parser p = {text, text, text + size, is_utf8, types, out};
    bool seen[KEY_COUNT] = {0};
    MS_TRY(expect(&p, '{'));
    while (!take(&p, "}")) {
        MS_TRY(parse_entry(&p, seen));
        MS_TRY(end_item(&p, '}'));
    }
    if (peek(&p) || p.at < p.end)
        return expected(&p, "nothing more");
    for (size_t key = 0; key < KEY_COUNT; key++)
        if (!seen[key])
            return ms_fail("the .npy header is damaged: it has no '%s'", keys[key]);
    return NULL;
}

void ms_npy_header_free(ms_npy_header *header)
{
    ms_array_free(&header->swaps);
}
