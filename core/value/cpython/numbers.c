/* Ints, floats and complex numbers as Python prints them. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "core/types/scalar.h"
#include "core/value/cpython/internal.h"

enum {
    DIGIT_SIZE = 4,
    DIGIT_LIMIT = 400, /* some 3,600 decimal ones */
    BILLION = 1000000000,
    /* A float is written with an exponent outside these powers of ten. */
    LOWEST_PLAIN = -4,
    HIGHEST_PLAIN = 15,
};

static uint64_t digit_of(ms_space *space, uint64_t object, uint64_t index)
{
    return ms_py_number(space, object + PY_VARIABLE_SIZE + index * DIGIT_SIZE, DIGIT_SIZE) &
           ((1U << PY_DIGIT_BITS) - 1);
}

bool ms_py_small_int(ms_space *space, uint64_t object, int64_t *out)
{
    int64_t count = (int64_t)ms_py_word(space, object + PY_OBJECT_LENGTH);
    if (count < -2 || count > 2)
        return false;
    uint64_t size = count ? digit_of(space, object, 0) : 0;
    if (count == 2 || count == -2)
        size |= digit_of(space, object, 1) << PY_DIGIT_BITS;
    *out = count < 0 ? -(int64_t)size : (int64_t)size;
    return true;
}

bool ms_py_format_int(ms_text *out, ms_space *space, uint64_t object)
{
    uint64_t signed_count = ms_py_word(space, object + PY_OBJECT_LENGTH);
    uint64_t count = ms_min(signed_count, -signed_count);
    if (count > DIGIT_LIMIT) {
        ms_text_format(out, "<int of about %" PRIu64 " bits>", count * PY_DIGIT_BITS);
        return false;
    }
    uint32_t groups[DIGIT_LIMIT + DIGIT_LIMIT / 64 + 2] = {0}; /* of nine places, lowest first */
    size_t used = 1;
    for (uint64_t i = count; i-- > 0;) {
        uint64_t carry = digit_of(space, object, i);
        for (size_t k = 0; k < used || carry; k++) {
            carry += (uint64_t)groups[k] << PY_DIGIT_BITS;
            groups[k] = (uint32_t)(carry % BILLION);
            carry /= BILLION;
            used = ms_max(used, k + 1);
        }
    }
    ms_text_format(out, "%s%" PRIu32, count != signed_count ? "-" : "", groups[--used]);
    while (used--)
        ms_text_format(out, "%09" PRIu32, groups[used]);
    return true;
}

static double read_double(ms_space *space, uint64_t address)
{
    uint64_t bits = ms_py_word(space, address);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* The fewest digits that read back as a value above zero. Returns the power of ten of the first. */
static int find_digits(double value, ms_text *digits)
{
    MS_AUTO(ms_text_free) ms_text text = {0};
    ms_format_float(&text, value, MS_FLOAT_DOUBLE);
    digits->failed |= text.failed;
    const char *at = ms_text_string(&text);
    int power = (int)strspn(at, "0123456789") - 1;
    for (; isdigit((unsigned char)*at) || *at == '.'; at++) {
        if (*at == '0' && !digits->length)
            power--;
        else if (*at != '.')
            ms_text_add_bytes(digits, at, 1);
    }
    while (digits->length && digits->data[digits->length - 1] == '0')
        ms_text_truncate(digits, digits->length - 1);
    return power + (*at == 'e' ? (int)strtol(at + 1, NULL, 10) : 0);
}

/* `whole_end` is what follows a whole number. */
static void add_double(ms_text *out, double value, const char *plus, const char *whole_end)
{
    static const char zeros[] = "0000000000000000";
    ms_text_add(out, signbit(value) && !isnan(value) ? "-" : plus);
    if (!isfinite(value) || value == 0) {
        ms_text_add(out, isnan(value) ? "nan" : value == 0 ? "0" : "inf");
        ms_text_add(out, value == 0 ? whole_end : "");
        return;
    }
    MS_AUTO(ms_text_free) ms_text text = {0};
    int power = find_digits(fabs(value), &text), count = (int)text.length;
    const char *digits = ms_text_string(&text);
    if (!count)
        out->failed = true;
    else if (power < LOWEST_PLAIN || power > HIGHEST_PLAIN)
        ms_text_format(out, "%c%s%se%+03d", *digits, count > 1 ? "." : "", digits + 1, power);
    else if (power < 0)
        ms_text_format(out, "0.%.*s%s", -power - 1, zeros, digits);
    else if (count <= power + 1)
        ms_text_format(out, "%s%.*s%s", digits, power + 1 - count, zeros, whole_end);
    else
        ms_text_format(out, "%.*s.%s", power + 1, digits, digits + power + 1);
    out->failed |= text.failed;
}

void ms_py_format_float(ms_text *out, ms_space *space, uint64_t address)
{
    add_double(out, read_double(space, address), "", ".0");
}

void ms_py_format_complex(ms_text *out, ms_space *space, uint64_t address)
{
    double real = read_double(space, address);
    bool has_real = real != 0 || signbit(real);
    if (has_real) {
        ms_text_add(out, "(");
        add_double(out, real, "", "");
    }
    add_double(out, read_double(space, address + sizeof real), has_real ? "+" : "", "");
    ms_text_add(out, has_real ? "j)" : "j");
}

static void format_timedelta(ms_text *out, ms_space *space, uint64_t object)
{
    static const char *const names[] = {"days", "seconds", "microseconds"};
    size_t start = out->length;
    for (size_t i = 0; i < MS_COUNT(names); i++) {
        int32_t count = (int32_t)ms_py_number(space, object + PY_TIMEDELTA_DATA + 4 * i, 4);
        if (count)
            ms_text_format(out, "%s%s=%d", out->length > start ? ", " : "", names[i], count);
    }
    ms_text_add(out, out->length > start ? "" : "0");
}

void ms_py_format_time(ms_text *out, ms_space *space, ms_py_kind kind, uint64_t object)
{
    uint8_t data[PY_DATETIME_FOLD + 1 - PY_DATE_DATA] = {0};
    if (kind == MS_PY_TIMEDELTA) {
        format_timedelta(out, space, object);
        return;
    }
    if (!ms_space_read(space, object + PY_DATE_DATA, data,
                       kind == MS_PY_DATE ? PY_DATE_END - PY_DATE_DATA : sizeof data)) {
        ms_text_add(out, "?");
        return;
    }
    int microseconds = data[7] << 16 | data[8] << 8 | data[9];
    ms_text_format(out, "%d, %d, %d", data[0] << 8 | data[1], data[2], data[3]);
    if (kind == MS_PY_DATETIME)
        ms_text_format(out, ", %d, %d", data[4], data[5]);
    if (data[6] || microseconds)
        ms_text_format(out, ", %d", data[6]);
    if (microseconds)
        ms_text_format(out, ", %d", microseconds);
    ms_text_add(out, data[10] ? ", fold=1" : "");
}
