/*
 * A streaming JSON writer. It places the commas and remembers what is open, and builds no tree.
 * Start from `{sink, style}`; there is nothing to free. Failures are remembered by the sink.
 *
 * Each function that writes a value takes its `key`, which is null outside an object. Keys are the
 * program's own and are not escaped.
 */
#pragma once

#include "core/base/sink.h"

enum {
    MS_JSON_DEPTH_LIMIT = 96, /* nesting deeper than this fails the sink */
};

typedef enum {
    MS_JSON_LINES,    /* a space after `,` and `:`, and a new line at each ms_json_break */
    MS_JSON_ONE_LINE, /* the same, but a break is a space */
    MS_JSON_COMPACT,  /* no white space */
} ms_json_style;

typedef struct ms_json {
    ms_sink *out;
    ms_json_style style;
    unsigned depth; /* how many objects, arrays and strings are open */
    bool needs_comma, needs_break;
    char closers[MS_JSON_DEPTH_LIMIT];
} ms_json;

void ms_json_begin_object(ms_json *json, const char *key);
void ms_json_begin_array(ms_json *json, const char *key);
/* The caller streams the contents to the sink. They must need no escaping, like hex digits. */
void ms_json_begin_string(ms_json *json, const char *key);
/* Closes the innermost object, array or string. */
void ms_json_end(ms_json *json);
/*
 * Closes all that was opened since `json->depth` had this value. So code that is interrupted can
 * just return, and its caller still produces a valid document.
 */
void ms_json_end_to(ms_json *json, unsigned depth);

/* Puts the next value, with its key, on a new line. */
void ms_json_break(ms_json *json);

/*
 * Strings are escaped, so that they are also safe in a terminal and inside an HTML script. A byte
 * of invalid UTF-8 becomes the four characters `\xNN`. A null `string` is written as null.
 */
void ms_json_string(ms_json *json, const char *key, const char *string);
/* The text may hold zero bytes. If it ran out of memory, the sink fails too. */
void ms_json_text(ms_json *json, const char *key, const ms_text *text);

void ms_json_unsigned(ms_json *json, const char *key, uint64_t value);
void ms_json_signed(ms_json *json, const char *key, int64_t value);
/* As a string, "0x7f00", because many readers round numbers above 2^53. */
void ms_json_address(ms_json *json, const char *key, uint64_t address);
void ms_json_bool(ms_json *json, const char *key, bool value);
/* A value that is already valid JSON, such as a formatted float. */
void ms_json_literal(ms_json *json, const char *key, const char *literal);
