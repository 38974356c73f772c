/*
 * Buffered output to a debugger's console or a file. The first failure is remembered and later
 * output is dropped, so a writer prints freely and asks ms_sink_flush once.
 */
#pragma once

#include "core/base/text.h"

/* The size of a terminal. Both are 0 for anything else. */
typedef struct ms_screen {
    unsigned rows, columns;
} ms_screen;

ms_screen ms_screen_of(int fd);

typedef struct ms_sink {
    ms_error *(*write)(void *context, const char *bytes, size_t size);
    void *context;
    bool color;     /* ANSI colours are wanted */
    unsigned width; /* columns to fit; 0 for no limit */
    ms_screen screen;
    ms_text pending; /* append to it directly, then call ms_sink_drain */
    ms_error *error;
    uint64_t drained; /* bytes that have left `pending` */
} ms_sink;

void ms_sink_add(ms_sink *sink, const char *string);
void ms_sink_add_bytes(ms_sink *sink, const void *bytes, size_t size);
/* A name from the target, escaped. */
void ms_sink_add_name(ms_sink *sink, const char *name);
void ms_sink_format(ms_sink *sink, const char *format, ...) MS_PRINTF(2, 3);

/* How many bytes have been added so far. */
static inline uint64_t ms_sink_position(const ms_sink *sink)
{
    return sink->drained + sink->pending.length;
}

/* Writes the pending text if there is enough of it to be worth a call. */
void ms_sink_drain(ms_sink *sink);
/* Writes all pending text, and hands over the first failure. */
ms_error *ms_sink_flush(ms_sink *sink);
void ms_sink_free(ms_sink *sink);

/* A sink that appends to `text`. */
ms_sink ms_sink_to_text(ms_text *text);
