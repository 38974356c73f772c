/*
 * The encoding of everything in a snapshot file but memory: numbers, strings and records, as
 * docs/format.md specifies. A record carries its length, so a later version can add fields at its
 * end. Neither direction fails on the spot: a writer asks ms_text_check, and a reader
 * ms_cursor_check, once.
 */
#pragma once

#include "core/base/arena.h"
#include "core/base/platform.h"
#include "core/base/ranges.h"
#include "core/base/text.h"

void ms_put(ms_text *out, uint64_t number);
/* It may be null. */
void ms_put_string(ms_text *out, const char *string);
void ms_put_range(ms_text *out, ms_range range);
void ms_put_platform(ms_text *out, ms_platform platform);
/* Makes a record of all that was put since `out->length` was `start`. */
void ms_put_record(ms_text *out, size_t start);

/* After the first problem, which all cursors into one chunk share, every read gives 0 or "". */
typedef struct ms_cursor {
    const uint8_t *at, *end;
    ms_arena *arena; /* gets the strings */
    const char **problem;
} ms_cursor;

/* Notes `problem` unless `holds`. Returns whether all is still well. */
bool ms_expect(ms_cursor *in, bool holds, const char *problem);
ms_error *ms_cursor_check(const ms_cursor *in);

uint64_t ms_get(ms_cursor *in);
uint64_t ms_get_up_to(ms_cursor *in, uint64_t most);
const char *ms_get_string(ms_cursor *in);
const char *ms_get_string_or_null(ms_cursor *in);
ms_range ms_get_range(ms_cursor *in);
ms_platform ms_get_platform(ms_cursor *in);
ms_cursor ms_get_record(ms_cursor *in);
/* The length of a list. It is never more than the bytes that are left. */
size_t ms_get_count(ms_cursor *in);
/* A zeroed array in the arena, for a list whose length is read here. */
void *ms_get_array(ms_cursor *in, size_t item_size, size_t *count);

/* Reads the length of a list, and runs its body for each item while all is well. */
#define MS_GET_EACH(in)                                                                            \
    for (size_t ms_left = ms_get_count(in); ms_left && !*(in)->problem; ms_left--)
