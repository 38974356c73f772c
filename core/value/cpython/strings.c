/* A str has one, two or four bytes for each character, whichever its largest needs. */
#include "core/value/cpython/internal.h"

enum {
    LENGTH_BITS = 40,
    CHUNK = 256, /* characters that are read at once */
    /* The bits of its state. */
    WIDTH_SHIFT = 2,
    IS_COMPACT = 1 << 5,
    IS_ASCII = 1 << 6,
    IS_READY = 1 << 7,
};

bool ms_py_string_open(ms_space *space, uint64_t object, ms_py_string *out)
{
    uint64_t state = ms_py_number(space, object + PY_STR_STATE, 1);
    *out = (ms_py_string){object + (state & IS_ASCII ? PY_STR_ASCII_DATA : PY_STR_COMPACT_DATA),
                          ms_py_word(space, object + PY_OBJECT_LENGTH), state >> WIDTH_SHIFT & 7,
                          state & IS_ASCII};
    if (!(state & IS_COMPACT))
        out->data = ms_py_word(space, object + PY_STR_COMPACT_DATA);
    return state & IS_READY && !(out->length >> LENGTH_BITS) &&
           (out->width == 1 || (!out->is_ascii && (out->width == 2 || out->width == 4)));
}

static bool read_characters(ms_space *space, const ms_py_string *string, uint64_t from,
                            size_t count, uint32_t out[CHUNK])
{
    uint8_t bytes[CHUNK * sizeof *out];
    if (count &&
        !ms_space_read(space, string->data + from * string->width, bytes, count * string->width))
        return false;
    for (size_t i = 0; i < count; i++)
        out[i] =
            (uint32_t)ms_decode_unsigned(space->platform, bytes + i * string->width, string->width);
    return true;
}

bool ms_py_string_read(ms_python *python, ms_space *space, uint64_t object, ms_text *out)
{
    ms_py_string string;
    uint32_t characters[CHUNK];
    if (!ms_py_is(python, space, object, MS_PY_STR) || !ms_py_string_open(space, object, &string) ||
        string.length > CHUNK || !read_characters(space, &string, 0, string.length, characters))
        return false;
    for (size_t i = 0; i < string.length; i++)
        ms_text_add_code_point(out, characters[i]);
    if (out->failed)
        ms_swallowed_note_no_memory();
    return !out->failed && strlen(ms_text_string(out)) == out->length;
}

bool ms_py_string_is(ms_python *python, ms_space *space, uint64_t object, const char *text)
{
    MS_AUTO(ms_text_free) ms_text own = {0};
    uint64_t length = 0;
    for (const char *at = text; *at; at++)
        length += (*at & 0xc0) != 0x80;
    return ms_py_word(space, object + PY_OBJECT_LENGTH) == length &&
           ms_py_string_read(python, space, object, &own) &&
           strcmp(ms_text_string(&own), text) == 0;
}

const char *ms_py_string_copy(ms_python *python, ms_space *space, uint64_t object)
{
    MS_AUTO(ms_text_free) ms_text text = {0};
    if (!ms_py_string_read(python, space, object, &text))
        return NULL;
    const char *copy = ms_arena_string(&python->arena, ms_text_string(&text));
    if (!copy)
        ms_swallowed_note_no_memory();
    return copy;
}

/* Controls, separators, format characters, surrogates and those for private use. */
static bool is_printable(uint32_t c)
{
    static const uint32_t hidden[][2] = {{0, 0x1f},          {0x7f, 0xa0},         {0xad, 0xad},
                                         {0x600, 0x605},     {0x61c, 0x61c},       {0x1680, 0x1680},
                                         {0x180e, 0x180e},   {0x2000, 0x200f},     {0x2028, 0x202f},
                                         {0x205f, 0x206f},   {0x3000, 0x3000},     {0xd800, 0xf8ff},
                                         {0xfeff, 0xfeff},   {0xfff0, 0xfffb},     {0xfffe, 0xffff},
                                         {0xe0000, 0xe00ff}, {0xe01f0, UINT32_MAX}};
    for (size_t i = 0; i < MS_COUNT(hidden) && hidden[i][0] <= c; i++)
        if (c <= hidden[i][1])
            return false;
    return true;
}

static void add_character(ms_text *out, uint32_t c, char quote, bool is_bytes)
{
    if (c == '\\' || c == (uint32_t)quote)
        ms_text_format(out, "\\%c", (int)c);
    else if (c == '\t' || c == '\n' || c == '\r')
        ms_text_add(out, c == '\t' ? "\\t" : c == '\n' ? "\\n" : "\\r");
    else if (is_printable(c) && !(is_bytes && c > '~'))
        ms_text_add_code_point(out, c);
    else
        ms_text_format(out, c <= 0xff ? "\\x%02x" : c <= 0xffff ? "\\u%04x" : "\\U%08x", c);
}

bool ms_py_string_format(ms_text *out, ms_space *space, const ms_py_string *string, bool is_bytes,
                         size_t limit)
{
    uint32_t characters[CHUNK];
    uint64_t shown = ms_min(string->length, limit);
    bool has_single = false, has_double = false;
    for (uint64_t done = 0; done < shown; done += CHUNK) {
        size_t count = ms_min(shown - done, CHUNK);
        if (!read_characters(space, string, done, count, characters)) {
            ms_text_add(out, "?");
            return false;
        }
        for (size_t i = 0; i < count; i++) {
            has_single |= characters[i] == '\'';
            has_double |= characters[i] == '"';
        }
    }
    char quote = has_single && !has_double ? '"' : '\'';
    ms_text_format(out, "%s%c", is_bytes ? "b" : "", quote);
    for (uint64_t done = 0; done < shown; done += CHUNK) {
        size_t count = ms_min(shown - done, CHUNK);
        for (size_t i = 0;
             i < count && (i || read_characters(space, string, done, count, characters)); i++)
            add_character(out, characters[i], quote, is_bytes);
    }
    ms_text_format(out, "%c%s", quote, shown < string->length ? "..." : "");
    return shown == string->length;
}
