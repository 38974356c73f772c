#include "tests/fuzz/scribble.h"

#include "tests/unit/support/check.h"

/* A region (1 byte), a target (2), a step from it (1), what to do (1) and an operand (8). */
enum {
    EDIT_SIZE = 13,
};

typedef enum {
    SET,
    SET_SMALL,
    SET_BYTE,
    FLIP_BIT,
    ADD,
    ADD_POWER,
    COPY,
    POINT,
    POINT_NEARBY,
    POINT_AS_FREE_LINK, /* masked, as in glibc's tcache and fast bins */
    FILL,
    OPERATION_COUNT,
} operation;

static const ms_platform little_endian = {0};

void fuzz_canvas_add(fuzz_canvas *canvas, ms_range range, uint8_t *bytes)
{
    fuzz_region region = {range, bytes};
    for (uint32_t at = 0; at + canvas->word_size <= ms_range_size(range); at += canvas->word_size)
        if (memcmp(bytes + at, ms_zeros, canvas->word_size) != 0)
            fuzz_must(MS_APPEND(&region.targets, at));
    if (region.targets.count)
        fuzz_must(MS_APPEND(&canvas->regions, region));
}

typedef struct {
    const fuzz_region *region;
    uint64_t offset;
} spot;

static spot find_spot(const fuzz_canvas *canvas, uint32_t choice)
{
    static const int8_t steps[] = {0, 0, 0, 0, 0, 1, -1, 2};
    const fuzz_region *region = &canvas->regions.items[(choice & 0xff) % canvas->regions.count];
    uint64_t target = region->targets.items[(choice >> 8 & 0xffff) % region->targets.count];
    uint64_t offset = target + steps[(choice >> 24) % MS_COUNT(steps)] * (int64_t)canvas->word_size;
    return (spot){region,
                  offset <= ms_range_size(region->range) - canvas->word_size ? offset : target};
}

static uint64_t word_at(const fuzz_canvas *canvas, spot at)
{
    return ms_decode_unsigned(little_endian, at.region->bytes + at.offset, canvas->word_size);
}

static void put_byte(fuzz_canvas *canvas, spot at, uint64_t step, uint8_t value)
{
    if (at.offset + step >= ms_range_size(at.region->range))
        return;
    uint8_t *byte = at.region->bytes + at.offset + step;
    fuzz_must(MS_APPEND(&canvas->undo, (fuzz_old_byte){byte, *byte}));
    *byte = value;
}

static uint64_t new_word(const fuzz_canvas *canvas, spot at, operation what, uint64_t operand)
{
    spot other = find_spot(canvas, (uint32_t)operand);
    uint64_t old = word_at(canvas, at), here = at.region->range.start + at.offset;
    uint64_t there = other.region->range.start + other.offset;
    uint64_t nearby = here + (int8_t)operand % 16 * (int64_t)canvas->word_size;
    switch (what) {
    case SET_SMALL:
        return (uint64_t)((int8_t)operand >> (operand >> 8 & 7));
    case FLIP_BIT:
        return old ^ UINT64_C(1) << (operand & (8 * canvas->word_size - 1) & 63);
    case ADD:
        return old + (uint64_t)(int8_t)operand * (operand & 0x100 ? 1 : 16);
    case ADD_POWER:
        return old + ((operand & 0x100 ? UINT64_MAX : 1) << operand % 64);
    case COPY:
        return word_at(canvas, other);
    case POINT:
        return there;
    case POINT_NEARBY:
        return nearby;
    case POINT_AS_FREE_LINK:
        return (operand >> 32 & 1 ? there : nearby) ^ here >> 12;
    default:
        return operand;
    }
}

void fuzz_scribble(fuzz_canvas *canvas, fuzz_input edits)
{
    while (edits.size >= EDIT_SIZE) {
        spot at = find_spot(canvas, (uint32_t)fuzz_take(&edits, 4));
        operation what = fuzz_take(&edits, 1) % OPERATION_COUNT;
        uint64_t operand = fuzz_take(&edits, 8), word = new_word(canvas, at, what, operand);
        if (what == SET_BYTE)
            put_byte(canvas, at, operand >> 8 & (canvas->word_size - 1), (uint8_t)operand);
        else if (what == FILL)
            for (uint64_t i = 0; i <= (operand >> 8 & 0xff); i++)
                put_byte(canvas, at, i, (uint8_t)operand);
        else
            for (uint64_t i = 0; i < canvas->word_size; i++)
                put_byte(canvas, at, i, (uint8_t)(word >> 8 * i));
    }
}

void fuzz_canvas_restore(fuzz_canvas *canvas)
{
    while (canvas->undo.count) {
        const fuzz_old_byte *old = &canvas->undo.items[--canvas->undo.count];
        *old->at = old->value;
    }
}

size_t fuzz_mutate_edits(uint8_t *bytes, size_t size, size_t room, uint64_t seed)
{
    if (size < FUZZ_CHOICE_BYTES || !random_below(&seed, 3))
        return LLVMFuzzerMutate(bytes, size, room);
    /* Inserting single bytes would turn all later edits into others. */
    size_t count = (size - FUZZ_CHOICE_BYTES) / EDIT_SIZE;
    for (uint64_t n = 1 + random_below(&seed, 6); n--;) {
        bool fits = FUZZ_CHOICE_BYTES + (count + 1) * EDIT_SIZE <= room;
        size_t index =
            fits && random_below(&seed, 3) ? count : random_below(&seed, count + fits + !count);
        if (index >= count + fits)
            break;
        count += index == count;
        for (size_t i = 0; i < EDIT_SIZE; i++)
            bytes[FUZZ_CHOICE_BYTES + index * EDIT_SIZE + i] = (uint8_t)random_next(&seed);
    }
    bytes[1 + random_below(&seed, FUZZ_CHOICE_BYTES - 1)] = (uint8_t)random_next(&seed);
    return FUZZ_CHOICE_BYTES + count * EDIT_SIZE;
}
