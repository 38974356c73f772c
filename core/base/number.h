/* Numbers as users type and read them, and small arithmetic on addresses. */
#pragma once

#include "core/base/error.h"

/* Returned by value, so that `ms_count(n).text` can be an argument of printf. */
typedef struct {
    char text[32];
} ms_figure;

ms_figure ms_count(uint64_t value); /* 1,048,576 */
ms_figure ms_size(uint64_t bytes);  /* 816 B, 1.5 MiB */

static inline const char *ms_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/* Decimal or 0x hex, the whole string. A size may end in K, M, G or T: powers of 1024. */
ms_error *ms_parse_count(const char *string, uint64_t *out);
ms_error *ms_parse_size(const char *string, uint64_t *out);

static inline uint64_t ms_min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t ms_max(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* `alignment` is a power of two. */
static inline uint64_t ms_align_down(uint64_t value, uint64_t alignment)
{
    return value & ~(alignment - 1);
}

/* The first multiple of `alignment` above `address`, but at most `end`. Never wraps. */
static inline uint64_t ms_next_boundary(uint64_t address, uint64_t alignment, uint64_t end)
{
    return address + ms_min(end - address, alignment - (address & (alignment - 1)));
}
