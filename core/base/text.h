/*
 * A growing string. Start from `{0}`. Running out of memory is remembered, so a caller appends
 * freely and asks ms_text_check once.
 */
#pragma once

#include <stdarg.h>

#include "core/base/error.h"

typedef struct ms_text {
    char *data;
    size_t length, capacity;
    bool failed;
} ms_text;

void ms_text_add(ms_text *text, const char *string);
void ms_text_add_bytes(ms_text *text, const void *bytes, size_t size);
void ms_text_format(ms_text *text, const char *format, ...) MS_PRINTF(2, 3);
void ms_text_vformat(ms_text *text, const char *format, va_list args) MS_PRINTF(2, 0);

/*
 * For bytes and names from the target. Printable UTF-8 stays; control characters, direction
 * overrides and invalid bytes become C escapes. `quoted` also escapes `"` and `\`.
 */
void ms_text_add_escaped(ms_text *text, const void *bytes, size_t size, bool quoted);
void ms_text_add_name(ms_text *text, const char *name);

/* Two hex digits a byte, with `separator` between bytes unless it is 0. */
void ms_text_add_hex(ms_text *text, const void *bytes, size_t size, char separator);

/* Never null. Valid until the next change. */
const char *ms_text_string(const ms_text *text);
void ms_text_truncate(ms_text *text, size_t length);
ms_error *ms_text_check(const ms_text *text);
void ms_text_free(ms_text *text);

/* As UTF-8. A number past Unicode's last gives bytes that are not valid. */
void ms_text_add_code_point(ms_text *out, uint32_t c);
/* The last place, not past `at` or the end, where the text can be cut between characters. */
size_t ms_text_start_of_character(const ms_text *text, size_t at);
/* The length of the valid UTF-8 character at `bytes`, or 0. */
size_t ms_utf8_decode(const uint8_t *bytes, size_t size, uint32_t *code_point);

/* Letters, digits and underscores, with anything outside ASCII as a letter. */
bool ms_is_identifier(const char *string);
bool ms_starts_with(const char *string, const char *prefix);
const char *ms_base_name(const char *path);
