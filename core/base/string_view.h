/* A borrowed string with no terminator, for parsing a large file in place. */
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

static inline ms_string_view ms_string_from(ms_string_view view, size_t offset)
{
    return (ms_string_view){view.start + offset, view.length - offset};
}

static inline bool ms_string_starts(ms_string_view view, const char *prefix)
{
    return view.length >= strlen(prefix) && memcmp(view.start, prefix, strlen(prefix)) == 0;
}

static inline bool ms_string_is(ms_string_view view, const char *string)
{
    return view.length == strlen(string) && ms_string_starts(view, string);
}

static inline const char *ms_string_find(ms_string_view view, const char *part)
{
    return view.length ? (const char *)memmem(view.start, view.length, part, strlen(part)) : NULL;
}

static inline bool ms_is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r';
}

/* Returns how many blanks it skipped. */
static inline size_t ms_string_skip_blanks(ms_string_view *view)
{
    size_t count = 0;
    while (view->length - count >= 8 && memcmp(view->start + count, "        ", 8) == 0)
        count += 8;
    while (count < view->length && ms_is_blank(view->start[count]))
        count++;
    *view = ms_string_from(*view, count);
    return count;
}

static inline ms_string_view ms_string_trim_end(ms_string_view view)
{
    while (view.length && ms_is_blank(view.start[view.length - 1]))
        view.length--;
    return view;
}

/* Takes what comes before the next `separator`, or all that is left. */
static inline ms_string_view ms_string_take(ms_string_view *view, char separator)
{
    const char *end = (const char *)memchr(view->start, separator, view->length);
    ms_string_view taken = {view->start, end ? (size_t)(end - view->start) : view->length};
    *view = ms_string_from(*view, taken.length + (end != NULL));
    return taken;
}

/* Takes the next line, and returns it without its line ending or trailing blanks. */
static inline ms_string_view ms_string_take_line(ms_string_view *view)
{
    return ms_string_trim_end(ms_string_take(view, '\n'));
}

/* Takes blanks and then a whole word of hex digits after `prefix`, or takes nothing. */
static inline bool ms_string_take_hex(ms_string_view *view, const char *prefix, uint64_t *out)
{
    ms_string_view rest = *view;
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
    *view = ms_string_from(rest, count);
    *out = value;
    return true;
}
