#include "core/report/encode.h"

#include <string.h>

#include "core/base/scope.h"

void ms_json_bytes(ms_text *out, const void *bytes, size_t size)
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

void ms_json_string(ms_text *out, const char *string)
{
    if (string)
        ms_json_bytes(out, string, strlen(string));
    else
        ms_text_add(out, "null");
}

void ms_csv_text(ms_text *out, const char *string)
{
    MS_AUTO(ms_text_free) ms_text safe = {0};
    const char *first = string + strspn(string, " ");
    if (*first && strchr("=+-@", *first))
        ms_text_add(&safe, "'");
    ms_text_add_name(&safe, string);
    out->failed |= safe.failed;

    const char *field = ms_text_string(&safe);
    if (!strpbrk(field, "\",;")) {
        ms_text_add(out, field);
        return;
    }
    ms_text_add(out, "\"");
    for (; *field; field++)
        ms_text_add_bytes(out, *field == '"' ? "\"\"" : field, *field == '"' ? 2 : 1);
    ms_text_add(out, "\"");
}
