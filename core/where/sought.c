#include "core/where/sought.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>

#include "core/snapshot/names.h"
#include "core/types/scalar.h"

enum {
    TELLING_BYTES = 4, /* a value with so many that are not 00 or ff is not met by chance */
};

typedef struct {
    ms_sought *out;
    const ms_scope *scope;
    ms_platform platform;
    const char *word;
    const ms_type *type; /* -t; may be null */
    bool is_unaligned;
} parser;

static ms_error *describe(parser *p, const char *meaning)
{
    p->out->meaning = meaning;
    return meaning ? NULL : &ms_no_memory;
}

static ms_error *add_note(parser *p, const char *note)
{
    p->out->note = note;
    return note ? NULL : &ms_no_memory;
}

static void add_needle(parser *p, ms_needle needle)
{
    p->out->needles.items[p->out->needles.count++] = needle;
    p->out->is_aligned |= !needle.bytes && needle.size > 1;
}

static ms_error *add_word(parser *p, uint64_t value, size_t size)
{
    value &= UINT64_MAX >> (64 - 8 * size);
    uint8_t *bytes = ms_arena_alloc(&p->out->arena, size);
    if (!bytes)
        return &ms_no_memory;
    ms_encode_unsigned(p->platform, value, bytes, size);
    size_t telling = 0;
    for (size_t i = 0; i < size; i++)
        telling += bytes[i] && bytes[i] != UINT8_MAX;
    bool is_anywhere = p->is_unaligned || telling >= TELLING_BYTES || (size & (size - 1));
    add_needle(p, (ms_needle){size, is_anywhere ? bytes : NULL, value, value});
    return NULL;
}

/* Takes one character, or an escape as in C. */
static uint8_t take_character(const char **at, const char *end)
{
    static const char letters[] = "nrt0\\\"", meanings[] = "\n\r\t\0\\\"";
    const char *c = (*at)++;
    if (*c != '\\' || *at == end)
        return (uint8_t)*c;
    if (c[1] == 'x' && end - c >= 4 && isxdigit((unsigned char)c[2]) &&
        isxdigit((unsigned char)c[3])) {
        *at += 3;
        return (uint8_t)strtoul((char[]){c[2], c[3], 0}, NULL, 16);
    }
    const char *letter = strchr(letters, c[1]);
    *at += letter != NULL;
    return (uint8_t)(letter ? meanings[letter - letters] : *c);
}

static bool is_quoted(const char *word)
{
    return word[0] == '"' && word[1] && word[strlen(word) - 1] == '"';
}

static ms_error *take_text(parser *p)
{
    const char *at = p->word + is_quoted(p->word);
    const char *end = p->word + strlen(p->word) - is_quoted(p->word);
    uint8_t *bytes = ms_arena_alloc(&p->out->arena, (size_t)(end - at) + 1);
    if (!bytes)
        return &ms_no_memory;
    size_t size = 0;
    while (at < end)
        bytes[size++] = take_character(&at, end);
    if (!size)
        return ms_fail("the text is empty; give at least one character");
    if (size > MS_NEEDLE_SIZE_LIMIT)
        return ms_fail("the text is longer than %d bytes; look for its start",
                       MS_NEEDLE_SIZE_LIMIT);
    add_needle(p, (ms_needle){size, bytes});
    p->out->needles.kind = MS_TYPE_ARRAY;
    MS_AUTO(ms_text_free) ms_text shown = {0};
    ms_text_add_escaped(&shown, bytes, size, true);
    MS_TRY(ms_text_check(&shown));
    return describe(p, ms_arena_format(&p->out->arena, "the text \"%s\"", shown.data));
}

/* Of the float formats that fit a word. */
static const struct {
    unsigned exponent, fraction;
} float_bits[] = {[MS_FLOAT_HALF] = {5, 10},
                  [MS_FLOAT_BRAIN] = {8, 7},
                  [MS_FLOAT_SINGLE] = {8, 23},
                  [MS_FLOAT_DOUBLE] = {11, 52}};

/* Rounds to the nearest. A value that is too large becomes infinity. */
static uint64_t encode_magnitude(double value, ms_float_format format, uint64_t infinity)
{
    int fraction = (int)float_bits[format].fraction;
    int lowest = 2 - (1 << (float_bits[format].exponent - 1));
    if (isinf(value) || value == 0)
        return value == 0 ? 0 : infinity;
    int exponent = ilogb(value) < lowest ? lowest : ilogb(value);
    uint64_t significand = (uint64_t)nearbyint(ldexp(fabs(value), fraction - exponent));
    return ms_min(((uint64_t)(exponent - lowest) << fraction) + significand, infinity);
}

/* Adds nothing if the format has no such value. */
static ms_error *add_float(parser *p, double value, ms_float_format format)
{
    unsigned exponent = float_bits[format].exponent, fraction = float_bits[format].fraction;
    size_t size = (1 + exponent + fraction) / 8;
    uint64_t sign = UINT64_C(1) << (exponent + fraction);
    uint64_t infinity = sign - (UINT64_C(1) << fraction);
    if (isnan(value)) {
        add_needle(p, (ms_needle){size, NULL, infinity + 1, sign - 1});
        add_needle(p, (ms_needle){size, NULL, sign | (infinity + 1), sign | (sign - 1)});
        return NULL;
    }
    uint64_t bits = encode_magnitude(value, format, infinity);
    if ((bits == infinity && !isinf(value)) || (!bits && value != 0))
        return NULL;
    return add_word(p, bits | (signbit(value) ? sign : 0), size);
}

static ms_error *take_float(parser *p, double value)
{
    ms_sought *out = p->out;
    out->needles.kind = MS_TYPE_FLOAT;
    if (!p->type) {
        MS_TRY(add_float(p, value, MS_FLOAT_DOUBLE));
        MS_TRY(add_float(p, value, MS_FLOAT_SINGLE));
        return describe(p, ms_arena_format(&out->arena, "%s as a double%s", p->word,
                                           out->needles.count > 1 ? " or a float" : ""));
    }
    if (p->type->kind != MS_TYPE_FLOAT)
        return ms_fail("%s is no whole number, so no '%s' holds it; leave out -t", p->word,
                       p->type->name);
    MS_TRY(add_float(p, value, p->type->float_format));
    if (!out->needles.count)
        return ms_fail("%s is out of the range of '%s'", p->word, p->type->name);
    return describe(p, ms_arena_format(&out->arena, "%s as %s", p->word, p->type->name));
}

/* As a signed or an unsigned number. */
static bool fits(uint64_t value, bool is_negative, size_t size)
{
    unsigned bits = 8 * (unsigned)size;
    return is_negative ? ms_sign_extend(value, bits) == (int64_t)value
                       : bits == 64 || !(value >> bits);
}

/* `label` says what the value is. */
static ms_error *take_integer(parser *p, const char *label, uint64_t value, bool is_negative,
                              size_t least_size)
{
    ms_sought *out = p->out;
    if (!label)
        return &ms_no_memory;
    if (p->type && p->type->kind == MS_TYPE_FLOAT)
        return take_float(p, is_negative ? (double)(int64_t)value : (double)value);
    if (p->type && !fits(value, is_negative, p->type->size))
        return ms_fail("%s does not fit in '%s'; choose a wider type", label, p->type->name);
    out->needles.kind = MS_TYPE_INT;
    size_t size = p->type                                ? p->type->size
                  : fits(value, is_negative, least_size) ? least_size
                                                         : sizeof value;
    MS_TRY(add_word(
        p, p->type && p->type->is_reversed ? __builtin_bswap64(value) >> (64 - 8 * size) : value,
        size));
    return describe(p, p->type ? ms_arena_format(&out->arena, "%s as %s", label, p->type->name)
                               : ms_arena_format(&out->arena, "%s in %zu byte%s", label, size,
                                                 ms_plural(size)));
}

static bool is_special_float(const parser *p, const char *digits)
{
    return p->type && p->type->kind == MS_TYPE_FLOAT &&
           (strcasecmp(digits, "nan") == 0 || strcasecmp(digits, "inf") == 0);
}

/* MS_ERROR_SYNTAX if the word is none. */
static ms_error *take_number(parser *p)
{
    bool is_negative = *p->word == '-';
    const char *digits = p->word + is_negative;
    char *end;
    if (!isdigit((unsigned char)digits[*digits == '.']) && !is_special_float(p, digits))
        return ms_fail_as(MS_ERROR_SYNTAX, "it is no number");
    bool is_hex = strncasecmp(digits, "0x", 2) == 0;
    errno = 0;
    uint64_t value = strtoull(digits, &end, is_hex ? 16 : 10);
    if (!*end && (errno || (is_negative && value > (uint64_t)INT64_MAX + 1)))
        return ms_fail("%.40s does not fit in 64 bits; for its digits, add -t text", p->word);
    if (!*end) {
        bool is_long = is_hex && end - digits > 2 + 8;
        p->out->is_width_a_guess =
            !p->type && !is_long && fits(is_negative ? -value : value, is_negative && value, 2);
        return take_integer(p, p->word, is_negative ? -value : value, is_negative && value,
                            is_long ? 8 : 4);
    }
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return &ms_no_memory;
    errno = 0;
    double real = strtod_l(p->word, &end, plain);
    bool is_out_of_range = errno && (isinf(real) || real == 0);
    freelocale(plain);
    if (*end)
        return ms_fail_as(MS_ERROR_SYNTAX, "it is no number");
    if (is_out_of_range)
        return ms_fail("%.40s is out of the range of a double; for its digits, add -t text",
                       p->word);
    return take_float(p, real);
}

static bool is_searchable(const ms_type *type)
{
    return ms_type_is_scalar(type) && type->size && type->size <= sizeof(uint64_t) &&
           (type->kind != MS_TYPE_FLOAT ||
            (type->float_format && type->float_format <= MS_FLOAT_DOUBLE));
}

static ms_error *take_value(parser *p, const ms_resolved *resolved, const ms_type *type)
{
    uint8_t bytes[2 * sizeof(uint64_t)] = {0};
    ms_scalar scalar = {type, bytes, resolved->bits.offset, resolved->bits.size, p->platform};
    if (!resolved->has_address)
        ms_encode_unsigned(p->platform, resolved->value, bytes, type->size);
    else if (ms_range_size(resolved->range) > sizeof bytes ||
             !ms_space_read(p->scope->memory, resolved->range.start, bytes,
                            ms_range_size(resolved->range)))
        return ms_fail("the value of '%.200s' cannot be read here; give the number itself",
                       p->word);
    MS_AUTO(ms_text_free) ms_text label = {0};
    ms_text_format(&label, "%s (", p->word);
    ms_format_scalar(&label, &scalar);
    ms_text_add(&label, ")");
    MS_TRY(ms_text_check(&label));
    if (type->kind != MS_TYPE_FLOAT) {
        uint64_t value = ms_scalar_integer(&scalar);
        return take_integer(p, label.data, value, type->is_signed && (int64_t)value < 0,
                            type->size);
    }
    p->type = p->type ? p->type : type;
    if (!(p->word = ms_arena_string(&p->out->arena, label.data)))
        return &ms_no_memory;
    return take_float(p, (double)ms_decode_float(p->platform, type->float_format, bytes));
}

static bool is_identifier(const char *word)
{
    while (isalnum((unsigned char)*word) || *word == '_')
        word++;
    return !*word;
}

/* Whether it would be odd as text, so that a failure to resolve it is a mistake. */
static bool looks_like_code(const char *word)
{
    return *word == '&' || (strstr(word, "->") && !strchr(word, ' '));
}

/* The C library has variables with the names of ordinary words. */
static bool is_library_variable(const parser *p)
{
    ms_variable variable;
    ms_error *error = ms_find_variable(p->scope->layout, p->word, &variable);
    ms_error_free(error);
    return !error && variable.unasked_library;
}

static ms_error *take_expression_or_text(parser *p)
{
    MS_AUTO(ms_selection_free) ms_selection strings = {0};
    ms_resolved resolved = {0};
    const char *word = p->word;
    ms_arena *arena = &p->out->arena;
    ms_error *error = ms_resolve(p->scope, word, &strings, &resolved);
    if (error && (p->type || looks_like_code(word) || error->code == MS_ERROR_NO_MEMORY ||
                  error->code == MS_ERROR_INTERRUPTED))
        return ms_error_wrap(error, "'%.200s' has no value (for the text, add -t text)", word);
    if (error) {
        /* Such as a variable that is optimised out, or a member that is misspelt. */
        bool is_near_miss = error->code != MS_ERROR_SYNTAX && error->code != MS_ERROR_NOT_FOUND &&
                            !isdigit((unsigned char)*word);
        const char *note = ms_arena_format(arena, "taken as text, since %s", error->message);
        ms_error_free(error);
        if (*word == '$')
            MS_TRY(add_note(p, "for a debugger's variable, print it and give the number"));
        else if (is_near_miss)
            MS_TRY(add_note(p, note));
        return take_text(p);
    }
    const ms_type *type = resolved.object.type;
    if (!type && !resolved.has_address)
        return take_integer(p, ms_arena_format(arena, "%s (0x%" PRIx64 ")", word, resolved.value),
                            resolved.value, false, p->platform.pointer_size);
    if (resolved.bits.size)
        return ms_fail("'%.200s' is a bitfield; give its value as a number", word);
    bool is_bare = is_identifier(word);
    if (type && is_searchable(type) && (p->type || !is_bare || !is_library_variable(p))) {
        if (is_bare && !p->type && type->kind != MS_TYPE_POINTER)
            MS_TRY(add_note(
                p, ms_arena_format(arena, "'%s' is a variable; for the text, add -t text", word)));
        return take_value(p, &resolved, type);
    }
    if (p->type || !is_bare)
        return ms_fail(
            "'%.200s' is no number or pointer of up to 8 bytes; for pointers to it, put & "
            "in front, and for the text, add -t text",
            word);
    MS_TRY(add_note(p, ms_arena_format(arena, "'%s' is a name too; for pointers to that, find &%s",
                                       word, word)));
    return take_text(p);
}

ms_error *ms_sought_parse(ms_sought *sought, const ms_scope *scope, const char *word,
                          const char *type, bool is_unaligned)
{
    ms_scope quiet = *scope;
    quiet.evaluator = NULL;
    parser p = {sought, &quiet, scope->layout->host.platform, word, .is_unaligned = is_unaligned};
    if (!*word || (type ? strcmp(type, "text") == 0 : is_quoted(word)))
        return take_text(&p);
    if (type)
        MS_TRY(ms_error_wrap(ms_resolve_type(&quiet, type, &p.type), "-t"));
    if (type && !is_searchable(p.type))
        return ms_fail("-t needs an integer, a float or a pointer of up to 8 bytes, or 'text', and "
                       "not '%s'",
                       type);
    ms_error *error = take_number(&p);
    if (!error || error->code != MS_ERROR_SYNTAX)
        return error;
    ms_error_free(error);
    return take_expression_or_text(&p);
}

void ms_sought_free(ms_sought *sought)
{
    ms_arena_free(&sought->arena);
}
