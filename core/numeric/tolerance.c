/*
 * How far apart two numbers are, and whether a tolerance allows it. grade.c does the same for many
 * numbers at once.
 */
#include <math.h>

#include "core/numeric/grade.h"

typedef unsigned __int128 wide;

static long double real(const ms_scalar *scalar)
{
    return ms_decode_float(scalar->platform, scalar->type->float_format, scalar->bytes);
}

static wide quad_bits(const ms_scalar *scalar)
{
    size_t high = scalar->platform.big_endian ? 0 : 8;
    return (wide)ms_decode_unsigned(scalar->platform, scalar->bytes + high, 8) << 64 |
           ms_decode_unsigned(scalar->platform, scalar->bytes + (8 - high), 8);
}

/* How many representable values a float lies from zero. */
static wide steps_from_zero(const ms_scalar *scalar)
{
    ms_platform platform = scalar->platform;
    size_t size = scalar->type->size;
    if (scalar->type->float_format == MS_FLOAT_QUAD)
        return quad_bits(scalar) << 1 >> 1;
    if (scalar->type->float_format == MS_FLOAT_X87)
        return (wide)(ms_decode_unsigned(platform, scalar->bytes + 8, 2) & 0x7fff) << 63 |
               (ms_decode_unsigned(platform, scalar->bytes, 8) & INT64_MAX);
    return ms_decode_unsigned(platform, scalar->bytes, size) & UINT64_MAX >> (65 - size * 8);
}

uint64_t ms_ulp_distance(const ms_scalar *old, const ms_scalar *new)
{
    if (old->type->kind != MS_TYPE_FLOAT)
        return UINT64_MAX;
    long double from = real(old), to = real(new);
    if (!isfinite(from) || !isfinite(to))
        return UINT64_MAX;
    wide a = steps_from_zero(old), b = steps_from_zero(new);
    wide steps = !signbit(from) != !signbit(to) ? a + b : a > b ? a - b : b - a;
    return steps < UINT64_MAX ? (uint64_t)steps : UINT64_MAX;
}

long double ms_abs_distance(const ms_scalar *old, const ms_scalar *new)
{
    if (old->type->kind != MS_TYPE_FLOAT) {
        uint64_t rise = ms_scalar_integer(new) - ms_scalar_integer(old);
        return ms_scalar_compare(old, new) < 0 ? rise : -rise;
    }
#ifdef __SIZEOF_FLOAT128__
    /* Here a long double is too short to tell close quads apart. */
    if (old->type->float_format == MS_FLOAT_QUAD) {
        union {
            wide bits;
            __float128 value;
        } from = {quad_bits(old)}, to = {quad_bits(new)};
        return fabsl((long double)(to.value - from.value));
    }
#endif
    return fabsl(real(new) - real(old));
}

bool ms_tolerance_is_exact(const ms_tolerance *tolerance)
{
    return tolerance->absolute == 0 && tolerance->relative == 0 && !tolerance->ulps;
}

/* Computes in double with no fused multiply-add, so that it agrees with grade.c to the last bit. */
static bool is_near(const ms_tolerance *tolerance, double from, double to)
{
    volatile double scaled = tolerance->relative * fabs(from);
    return fabs(to - from) <= tolerance->absolute + scaled;
}

bool ms_is_tolerated(const ms_tolerance *tolerance, const ms_scalar *old, const ms_scalar *new)
{
    if (old->type->kind != MS_TYPE_FLOAT || ms_tolerance_is_exact(tolerance))
        return false;
    long double from = real(old), to = real(new);
    if (!isfinite(from) || !isfinite(to))
        return from == to || (isnan(from) && isnan(to));
    if (old->type->size <= sizeof(double)
            ? is_near(tolerance, (double)from, (double)to)
            : ms_abs_distance(old, new) <= tolerance->absolute + tolerance->relative * fabsl(from))
        return true;
    uint64_t steps = ms_ulp_distance(old, new);
    return steps <= tolerance->ulps && steps != UINT64_MAX;
}

ms_error *ms_skip_tolerated(ms_delta *delta, const ms_type *element, const ms_tolerance *tolerance,
                            ms_work *work, ms_range *rest)
{
    ms_grader grader = {element, delta->new->platform, *tolerance, ms_best_vector_level()};
    uint8_t old[MS_GRADE_LIMIT], new[MS_GRADE_LIMIT], grades[MS_GRADE_LIMIT];
    size_t size = element->size;
    /* Batches start small, since the very next element may be beyond the tolerance. */
    for (size_t count = 1; rest->start < rest->end; count *= 4) {
        MS_TRY(ms_work_poll(work));
        rest->start += (ms_delta_next(delta, *rest) - rest->start) / size * size;
        count = ms_min(count, ms_min(MS_GRADE_LIMIT, ms_range_size(*rest)) / size);
        /* What cannot be read is not known to be tolerated. */
        if (!count || !ms_memory_read(delta->old, rest->start, old, count * size) ||
            !ms_memory_read(delta->new, rest->start, new, count * size))
            break;
        if (ms_grade(&grader, old, new, count, grades).grades & MS_GRADE_LISTED) {
            for (size_t i = 0; !(grades[i] & MS_GRADE_LISTED); i++)
                rest->start += size;
            break;
        }
        rest->start += count * size;
    }
    return NULL;
}
