/* Borrowed stretches of text with no terminator, for parsing a large file where it lies. */
#pragma once

#include <string.h>

#include "core/base/error.h"

typedef struct ms_string_view {
    const char *start;
    size_t length;
} ms_string_view;

static inline ms_string_view ms_string_of(const char *string)
{
    return (ms_string_view){string, strlen(string)};
}

static inline ms_string_view ms_string_from(ms_string_view slice, size_t offset)
{
    return (ms_string_view){slice.start + offset, slice.length - offset};
}

static inline bool ms_string_starts(ms_string_view slice, const char *prefix)
{
    return slice.length >= strlen(prefix) && memcmp(slice.start, prefix, strlen(prefix)) == 0;
}

static inline bool ms_string_is(ms_string_view slice, const char *string)
{
    return slice.length == strlen(string) && ms_string_starts(slice, string);
}

static inline const char *ms_string_find(ms_string_view slice, const char *part)
{
    return slice.length ? memmem(slice.start, slice.length, part, strlen(part)) : NULL;
}

static inline bool ms_is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r';
}

/* Returns how many there were. */
static inline size_t ms_string_skip_blanks(ms_string_view *slice)
{
    size_t count = 0;
    while (slice->length - count >= 8 && memcmp(slice->start + count, "        ", 8) == 0)
        count += 8;
    while (count < slice->length && ms_is_blank(slice->start[count]))
        count++;
    *slice = ms_string_from(*slice, count);
    return count;
}

static inline ms_string_view ms_string_trim_end(ms_string_view slice)
{
    while (slice.length && ms_is_blank(slice.start[slice.length - 1]))
        slice.length--;
    return slice;
}

/* Takes what comes before the next `separator`, or all that is left. */
static inline ms_string_view ms_string_take(ms_string_view *slice, char separator)
{
    const char *end = memchr(slice->start, separator, slice->length);
    ms_string_view taken = {slice->start, end ? (size_t)(end - slice->start) : slice->length};
    *slice = ms_string_from(*slice, taken.length + (end != NULL));
    return taken;
}

/* Without its line ending or trailing blanks. */
static inline ms_string_view ms_string_take_line(ms_string_view *slice)
{
    return ms_string_trim_end(ms_string_take(slice, '\n'));
}

/* Takes blanks and then a whole word of hex digits after `prefix`, or takes nothing. */
static inline bool ms_string_take_hex(ms_string_view *slice, const char *prefix, uint64_t *out)
{
    ms_string_view rest = *slice;
    ms_string_skip_blanks(&rest);
    if (!ms_string_starts(rest, prefix))
        return false;
    rest = ms_string_from(rest, strlen(prefix));
    uint64_t value = 0;
    size_t count = 0;
    for (; count < rest.length; count++) {
        unsigned digit = (unsigned char)rest.start[count] - (unsigned)'0';
        unsigned letter = ((unsigned char)rest.start[count] | 0x20U) - 'a';
        if (digit > 9 && letter > 5)
            break;
        value = value << 4 | (digit <= 9 ? digit : letter + 10);
    }
    if (!count || count > 16 || (count < rest.length && !ms_is_blank(rest.start[count])))
        return false;
    *slice = ms_string_from(rest, count);
    *out = value;
    return true;
}
