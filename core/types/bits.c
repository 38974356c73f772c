#include "core/types/bits.h"

#include <inttypes.h>

ms_error *ms_types_bits(ms_types *types, uint64_t count, uint64_t size, ms_platform platform,
                        const ms_type **out)
{
    /* The memo has room for one number, so an array stands for the size. */
    const ms_type *bit, *bytes;
    MS_TRY(ms_types_builtin(types, "bool", platform, &bit));
    MS_TRY(ms_types_array_of(types, bit, size, &bytes));
    if ((*out = ms_types_recall(types, bytes, MS_TYPE_BYTES, count)))
        return NULL;
    ms_type bits = {MS_TYPE_BYTES,
                    .name = ms_arena_format(ms_types_arena(types), "%" PRIu64 " bits", count),
                    .size = size, .bit = bit, .count = count};
    return ms_types_remember(types, bytes, count, &bits, out);
}

ms_range ms_bits_within(const ms_part *bits, ms_range bytes)
{
    uint64_t count = bits->type->count;
    bytes =
        ms_range_clip(bytes, (ms_range){bits->address, bits->address + ms_bytes_for_bits(count)});
    if (bytes.start >= bytes.end)
        return (ms_range){0};
    return (ms_range){(bytes.start - bits->address) * 8,
                      ms_min((bytes.end - bits->address) * 8, count)};
}
