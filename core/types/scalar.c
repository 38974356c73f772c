#include "core/types/scalar.h"

#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>

enum {
    QUAD_DIGITS = 36, /* tell any two quads apart */
};

bool ms_type_is_scalar(const ms_type *type)
{
    return type->kind >= MS_TYPE_BOOL && type->kind <= MS_TYPE_POINTER && type->size &&
           type->size <= MS_SCALAR_LIMIT;
}

bool ms_type_is_code_point(const ms_type *type)
{
    return type->language == MS_LANGUAGE_RUST && type->kind == MS_TYPE_INT && type->size == 4 &&
           strcmp(type->name, "char") == 0;
}

static unsigned __int128 wide_integer(const ms_scalar *scalar)
{
    size_t size = scalar->type->size;
    unsigned bits = scalar->bit_size ? scalar->bit_size : (unsigned)size * 8;
    bool big_endian = scalar->platform.big_endian != scalar->type->is_reversed;
    unsigned __int128 value = 0;
    if (scalar->bit_size)
        value = ms_decode_bits(scalar->platform, scalar->bytes, scalar->bit_offset, bits);
    else
        for (size_t i = 0; i < size; i++)
            value = value << 8 | scalar->bytes[big_endian ? i : size - 1 - i];
    if (scalar->type->is_signed && bits && bits < 128 && (value >> (bits - 1)) & 1)
        value |= ~(unsigned __int128)0 << bits;
    return value + scalar->type->is_one_less;
}

uint64_t ms_scalar_integer(const ms_scalar *scalar)
{
    return (uint64_t)wide_integer(scalar);
}

static long double real(const ms_scalar *scalar)
{
    return ms_decode_float(scalar->platform, scalar->type->float_format, scalar->bytes);
}

int ms_scalar_compare(const ms_scalar *a, const ms_scalar *b)
{
    if (a->type->kind == MS_TYPE_FLOAT)
        return (real(a) > real(b)) - (real(a) < real(b));
    unsigned __int128 bias = (unsigned __int128)a->type->is_signed << 127;
    unsigned __int128 x = wide_integer(a) ^ bias, y = wide_integer(b) ^ bias;
    return (x > y) - (x < y);
}

static void format_integer(ms_text *out, unsigned __int128 value, bool is_signed)
{
    bool negative = is_signed && value >> 127;
    char digits[48], *first = digits + sizeof digits;
    if (negative)
        value = -value;
    do
        *--first = (char)('0' + (int)(value % 10));
    while (value /= 10);
    if (negative)
        *--first = '-';
    ms_text_add_bytes(out, first, (size_t)(digits + sizeof digits - first));
}

/* Whether every enumerator is one bit, so that other values are sets of them. */
static bool is_flag_set(const ms_type *type, uint64_t value)
{
    uint64_t known = 0;
    for (uint32_t i = 0; i < type->enumerator_count; i++) {
        uint64_t flag = type->enumerators[i].value;
        if (flag & (flag - 1))
            return false;
        known |= flag;
    }
    /* 0, 1, 2 is more likely a count than two flags. */
    return value && known > 3 && !(value & ~known);
}

static void format_enum(ms_text *out, const ms_scalar *scalar)
{
    const ms_type *type = scalar->type;
    uint64_t value = ms_scalar_integer(scalar);
    for (uint32_t i = 0; i < type->enumerator_count; i++) {
        if (type->enumerators[i].value == value) {
            ms_text_add_name(out, type->enumerators[i].name);
            return;
        }
    }
    if (!is_flag_set(type, value)) {
        format_integer(out, wide_integer(scalar), type->is_signed);
        return;
    }
    for (uint32_t i = 0; i < type->enumerator_count; i++) {
        if (value & type->enumerators[i].value) {
            value &= ~type->enumerators[i].value;
            ms_text_add_name(out, type->enumerators[i].name);
            ms_text_add(out, value ? "|" : "");
        }
    }
}

/* The debugger may have set a locale with a decimal comma. Returns what to go back to. */
static locale_t use_plain_locale(void)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    return plain ? uselocale(plain) : plain;
}

static void restore_locale(locale_t before)
{
    if (before)
        freelocale(uselocale(before));
}

static bool reads_back(const char *digits, long double value, ms_float_format format)
{
    if (format == MS_FLOAT_DOUBLE)
        return strtod(digits, NULL) == (double)value;
    if (format == MS_FLOAT_X87 || format == MS_FLOAT_QUAD)
        return strtold(digits, NULL) == value;
    /* Halves print as the float they widen to, which any reader can take exactly. */
    return strtof(digits, NULL) == (float)value;
}

void ms_format_float(ms_text *out, long double value, ms_float_format format)
{
    if (isnan(value) || isinf(value)) {
        ms_text_add(out, isnan(value) ? "nan" : value < 0 ? "-inf" : "inf");
        return;
    }
    locale_t before = use_plain_locale();
    char digits[48];
    int precision = 1;
    for (; precision < 24; precision++) {
        snprintf(digits, sizeof digits, "%.*Lg", precision, value);
        if (reads_back(digits, value, format))
            break;
    }
    /* 100 reads better than 1e+02. */
    if (strstr(digits, "e+") && fabsl(value) < 1e15L)
        snprintf(digits, sizeof digits, "%.0Lf", strtold(digits, NULL));
    restore_locale(before);
    ms_text_add(out, digits);
}

/* For a quad that a long double cannot hold. False for any other value. */
static bool format_long_quad(ms_text *out, const ms_scalar *scalar)
{
#if __HAVE_FLOAT128
    if (scalar->type->float_format != MS_FLOAT_QUAD)
        return false;
    union {
        unsigned __int128 bits;
        _Float128 value;
    } quad = {wide_integer(scalar)};
    if (quad.value == real(scalar) || isnan(real(scalar)))
        return false;
    locale_t before = use_plain_locale();
    char digits[64], format[16];
    for (int precision = 1; precision <= QUAD_DIGITS; precision++) {
        snprintf(format, sizeof format, "%%.%dg", precision);
        strfromf128(digits, sizeof digits, format, quad.value);
        if (strtof128(digits, NULL) == quad.value)
            break;
    }
    restore_locale(before);
    ms_text_add(out, digits);
    return true;
#else
    (void)out;
    (void)scalar;
    return false;
#endif
}

static void format_real(ms_text *out, const ms_scalar *scalar)
{
    if (!format_long_quad(out, scalar))
        ms_format_float(out, real(scalar), scalar->type->float_format);
}

/* Quoted, unless it could not be seen or is no character. */
static void format_code_point(ms_text *out, uint64_t code)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    uint8_t bytes[4];
    size_t last = (size_t)(code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    for (size_t i = 0; i <= last; i++)
        bytes[i] =
            (uint8_t)(i ? 0x80 | (code >> 6 * (last - i) & 0x3f) : leads[last] | code >> 6 * last);
    if (code > 0x10ffff || (code >= 0xd800 && code < 0xe000)) {
        format_integer(out, code, false);
        return;
    }
    ms_text_add(out, "'");
    size_t start = out->length;
    ms_text_add_escaped(out, bytes, last + 1, false);
    if (out->length != start + last + 1 || code == '\'' || code == '\\') {
        ms_text_truncate(out, start);
        ms_text_format(out, "\\u{%" PRIx64 "}", code);
    }
    ms_text_add(out, "'");
}

void ms_format_scalar(ms_text *out, const ms_scalar *scalar)
{
    const ms_type *type = scalar->type;
    if (type->kind == MS_TYPE_FLOAT)
        format_real(out, scalar);
    else if (type->kind == MS_TYPE_ENUM)
        format_enum(out, scalar);
    else if (type->kind == MS_TYPE_POINTER)
        ms_text_format(out, "0x%" PRIx64, ms_scalar_integer(scalar));
    else if (ms_type_is_code_point(type))
        format_code_point(out, ms_scalar_integer(scalar));
    else if (type->kind == MS_TYPE_BOOL && wide_integer(scalar) <= 1)
        ms_text_add(out, wide_integer(scalar) ? "true" : "false");
    else
        format_integer(out, wide_integer(scalar), type->is_signed);
}

void ms_format_integer(ms_text *out, const ms_type *type, uint64_t bits)
{
    uint8_t bytes[MS_SCALAR_LIMIT] = {0};
    ms_platform order = {.big_endian = type->is_reversed};
    ms_encode_unsigned((ms_platform){0}, bits, bytes, type->size);
    ms_format_scalar(out, &(ms_scalar){type, bytes, .platform = order});
}
