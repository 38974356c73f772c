/* Reads the records of groups, which fill a list of pages. */
#include "core/alloc/musl/internal.h"

enum {
    NO_CLASS = 63, /* of a group that was mapped for one large block */
};

/* In units. */
static const uint16_t class_sizes[MS_MUSL_CLASSES] = {
    1,   2,   3,   4,    5,    6,    7,    8,    9,    10,   12,   15,   18,   20,   25,   31,
    36,  42,  50,  63,   72,   84,   102,  127,  146,  170,  204,  255,  292,  340,  409,  511,
    584, 682, 818, 1023, 1169, 1364, 1637, 2047, 2340, 2730, 3276, 4095, 4680, 5460, 6552, 8191};

bool ms_musl_decode_group(ms_platform platform, const uint8_t *bytes, ms_musl_group *out)
{
    size_t word = platform.pointer_size;
    const uint8_t *masks = bytes + 3 * word, *bits = masks + 8;
    uint64_t start = ms_decode_unsigned(platform, bytes + 2 * word, word);
    uint64_t pages = ms_decode_bits(platform, bits, 12, 8 * (unsigned)word - 12);
    *out = (ms_musl_group){
        .free_slots = (uint32_t)(ms_decode_unsigned(platform, masks, 4) |
                                 ms_decode_unsigned(platform, masks + 4, 4)),
        .slots = (uint8_t)(1 + ms_decode_bits(platform, bits, 0, 5)),
        .size_class = (uint8_t)ms_decode_bits(platform, bits, 6, 6),
        .is_mapped = pages,
        .is_donated = !ms_decode_bits(platform, bits, 5, 1),
    };
    bool fills_mapping = pages && out->slots == 1;
    if (out->size_class >= MS_MUSL_CLASSES && (out->size_class != NO_CLASS || !fills_mapping))
        return false;
    out->stride = fills_mapping ? pages * MS_PAGE_SIZE - MS_MUSL_UNIT
                                : (uint64_t)class_sizes[out->size_class] * MS_MUSL_UNIT;
    uint64_t needed = MS_MUSL_UNIT + out->slots * out->stride;
    out->range = (ms_range){start, start + (pages ? pages * MS_PAGE_SIZE : needed)};
    return start && start % (pages ? MS_PAGE_SIZE : MS_MUSL_UNIT) == 0 && start < out->range.end &&
           needed <= ms_range_size(out->range) && !((uint64_t)out->free_slots >> out->slots) &&
           (!out->is_donated || (!pages && out->slots == 1));
}

static ms_error *add_area(ms_platform platform, uint64_t address, const uint8_t *bytes,
                          bool *is_sound, ms_musl_groups *out)
{
    size_t word = platform.pointer_size, size = ms_musl_record_size(platform);
    for (size_t at = 8 + 2 * word; at + size <= MS_PAGE_SIZE; at += size) {
        ms_musl_group group;
        if (!ms_decode_unsigned(platform, bytes + at + 2 * word, word))
            continue;
        if (!ms_musl_decode_group(platform, bytes + at, &group)) {
            *is_sound = false;
            continue;
        }
        group.record = address + at;
        MS_TRY(MS_APPEND(out, group));
    }
    return NULL;
}

/* Whether the groups have as many slots of each class as malloc has counted. */
static bool adds_up(const ms_memory *memory, uint64_t usage, const ms_musl_groups *groups)
{
    uint64_t slots[NO_CLASS + 1] = {0};
    MS_EACH (group, groups)
        slots[group->size_class] += group->is_donated ? 0 : group->slots;
    for (uint64_t i = 0; i < MS_MUSL_CLASSES; i++)
        if (slots[i] != ms_word_at(memory, usage + i * memory->platform.pointer_size))
            return false;
    return true;
}

ms_error *ms_musl_find_groups(ms_blocks *own, const ms_musl_context *context, ms_work *work,
                              ms_musl_groups *out)
{
    const ms_memory *memory = &own->snapshot->host;
    uint64_t area = context->first_area, secret = ms_number_at(memory, area, 8);
    bool is_sound = true;
    uint8_t bytes[MS_PAGE_SIZE];
    while (area && area % MS_PAGE_SIZE == 0 && !MS_FIND(&own->state, area) &&
           ms_memory_read(memory, area, bytes, sizeof bytes) &&
           ms_decode_unsigned(memory->platform, bytes, 8) == secret) {
        MS_TRY(ms_work_poll(work));
        MS_TRY(ms_ranges_add(&own->state, (ms_range){area, area + MS_PAGE_SIZE}));
        MS_TRY(add_area(memory->platform, area, bytes, &is_sound, out));
        area = ms_decode_unsigned(memory->platform, bytes + 8, memory->platform.pointer_size);
    }
    MS_SORT(out, ms_range_compare);
    is_sound = is_sound && !area && (!context->usage || adds_up(memory, context->usage, out));
    own->complete = (unsigned)is_sound << own->reader;
    return NULL;
}
