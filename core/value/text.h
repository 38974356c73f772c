/* The characters of strings. Wide ones are read as UTF-16 or UTF-32, by their size. */
#pragma once

#include "core/value/value.h"

/* The size of a character of an MS_VALUE_TEXT. */
static inline uint64_t ms_value_character_size(const ms_value_type *text)
{
    return !text->is_described && text->element && text->element->size ? text->element->size : 1;
}

/* What a cursor over an MS_VALUE_TEXT holds. */
ms_datum ms_cursor_text(const ms_cursor *cursor);

/* The characters of an MS_DATUM_TEXT, whose `length` is in bytes. */
static inline uint64_t ms_datum_character_count(const ms_datum *text)
{
    return text->type ? text->length / text->type->size : text->length;
}

/*
 * Appends an MS_DATUM_TEXT as UTF-8, unescaped, until that has `limit` bytes. `length` gets the
 * size of it all, or more than was appended if some is left. What is no character gives bytes that
 * are no UTF-8.
 */
bool ms_datum_read_text(const ms_datum *text, ms_space *space, size_t limit, ms_text *out,
                        uint64_t *length);

/* A type for a string's storage of `size` bytes: an array of `char`, or a wide text up to a NUL. */
ms_error *ms_types_text_storage(const ms_value_type *text, ms_types *types, uint64_t size,
                                ms_platform platform, const ms_type **out);
/* The type of a character. */
ms_error *ms_types_character(const ms_value_type *text, ms_types *types, ms_platform platform,
                             const ms_type **out);
