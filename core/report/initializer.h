/* A whole object's value on one line, as an initializer would spell it: {x = 1, name = "al"}. */
#pragma once

#include "core/target/space.h"
#include "core/types/types.h"

/* Escaped, and cut with "..." soon after `width` columns. What cannot be read is "?". */
void ms_describe_value(ms_text *out, ms_space *memory, const ms_type *type, uint64_t address,
                       size_t width);
