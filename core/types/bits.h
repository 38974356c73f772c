/*
 * Bits in a row, as in a bitset. Such a type is MS_TYPE_BYTES to code that does not ask. Its parts
 * are bitfields that go by an index, from the lowest bit of its first byte on.
 */
#pragma once

#include "core/types/parts.h"

/* `count` bits in `size` bytes, which must hold them. The same record when asked again. */
ms_error *ms_types_bits(ms_types *types, uint64_t count, uint64_t size, ms_platform platform,
                        const ms_type **out);

static inline uint64_t ms_bytes_for_bits(uint64_t count)
{
    return count / 8 + (count % 8 != 0);
}

/* How many of the bytes of `count` bits had all of those bits when there were `before`. */
static inline uint64_t ms_bytes_with_old_bits(uint64_t before, uint64_t count)
{
    return before < count ? before / 8 : ms_bytes_for_bits(count);
}

/* The indexes of those of `bits` that lie in these bytes. */
ms_range ms_bits_within(const ms_part *bits, ms_range bytes);
