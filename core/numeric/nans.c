#include "core/numeric/nans.h"

#include "core/snapshot/windows.h"
#include "core/types/parts.h"

/* A float in an element. It is a NaN if its bits, less the sign, are above those of infinity. */
typedef struct {
    uint64_t offset, size, infinity;
} float_place;

typedef struct {
    const ms_memory *earlier;
    uint64_t element_size;
    MS_ARRAY(float_place) floats;
    ms_held_nans *found;
} search;

static void free_search(search *s)
{
    ms_array_free(&s->floats);
}

static ms_error *find_floats(search *s, const ms_part *part)
{
    static const uint64_t infinities[MS_FLOAT_QUAD + 1] = {[MS_FLOAT_HALF] = 0x7c00,
                                                           [MS_FLOAT_BRAIN] = 0x7f80,
                                                           [MS_FLOAT_SINGLE] = 0x7f800000,
                                                           [MS_FLOAT_DOUBLE] = UINT64_C(0x7ff)
                                                                               << 52};
    const ms_type *type = part->type;
    if (type->kind == MS_TYPE_FLOAT && infinities[type->float_format])
        return MS_APPEND(&s->floats,
                         (float_place){part->address, type->size, infinities[type->float_format]});
    ms_type_kind inner = ms_type_innermost(type)->kind;
    if (!type->size || (inner != MS_TYPE_FLOAT && inner != MS_TYPE_STRUCT))
        return NULL;
    for (uint64_t i = 0; i < ms_part_count(part); i++) {
        ms_part child = ms_part_child(part, i);
        MS_TRY(find_floats(s, &child));
    }
    return NULL;
}

static bool is_nan(const float_place *place, uint64_t bits)
{
    return (bits & ~(UINT64_C(1) << (8 * place->size - 1))) > place->infinity;
}

/* Nearly all memory has none, and these loops become vector code. The upper half tells a double. */
#define DEFINE_MAY_HAVE(name, word)                                                                \
    static bool name(const uint8_t *bytes, size_t size, word exponent)                             \
    {                                                                                              \
        word any = 0, batch[64 / sizeof(word)];                                                    \
        for (; size >= sizeof batch; size -= sizeof batch, bytes += sizeof batch) {                \
            memcpy(batch, bytes, sizeof batch);                                                    \
            for (size_t i = 0; i < MS_COUNT(batch); i++)                                           \
                any |= (batch[i] & exponent) == exponent;                                          \
        }                                                                                          \
        return any || size;                                                                        \
    }
DEFINE_MAY_HAVE(may_have_in_halves, uint16_t)
DEFINE_MAY_HAVE(may_have_in_words, uint32_t)

static bool may_have_nan(const search *s, const uint8_t *bytes, size_t size)
{
    const float_place *only = s->floats.items;
    if (only->size != s->element_size || s->earlier->platform.big_endian != MS_HOST_BIG_ENDIAN)
        return true;
    if (only->size == 2)
        return may_have_in_halves(bytes, size, (uint16_t)only->infinity);
    return may_have_in_words(bytes, size, (uint32_t)(only->infinity >> (8 * only->size - 32)));
}

static void count_element(const search *s, uint64_t address, const uint8_t *bytes)
{
    MS_EACH (place, &s->floats) {
        uint64_t before, at = address + place->offset;
        uint64_t now = ms_decode_unsigned(s->earlier->platform, bytes + place->offset, place->size);
        if (!is_nan(place, now))
            continue;
        s->found->count++;
        if (!ms_memory_read_unsigned(s->earlier, at, place->size, &before) ||
            !is_nan(place, before))
            continue;
        if (!s->found->kept++)
            s->found->first_kept = at;
        if (before != now && !s->found->rewritten++)
            s->found->first_rewritten = at;
    }
}

static ms_error *count_window(void *context, ms_range range, const uint8_t *bytes)
{
    const search *s = context;
    uint64_t stretch = (511 / s->element_size + 1) * s->element_size;
    for (uint64_t at = 0; at < ms_range_size(range); at += stretch) {
        uint64_t end = ms_min(at + stretch, ms_range_size(range));
        if (may_have_nan(s, bytes + at, end - at))
            for (uint64_t i = at; i < end; i += s->element_size)
                count_element(s, range.start + i, bytes + i);
    }
    return NULL;
}

ms_error *ms_count_held_nans(const ms_memory *memory, const ms_memory *earlier,
                             const ms_object *object, ms_held_nans *out)
{
    const ms_type *element = ms_type_innermost(object->type);
    MS_AUTO(free_search) search s = {earlier, element->size, .found = out};
    *out = (ms_held_nans){0};
    if (element->size <= MS_WINDOW_SIZE)
        MS_TRY(find_floats(&s, &(ms_part){element}));
    return s.floats.count
               ? ms_memory_each_window(memory, object->range, element->size, count_window, &s)
               : NULL;
}
