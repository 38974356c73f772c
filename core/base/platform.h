/*
 * Decodes integers and floats from the target's bytes. The target's byte order and word size are
 * never assumed to be the host's.
 */
#pragma once

#include <string.h>

#include "core/base/error.h"

typedef struct ms_platform {
    uint16_t machine; /* ELF's e_machine, which core/arch interprets; 0 if unknown */
    uint8_t pointer_size;
    bool big_endian;
} ms_platform;

typedef enum {
    MS_FLOAT_NONE,
    MS_FLOAT_HALF,
    MS_FLOAT_BRAIN,
    MS_FLOAT_SINGLE,
    MS_FLOAT_DOUBLE,
    MS_FLOAT_X87, /* 80 bits, in 10, 12 or 16 bytes */
    MS_FLOAT_QUAD,
} ms_float_format;

#define MS_HOST_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

/* `size` is at most 8. */
static inline uint64_t ms_decode_unsigned(ms_platform platform, const uint8_t *bytes, size_t size)
{
    uint64_t value = 0;
    if (size == 8 && platform.big_endian == MS_HOST_BIG_ENDIAN) {
        memcpy(&value, bytes, 8);
        return value;
    }
    for (size_t i = 0; i < size; i++)
        value = value << 8 | bytes[platform.big_endian ? i : size - 1 - i];
    return value;
}

/* `bits` is 1 to 64. */
static inline int64_t ms_sign_extend(uint64_t value, unsigned bits)
{
    return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

/*
 * A bitfield of at most 64 bits. Offsets count as DWARF's do: from the least significant bit of
 * the first byte on little-endian targets, and from the most significant on big-endian ones.
 */
uint64_t ms_decode_bits(ms_platform platform, const uint8_t *bytes, unsigned bit_offset,
                        unsigned bit_size);

/* Exact for every format but MS_FLOAT_QUAD, which is rounded. */
long double ms_decode_float(ms_platform platform, ms_float_format format, const uint8_t *bytes);

void ms_encode_unsigned(ms_platform platform, uint64_t value, uint8_t *bytes, size_t size);
