#include "core/base/platform.h"

#include <math.h>

uint64_t ms_decode_bits(ms_platform platform, const uint8_t *bytes, unsigned bit_offset,
                        unsigned bit_size)
{
    uint64_t value = 0;
    for (unsigned i = 0; i < bit_size; i++) {
        unsigned at = bit_offset + (platform.big_endian ? i : bit_size - 1 - i);
        unsigned shift = platform.big_endian ? 7 - at % 8 : at % 8;
        value = value << 1 | ((bytes[at / 8] >> shift) & 1U);
    }
    return value;
}

/* `top` holds the sign bit and the biased exponent; `fraction` is in [0, 1). */
static long double assemble(uint64_t top, unsigned exponent_bits, long double fraction)
{
    int all_ones = (1 << exponent_bits) - 1, bias = all_ones / 2;
    int exponent = (int)(top & (unsigned)all_ones);
    long double magnitude;
    if (exponent == all_ones)
        magnitude = fraction == 0 ? INFINITY : NAN;
    else if (exponent == 0)
        magnitude = ldexpl(fraction, 1 - bias);
    else
        magnitude = ldexpl(1 + fraction, exponent - bias);
    return (top >> exponent_bits) & 1 ? -magnitude : magnitude;
}

static long double low_bits_as_fraction(uint64_t word, unsigned bits)
{
    return ldexpl((long double)(word & ((UINT64_C(1) << bits) - 1)), -(int)bits);
}

static long double decode_ieee(ms_platform platform, const uint8_t *bytes, unsigned size,
                               unsigned fraction_bits)
{
    uint64_t word = ms_decode_unsigned(platform, bytes, size);
    return assemble(word >> fraction_bits, size * 8 - 1 - fraction_bits,
                    low_bits_as_fraction(word, fraction_bits));
}

long double ms_decode_float(ms_platform platform, ms_float_format format, const uint8_t *bytes)
{
    switch (format) {
    case MS_FLOAT_HALF:
        return decode_ieee(platform, bytes, 2, 10);
    case MS_FLOAT_BRAIN:
        return decode_ieee(platform, bytes, 2, 7);
    case MS_FLOAT_SINGLE:
        return decode_ieee(platform, bytes, 4, 23);
    case MS_FLOAT_DOUBLE:
        return decode_ieee(platform, bytes, 8, 52);
    case MS_FLOAT_X87:
        return assemble(ms_decode_unsigned(platform, bytes + 8, 2), 15,
                        low_bits_as_fraction(ms_decode_unsigned(platform, bytes, 8), 63));
    case MS_FLOAT_QUAD: {
        uint64_t high = ms_decode_unsigned(platform, bytes + (platform.big_endian ? 0 : 8), 8);
        uint64_t low = ms_decode_unsigned(platform, bytes + (platform.big_endian ? 8 : 0), 8);
        return assemble(high >> 48, 15,
                        low_bits_as_fraction(high, 48) + ldexpl((long double)low, -112));
    }
    case MS_FLOAT_NONE:
        break;
    }
    return NAN;
}

void ms_encode_unsigned(ms_platform platform, uint64_t value, uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++, value >>= 8)
        bytes[platform.big_endian ? size - 1 - i : i] = (uint8_t)value;
}
