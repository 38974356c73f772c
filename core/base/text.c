#include "core/base/text.h"

#include <stdio.h>
#include <string.h>

#include "core/base/array.h"
#include "core/base/swallowed.h"

/* Room for `size` more bytes and the terminator, or null. */
static char *room_for(ms_text *text, size_t size)
{
    if (text->failed || size > SIZE_MAX / 2 ||
        ms_array_reserve(&text->data, &text->capacity, text->length + size + 1, 1)) {
        text->failed = true;
        ms_swallowed_note_no_memory();
        return NULL;
    }
    return text->data + text->length;
}

void ms_text_add_bytes(ms_text *text, const void *bytes, size_t size)
{
    char *end = room_for(text, size);
    if (!end)
        return;
    if (size)
        memcpy(end, bytes, size);
    end[size] = '\0';
    text->length += size;
}

void ms_text_add(ms_text *text, const char *string)
{
    ms_text_add_bytes(text, string, strlen(string));
}

void ms_text_vformat(ms_text *text, const char *format, va_list args)
{
    char usual[256];
    va_list again;
    va_copy(again, args);
    int length = vsnprintf(usual, sizeof usual, format, args);
    char *end;
    if (length < 0)
        text->failed = true;
    else if ((size_t)length < sizeof usual)
        ms_text_add_bytes(text, usual, (size_t)length);
    else if ((end = room_for(text, (size_t)length)))
        text->length += (size_t)vsnprintf(end, (size_t)length + 1, format, again);
    va_end(again);
}

void ms_text_format(ms_text *text, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    ms_text_vformat(text, format, args);
    va_end(args);
}

size_t ms_utf8_decode(const uint8_t *bytes, size_t size, uint32_t *code_point)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    if (bytes[0] < 0x80) {
        *code_point = bytes[0];
        return 1;
    }
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4 || length > size)
        return 0;
    uint32_t value = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3fU);
    }
    if (value < smallest[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 0;
    *code_point = value;
    return length;
}

static bool is_printable(uint32_t c)
{
    bool control = c < 0x20 || (c >= 0x7f && c < 0xa0);
    bool reorders = (c >= 0x200b && c <= 0x200f) || (c >= 0x2028 && c <= 0x202e) ||
                    (c >= 0x2066 && c <= 0x2069) || c == 0x61c;
    return !control && !reorders;
}

static void add_escape(ms_text *text, uint8_t byte)
{
    static const char plain[] = "\n\r\t\"\\", letters[] = "nrt\"\\";
    const char *known = byte ? strchr(plain, byte) : NULL;
    if (known)
        ms_text_format(text, "\\%c", letters[known - plain]);
    else
        ms_text_format(text, "\\x%02x", byte);
}

void ms_text_add_escaped(ms_text *text, const void *bytes, size_t size, bool quoted)
{
    const uint8_t *at = bytes;
    size_t clean = 0;
    for (size_t i = 0; i < size;) {
        uint32_t c = 0;
        size_t length = ms_utf8_decode(at + i, size - i, &c);
        if (length && is_printable(c) && !(quoted && (c == '"' || c == '\\'))) {
            i += length;
            continue;
        }
        ms_text_add_bytes(text, at + clean, i - clean);
        add_escape(text, at[i]);
        clean = ++i;
    }
    if (size)
        ms_text_add_bytes(text, at + clean, size - clean);
}

void ms_text_add_name(ms_text *text, const char *name)
{
    ms_text_add_escaped(text, name, strlen(name), false);
}

void ms_text_add_hex(ms_text *text, const void *bytes, size_t size, char separator)
{
    static const char digits[] = "0123456789abcdef";
    char *end = room_for(text, size * 3);
    if (!end)
        return;
    for (size_t i = 0; i < size; i++) {
        uint8_t byte = ((const uint8_t *)bytes)[i];
        if (i && separator)
            *end++ = separator;
        *end++ = digits[byte >> 4];
        *end++ = digits[byte & 15];
    }
    *end = '\0';
    text->length = (size_t)(end - text->data);
}

const char *ms_text_string(const ms_text *text)
{
    return text->data ? text->data : "";
}

void ms_text_truncate(ms_text *text, size_t length)
{
    if (length < text->length) {
        text->length = length;
        text->data[length] = '\0';
    }
}

ms_error *ms_text_check(const ms_text *text)
{
    return text->failed ? &ms_no_memory : NULL;
}

void ms_text_free(ms_text *text)
{
    free(text->data);
    *text = (ms_text){0};
}

bool ms_starts_with(const char *string, const char *prefix)
{
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

const char *ms_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

void ms_text_add_code_point(ms_text *out, uint32_t c)
{
    static const uint8_t leads[] = {0x00, 0xc0, 0xe0, 0xf0, 0xf8, 0xfc, 0xfe};
    uint8_t bytes[sizeof leads];
    size_t more =
        c > 0x10ffff ? sizeof leads - 1 : (size_t)((c > 0x7f) + (c > 0x7ff) + (c > 0xffff));
    for (size_t i = more; i > 0; i--, c >>= 6)
        bytes[i] = 0x80 | (c & 0x3f);
    bytes[0] = (uint8_t)(leads[more] | c);
    ms_text_add_bytes(out, bytes, more + 1);
}

bool ms_is_identifier(const char *string)
{
    for (const char *at = string; *at; at++)
        if (!(*at == '_' || (uint8_t)*at >= 0x80 || (*at >= 'a' && *at <= 'z') ||
              (*at >= 'A' && *at <= 'Z') || (at > string && *at >= '0' && *at <= '9')))
            return false;
    return *string;
}

size_t ms_text_start_of_character(const ms_text *text, size_t at)
{
    while (at && at < text->length && (text->data[at] & 0xc0) == 0x80)
        at--;
    return at < text->length ? at : text->length;
}
