#include "core/file/wire.h"

enum {
    LONGEST_NUMBER = 10,
};

static const char no_memory[] = "out of memory";

static size_t encode(uint64_t number, uint8_t bytes[LONGEST_NUMBER])
{
    size_t size = 0;
    for (; number >= 0x80; number >>= 7)
        bytes[size++] = (uint8_t)(number | 0x80);
    bytes[size++] = (uint8_t)number;
    return size;
}

void ms_put(ms_text *out, uint64_t number)
{
    uint8_t bytes[LONGEST_NUMBER];
    ms_text_add_bytes(out, bytes, encode(number, bytes));
}

void ms_put_string(ms_text *out, const char *string)
{
    ms_put(out, string ? strlen(string) + 1 : 0);
    if (string)
        ms_text_add(out, string);
}

void ms_put_range(ms_text *out, ms_range range)
{
    ms_put(out, range.start);
    ms_put(out, ms_range_size(range));
}

void ms_put_platform(ms_text *out, ms_platform platform)
{
    ms_put(out, platform.machine);
    ms_put(out, platform.pointer_size);
    ms_put(out, platform.big_endian);
}

void ms_put_record(ms_text *out, size_t start)
{
    uint8_t prefix[LONGEST_NUMBER];
    size_t length = out->length - start, size = encode(length, prefix);
    ms_text_add_bytes(out, prefix, size);
    if (out->failed)
        return;
    memmove(out->data + start + size, out->data + start, length);
    memcpy(out->data + start, prefix, size);
}

bool ms_expect(ms_cursor *in, bool holds, const char *problem)
{
    if (!holds && !*in->problem)
        *in->problem = problem;
    return !*in->problem;
}

ms_error *ms_cursor_check(const ms_cursor *in)
{
    if (*in->problem == no_memory)
        return &ms_no_memory;
    return *in->problem ? ms_fail("the file is damaged: %s", *in->problem) : NULL;
}

uint64_t ms_get(ms_cursor *in)
{
    uint64_t number = 0;
    for (unsigned shift = 0; ms_expect(in, in->at < in->end, "a record ends early"); shift += 7) {
        uint8_t byte = *in->at++;
        if (!ms_expect(in, shift < 63 || byte <= 1, "a number is too long"))
            break;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    return 0;
}

uint64_t ms_get_up_to(ms_cursor *in, uint64_t most)
{
    uint64_t number = ms_get(in);
    return ms_expect(in, number <= most, "a number is out of range") ? number : 0;
}

static size_t bounded(ms_cursor *in, uint64_t size)
{
    return ms_expect(in, size <= (size_t)(in->end - in->at), "a record ends early") ? size : 0;
}

size_t ms_get_count(ms_cursor *in)
{
    return bounded(in, ms_get(in));
}

const char *ms_get_string_or_null(ms_cursor *in)
{
    uint64_t stored = ms_get(in);
    if (!stored)
        return NULL;
    size_t length = bounded(in, stored - 1);
    char *string = ms_arena_alloc(in->arena, length + 1);
    if (!ms_expect(in, string != NULL, no_memory) || !string)
        return NULL;
    memcpy(string, in->at, length);
    in->at += length;
    return string;
}

const char *ms_get_string(ms_cursor *in)
{
    const char *string = ms_get_string_or_null(in);
    ms_expect(in, string != NULL, "a name is missing");
    return string ? string : "";
}

ms_range ms_get_range(ms_cursor *in)
{
    uint64_t start = ms_get(in);
    return (ms_range){start, start + ms_get_up_to(in, UINT64_MAX - start)};
}

ms_platform ms_get_platform(ms_cursor *in)
{
    ms_platform platform = {.machine = (uint16_t)ms_get_up_to(in, UINT16_MAX)};
    uint64_t size = ms_get(in);
    bool known = ms_expect(in, size == 2 || size == 4 || size == 8, "a pointer size is unknown");
    platform.pointer_size = known ? (uint8_t)size : 8;
    platform.big_endian = ms_get_up_to(in, 1);
    return platform;
}

ms_cursor ms_get_record(ms_cursor *in)
{
    size_t length = ms_get_count(in);
    ms_cursor record = {in->at, in->at + length, in->arena, in->problem};
    in->at += length;
    return record;
}

void *ms_get_array(ms_cursor *in, size_t item_size, size_t *count)
{
    *count = ms_get_count(in);
    void *items = *count ? ms_arena_alloc(in->arena, *count * item_size) : NULL;
    if (*count && !ms_expect(in, items != NULL, no_memory))
        *count = 0;
    return items;
}
