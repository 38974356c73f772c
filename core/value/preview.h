/* A whole value of any type in a few characters. */
#pragma once

#include "core/snapshot/memory.h"
#include "core/value/value.h"

/* `{id = 1, name = "al", ...}`, escaped, in about `width` characters. */
void ms_preview(ms_text *out, const ms_memory *memory, const ms_type *type, uint64_t address,
                size_t width);
/* The same from any space, such as a live process. */
void ms_preview_in(ms_text *out, ms_space *space, const ms_type *type, uint64_t address,
                   size_t width);
void ms_preview_datum(ms_text *out, ms_space *space, const ms_datum *datum, size_t width);
/* False, and adds nothing, unless it is a bitfield that can be read. */
bool ms_preview_bitfield(ms_text *out, const ms_memory *memory, const ms_part *part);

/*
 * Unescaped, for JSON and CSV: a scalar exactly, all of a string of up to 4 KiB, a smart pointer's
 * address, and "size 4" for a longer string or another container. Anything else is a preview.
 */
void ms_exact_value(ms_text *out, const ms_memory *memory, const ms_type *type, uint64_t address);
void ms_exact_datum(ms_text *out, const ms_memory *memory, const ms_datum *datum);
