/*
 * HashMap and HashSet, which are hashbrown's tables. One block has the entries and then a control
 * byte for each. Entry i ends i entries below the first control byte, and is in use if the top bit
 * of its own is clear.
 */
#include "core/arch/arch.h"
#include "core/value/rust/internal.h"

enum {
    BATCH = 8, /* control bytes that are read at once */
    SSE2_GROUP = 16,
};

#define TOP_BITS UINT64_C(0x8080808080808080)

typedef struct {
    uint64_t control, mask, items, room; /* the offsets of its words */
    uint64_t entry_size, key, value;
    uint64_t group; /* so many control bytes are repeated at the end */
} layout;

/* A cursor's state. */
enum {
    CONTROL,
    BUCKETS,
    READ,   /* how many control bytes have been */
    IN_USE, /* the top bit of each byte of the last batch whose entry is still to be given */
};

static bool open_table(ms_cursor *cursor, uint64_t address)
{
    const layout *shape = cursor->value->details;
    ms_space *space = cursor->space;
    uint64_t control, mask, room, entries;
    if (!ms_space_read_pointer(space, address + shape->control, &control) ||
        !ms_space_read_pointer(space, address + shape->mask, &mask) ||
        !ms_space_read_pointer(space, address + shape->items, &cursor->size) ||
        !ms_space_read_pointer(space, address + shape->room, &room))
        return false;
    if (!control || mask & (mask + 1) || cursor->size > mask || room > mask - cursor->size)
        return false;
    if (!mask)
        return true;
    if (mask > INT64_MAX || __builtin_mul_overflow(mask + 1, shape->entry_size, &entries) ||
        entries > INT64_MAX)
        return false;
    entries = ms_align_down(entries + shape->group - 1, shape->group);
    cursor->state[CONTROL] = control;
    cursor->state[BUCKETS] = mask + 1;
    return entries < control &&
           ms_cursor_set_storage(cursor, control - entries, entries + mask + 1 + shape->group, 1) &&
           ms_rust_has_sound_storage(cursor);
}

static bool next_entry(ms_cursor *cursor, ms_piece *out)
{
    const layout *shape = cursor->value->details;
    uint64_t *state = cursor->state;
    while (!state[IN_USE]) {
        uint8_t bytes[BATCH];
        memset(bytes, 0xff, sizeof bytes);
        if (state[READ] >= state[BUCKETS] ||
            !ms_space_read(cursor->space, state[CONTROL] + state[READ], bytes,
                           ms_min(BATCH, state[BUCKETS])))
            return false;
        state[IN_USE] = ~ms_decode_unsigned((ms_platform){0}, bytes, BATCH) & TOP_BITS;
        state[READ] += BATCH;
    }
    uint64_t bucket = state[READ] - BATCH + (uint64_t)__builtin_ctzll(state[IN_USE]) / 8;
    uint64_t entry = state[CONTROL] - (bucket + 1) * shape->entry_size;
    state[IN_USE] &= state[IN_USE] - 1;
    out->start = out->address = entry + shape->value;
    out->key = entry + shape->key;
    out->count = 1;
    return true;
}

bool ms_rust_recognise_hash_table(const ms_type *type, ms_platform platform, ms_arena *arena,
                                  ms_value_type *out)
{
    static const ms_value_ops ops = {.open = open_table, .next = next_entry};
    if (!ms_rust_is_named(type, "std::collections::hash::map::HashMap<|hashbrown::map::HashMap<|"
                                "std::collections::hash::set::HashSet<|hashbrown::set::HashSet<"))
        return false;
    layout shape = {.group = ms_arch_of(platform)->has_sse2 ? SSE2_GROUP : platform.pointer_size};
    uint64_t at;
    const ms_type *table = ms_field_find(type, "base.table|base.map.table|table|map.table", &at);
    const ms_type *entry = table ? ms_type_argument(table, 0) : NULL;
    if (!entry || !ms_rust_find_word(table, "table.ctrl", platform, &shape.control) ||
        !ms_rust_find_word(table, "table.bucket_mask", platform, &shape.mask) ||
        !ms_rust_find_word(table, "table.items", platform, &shape.items) ||
        !ms_rust_find_word(table, "table.growth_left", platform, &shape.room) ||
        !ms_rust_set_entry_types(out, ms_field_find(entry, "0", &shape.key),
                                 ms_field_find(entry, "1", &shape.value)))
        return false;
    shape.control += at;
    shape.mask += at;
    shape.items += at;
    shape.room += at;
    shape.entry_size = entry->size;
    shape.value = out->key ? shape.value : shape.key;
    out->ops = &ops;
    return ms_value_keep_details(out, arena, &shape, sizeof shape);
}
