/*
 * The encoding of everything in a snapshot file but memory: numbers, strings and records, as
 * docs/format.md specifies. A record carries its length, so a later version can add fields at its
 * end. Neither direction fails on the spot: a writer asks ms_text_check, and a reader
 * ms_wire_check, once.
 */
#pragma once

#include "core/base/arena.h"
#include "core/base/platform.h"
#include "core/base/ranges.h"
#include "core/base/text.h"

void ms_wire_put(ms_text *out, uint64_t number);
/* It may be null. */
void ms_wire_put_string(ms_text *out, const char *string);
void ms_wire_put_range(ms_text *out, ms_range range);
void ms_wire_put_platform(ms_text *out, ms_platform platform);
/* Makes a record of all that was put since `out->length` was `start`. */
void ms_wire_put_record(ms_text *out, size_t start);

/* After the first problem, which all readers of one chunk share, every read gives 0 or "". */
typedef struct ms_wire_reader {
    const uint8_t *at, *end;
    ms_arena *arena; /* gets the strings */
    const char **problem;
} ms_wire_reader;

/* Notes `problem` unless `holds`. Returns whether all is still well. */
bool ms_wire_expect(ms_wire_reader *in, bool holds, const char *problem);
ms_error *ms_wire_check(const ms_wire_reader *in);

uint64_t ms_wire_get(ms_wire_reader *in);
uint64_t ms_wire_get_up_to(ms_wire_reader *in, uint64_t most);
const char *ms_wire_get_string(ms_wire_reader *in);
const char *ms_wire_get_string_or_null(ms_wire_reader *in);
ms_range ms_wire_get_range(ms_wire_reader *in);
ms_platform ms_wire_get_platform(ms_wire_reader *in);
ms_wire_reader ms_wire_get_record(ms_wire_reader *in);
/* The length of a list. It is never more than the bytes that are left. */
size_t ms_wire_get_count(ms_wire_reader *in);
/* A zeroed array in the arena, for a list whose length is read here. */
void *ms_wire_get_array(ms_wire_reader *in, size_t item_size, size_t *count);

/* Reads the length of a list, and runs its body for each item while all is well. */
#define MS_WIRE_EACH(in)                                                                           \
    for (size_t ms_left = ms_wire_get_count(in); ms_left && !*(in)->problem; ms_left--)
