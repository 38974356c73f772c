/* Borrowed stretches of text with no terminator, for parsing a large file where it lies. */
#pragma once

#include <string.h>

#include "core/base/error.h"

typedef struct ms_slice {
    const char *start;
    size_t length;
} ms_slice;

static inline ms_slice ms_slice_of(const char *string)
{
    return (ms_slice){string, strlen(string)};
}

static inline ms_slice ms_slice_from(ms_slice slice, size_t offset)
{
    return (ms_slice){slice.start + offset, slice.length - offset};
}

static inline bool ms_slice_starts(ms_slice slice, const char *prefix)
{
    return slice.length >= strlen(prefix) && memcmp(slice.start, prefix, strlen(prefix)) == 0;
}

static inline bool ms_slice_is(ms_slice slice, const char *string)
{
    return slice.length == strlen(string) && ms_slice_starts(slice, string);
}

static inline const char *ms_slice_find(ms_slice slice, const char *part)
{
    return slice.length ? memmem(slice.start, slice.length, part, strlen(part)) : NULL;
}

static inline bool ms_is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r';
}

/* Returns how many there were. */
static inline size_t ms_slice_skip_blanks(ms_slice *slice)
{
    size_t count = 0;
    while (slice->length - count >= 8 && memcmp(slice->start + count, "        ", 8) == 0)
        count += 8;
    while (count < slice->length && ms_is_blank(slice->start[count]))
        count++;
    *slice = ms_slice_from(*slice, count);
    return count;
}

static inline ms_slice ms_slice_trim_end(ms_slice slice)
{
    while (slice.length && ms_is_blank(slice.start[slice.length - 1]))
        slice.length--;
    return slice;
}

/* Takes what comes before the next `separator`, or all that is left. */
static inline ms_slice ms_slice_take(ms_slice *slice, char separator)
{
    const char *end = memchr(slice->start, separator, slice->length);
    ms_slice taken = {slice->start, end ? (size_t)(end - slice->start) : slice->length};
    *slice = ms_slice_from(*slice, taken.length + (end != NULL));
    return taken;
}

/* Without its line ending or trailing blanks. */
static inline ms_slice ms_slice_take_line(ms_slice *slice)
{
    return ms_slice_trim_end(ms_slice_take(slice, '\n'));
}

/* Takes blanks and then a whole word of hex digits after `prefix`, or takes nothing. */
static inline bool ms_slice_take_hex(ms_slice *slice, const char *prefix, uint64_t *out)
{
    ms_slice rest = *slice;
    ms_slice_skip_blanks(&rest);
    if (!ms_slice_starts(rest, prefix))
        return false;
    rest = ms_slice_from(rest, strlen(prefix));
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
    *slice = ms_slice_from(rest, count);
    *out = value;
    return true;
}
