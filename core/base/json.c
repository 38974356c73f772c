#include "core/base/json.h"

#include <string.h>

/* Writes the comma, the white space and the key that come before a value. */
static void begin_value(ms_json *json, const char *key)
{
    ms_text *text = &json->out->pending;
    bool is_compact = json->style == MS_JSON_COMPACT;
    if (json->needs_break && json->style == MS_JSON_LINES)
        ms_text_add(text, json->needs_comma ? ",\n " : "\n ");
    else if (json->needs_comma)
        ms_text_add(text, is_compact ? "," : ", ");
    else if (json->needs_break && !is_compact)
        ms_text_add(text, " ");
    if (key) {
        ms_text_add(text, "\"");
        ms_text_add(text, key);
        ms_text_add(text, is_compact ? "\":" : "\": ");
    }
    json->needs_comma = true;
    json->needs_break = false;
}

static void begin_nested(ms_json *json, const char *key, char opener, char closer)
{
    begin_value(json, key);
    ms_sink_add_bytes(json->out, &opener, 1);
    json->needs_comma = false;
    if (json->depth < MS_JSON_DEPTH_LIMIT)
        json->closers[json->depth] = closer;
    else if (!json->out->error)
        json->out->error = ms_fail("the JSON output is nested too deeply");
    json->depth++;
}

void ms_json_begin_object(ms_json *json, const char *key)
{
    begin_nested(json, key, '{', '}');
}

void ms_json_begin_array(ms_json *json, const char *key)
{
    begin_nested(json, key, '[', ']');
}

void ms_json_begin_string(ms_json *json, const char *key)
{
    begin_nested(json, key, '"', '"');
}

void ms_json_end(ms_json *json)
{
    if (--json->depth < MS_JSON_DEPTH_LIMIT)
        ms_sink_add_bytes(json->out, &json->closers[json->depth], 1);
    json->needs_comma = true;
    json->needs_break = false;
}

void ms_json_end_to(ms_json *json, unsigned depth)
{
    while (json->depth > depth)
        ms_json_end(json);
}

void ms_json_break(ms_json *json)
{
    json->needs_break = true;
}

static void add_quoted(ms_text *out, const void *bytes, size_t size)
{
    const uint8_t *at = bytes;
    size_t clean = 0;
    ms_text_add(out, "\"");
    for (size_t i = 0, length; i < size; i += length ? length : 1) {
        uint32_t c = 0;
        length = ms_utf8_decode(at + i, size - i, &c);
        bool tag = c == '<' && i + 1 < size && (at[i + 1] == '/' || at[i + 1] == '!');
        bool control = c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) ||
                       (c >= 0x2066 && c <= 0x2069);
        if (length && !control && !tag && c != '"' && c != '\\')
            continue;
        ms_text_add_bytes(out, at + clean, i - clean);
        clean = i + (length ? length : 1);
        if (!length)
            ms_text_format(out, "\\\\x%02x", at[i]);
        else if (c == '"' || c == '\\')
            ms_text_format(out, "\\%c", (int)c);
        else
            ms_text_format(out, "\\u%04x", c);
    }
    if (size)
        ms_text_add_bytes(out, at + clean, size - clean);
    ms_text_add(out, "\"");
}

static void write_string(ms_json *json, const char *key, const char *bytes, size_t size)
{
    begin_value(json, key);
    add_quoted(&json->out->pending, bytes, size);
    ms_sink_drain(json->out);
}

void ms_json_string(ms_json *json, const char *key, const char *string)
{
    if (string)
        write_string(json, key, string, strlen(string));
    else
        ms_json_literal(json, key, "null");
}

void ms_json_text(ms_json *json, const char *key, const ms_text *text)
{
    json->out->pending.failed |= text->failed;
    write_string(json, key, ms_text_string(text), text->length);
}

void ms_json_literal(ms_json *json, const char *key, const char *literal)
{
    begin_value(json, key);
    ms_sink_add(json->out, literal);
}

/* Several times faster than printf, which matters in a report of millions of changes. */
static inline void add_digits(ms_sink *out, uint64_t value, unsigned base)
{
    char digits[sizeof "18446744073709551615"];
    size_t start = sizeof digits;
    do {
        digits[--start] = "0123456789abcdef"[value % base];
        value /= base;
    } while (value);
    ms_sink_add_bytes(out, digits + start, sizeof digits - start);
}

void ms_json_unsigned(ms_json *json, const char *key, uint64_t value)
{
    begin_value(json, key);
    add_digits(json->out, value, 10);
}

void ms_json_signed(ms_json *json, const char *key, int64_t value)
{
    begin_value(json, key);
    if (value < 0)
        ms_sink_add(json->out, "-");
    add_digits(json->out, value < 0 ? -(uint64_t)value : (uint64_t)value, 10);
}

void ms_json_address(ms_json *json, const char *key, uint64_t address)
{
    begin_value(json, key);
    ms_sink_add(json->out, "\"0x");
    add_digits(json->out, address, 16);
    ms_sink_add(json->out, "\"");
}

void ms_json_bool(ms_json *json, const char *key, bool value)
{
    ms_json_literal(json, key, value ? "true" : "false");
}
