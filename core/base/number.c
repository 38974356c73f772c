#include "core/base/number.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

ms_figure ms_count(uint64_t value)
{
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, value);
    ms_figure figure = {{0}};
    char *out = figure.text;
    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return figure;
}

ms_figure ms_size(uint64_t bytes)
{
    ms_figure figure;
    if (bytes < 1024) {
        snprintf(figure.text, sizeof figure.text, "%" PRIu64 " B", bytes);
        return figure;
    }
    unsigned power = (unsigned)(63 - __builtin_clzll(bytes)) / 10;
    uint64_t unit = UINT64_C(1) << (10 * power);
    uint64_t tenths = (uint64_t)((double)bytes * 10 / (double)unit + 0.5);
    char fraction[4] = "";
    if (bytes % unit)
        snprintf(fraction, sizeof fraction, ".%u", (unsigned)(tenths % 10));
    snprintf(figure.text, sizeof figure.text, "%" PRIu64 "%s %ciB", tenths / 10, fraction,
             "KMGTPE"[power - 1]);
    return figure;
}

static ms_error *parse_prefix(const char *string, uint64_t *out, char **rest)
{
    if (!isdigit((unsigned char)string[0]))
        return ms_fail("'%s' is not a number of 0 or more", string);
    bool hex = string[0] == '0' && tolower((unsigned char)string[1]) == 'x';
    errno = 0;
    *out = strtoull(string, rest, hex ? 16 : 10);
    return errno ? ms_fail("'%s' does not fit in 64 bits", string) : NULL;
}

ms_error *ms_parse_count(const char *string, uint64_t *out)
{
    char *rest = NULL;
    MS_TRY(parse_prefix(string, out, &rest));
    return *rest ? ms_fail("'%s' is not a whole number", string) : NULL;
}

ms_error *ms_parse_size(const char *string, uint64_t *out)
{
    static const char units[] = "KMGT";
    char *rest = NULL;
    MS_TRY(parse_prefix(string, out, &rest));
    const char *unit = *rest ? strchr(units, toupper((unsigned char)*rest)) : NULL;
    if (unit) {
        if (__builtin_mul_overflow(*out, UINT64_C(1024) << (10 * (unit - units)), out))
            return ms_fail("'%s' does not fit in 64 bits", string);
        rest += rest[1] == 'i' ? 2 : 1;
    }
    if (*rest && strcmp(rest, "B") != 0)
        return ms_fail("'%s' is not a size; write it like 4096, 0x1000, 4K or 2G", string);
    return NULL;
}
