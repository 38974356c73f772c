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

void ms_wire_put(ms_text *out, uint64_t number)
{
    uint8_t bytes[LONGEST_NUMBER];
    ms_text_add_bytes(out, bytes, encode(number, bytes));
}

void ms_wire_put_string(ms_text *out, const char *string)
{
    ms_wire_put(out, string ? strlen(string) + 1 : 0);
    if (string)
        ms_text_add(out, string);
}

void ms_wire_put_range(ms_text *out, ms_range range)
{
    ms_wire_put(out, range.start);
    ms_wire_put(out, ms_range_size(range));
}

void ms_wire_put_platform(ms_text *out, ms_platform platform)
{
    ms_wire_put(out, platform.machine);
    ms_wire_put(out, platform.pointer_size);
    ms_wire_put(out, platform.big_endian);
}

void ms_wire_put_record(ms_text *out, size_t start)
{
    uint8_t prefix[LONGEST_NUMBER];
    size_t length = out->length - start, size = encode(length, prefix);
    ms_text_add_bytes(out, prefix, size);
    if (out->failed)
        return;
    memmove(out->data + start + size, out->data + start, length);
    memcpy(out->data + start, prefix, size);
}

bool ms_wire_expect(ms_wire_reader *in, bool holds, const char *problem)
{
    if (!holds && !*in->problem)
        *in->problem = problem;
    return !*in->problem;
}

ms_error *ms_wire_check(const ms_wire_reader *in)
{
    if (*in->problem == no_memory)
        return &ms_no_memory;
    return *in->problem ? ms_fail("the file is damaged: %s", *in->problem) : NULL;
}

uint64_t ms_wire_get(ms_wire_reader *in)
{
    uint64_t number = 0;
    for (unsigned shift = 0; ms_wire_expect(in, in->at < in->end, "a record ends early");
         shift += 7) {
        uint8_t byte = *in->at++;
        if (!ms_wire_expect(in, shift < 63 || byte <= 1, "a number is too long"))
            break;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    return 0;
}

uint64_t ms_wire_get_up_to(ms_wire_reader *in, uint64_t most)
{
    uint64_t number = ms_wire_get(in);
    return ms_wire_expect(in, number <= most, "a number is out of range") ? number : 0;
}

static size_t bounded(ms_wire_reader *in, uint64_t size)
{
    return ms_wire_expect(in, size <= (size_t)(in->end - in->at), "a record ends early") ? size : 0;
}

size_t ms_wire_get_count(ms_wire_reader *in)
{
    return bounded(in, ms_wire_get(in));
}

const char *ms_wire_get_string_or_null(ms_wire_reader *in)
{
    uint64_t stored = ms_wire_get(in);
    if (!stored)
        return NULL;
    size_t length = bounded(in, stored - 1);
    char *string = ms_arena_alloc(in->arena, length + 1);
    if (!ms_wire_expect(in, string != NULL, no_memory) || !string)
        return NULL;
    memcpy(string, in->at, length);
    in->at += length;
    return string;
}

const char *ms_wire_get_string(ms_wire_reader *in)
{
    const char *string = ms_wire_get_string_or_null(in);
    ms_wire_expect(in, string != NULL, "a name is missing");
    return string ? string : "";
}

ms_range ms_wire_get_range(ms_wire_reader *in)
{
    uint64_t start = ms_wire_get(in);
    return (ms_range){start, start + ms_wire_get_up_to(in, UINT64_MAX - start)};
}

ms_platform ms_wire_get_platform(ms_wire_reader *in)
{
    ms_platform platform = {.machine = (uint16_t)ms_wire_get_up_to(in, UINT16_MAX)};
    uint64_t size = ms_wire_get(in);
    bool known =
        ms_wire_expect(in, size == 2 || size == 4 || size == 8, "a pointer size is unknown");
    platform.pointer_size = known ? (uint8_t)size : 8;
    platform.big_endian = ms_wire_get_up_to(in, 1);
    return platform;
}

ms_wire_reader ms_wire_get_record(ms_wire_reader *in)
{
    size_t length = ms_wire_get_count(in);
    ms_wire_reader record = {in->at, in->at + length, in->arena, in->problem};
    in->at += length;
    return record;
}

void *ms_wire_get_array(ms_wire_reader *in, size_t item_size, size_t *count)
{
    *count = ms_wire_get_count(in);
    void *items = *count ? ms_arena_alloc(in->arena, *count * item_size) : NULL;
    if (*count && !ms_wire_expect(in, items != NULL, no_memory))
        *count = 0;
    return items;
}
