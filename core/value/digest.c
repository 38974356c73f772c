#include "core/value/digest.h"

#include <xxhash.h>

enum {
    STEP_LIMIT = 4096,
    DEPTH_LIMIT = 64,
    CHUNK = 256, /* bytes that are read in one step */
};

typedef struct {
    ms_space *space;
    uint64_t hash;
    unsigned steps, depth;
} digest;

static void add_number(digest *self, uint64_t number)
{
    self->hash = XXH3_64bits_withSeed(&number, sizeof number, self->hash);
}

static bool add_bytes(digest *self, uint64_t address, uint64_t size)
{
    uint8_t bytes[CHUNK];
    for (uint64_t done = 0, count; done < size && self->steps++ < STEP_LIMIT; done += count) {
        count = ms_min(sizeof bytes, size - done);
        if (!ms_space_read(self->space, address + done, bytes, count))
            return false;
        self->hash = XXH3_64bits_withSeed(bytes, count, self->hash);
    }
    return true;
}

static bool add_part(digest *self, const ms_part *part);

static bool add_many(digest *self, const ms_type *type, uint64_t address, uint64_t count)
{
    if (type->kind == MS_TYPE_INT)
        return add_bytes(self, address, count * type->size);
    for (uint64_t i = 0; i < count && self->steps < STEP_LIMIT; i++)
        if (!add_part(self, &(ms_part){type, address + i * type->size}))
            return false;
    return true;
}

static bool add_container(digest *self, const ms_value_type *value, uint64_t address)
{
    ms_cursor cursor;
    if (!ms_cursor_open(&cursor, value, self->space, address))
        return false;
    add_number(self, cursor.size);
    for (ms_piece piece; self->steps++ < STEP_LIMIT && ms_cursor_next(&cursor, &piece);)
        if ((value->key && piece.key && !add_part(self, &(ms_part){value->key, piece.key})) ||
            (value->element && !add_many(self, value->element, piece.address, piece.count)))
            return false;
    return true;
}

static bool add_parts(digest *self, const ms_part *part)
{
    const ms_type *type = part->type;
    const ms_value_type *value = ms_value_type_of(type, self->space->platform);
    ms_contents contents;
    if (ms_value_is_container(value))
        return add_container(self, value, part->address);
    if (value) {
        if (!ms_value_contents(value, self->space, part->address, &contents))
            return false;
        add_number(self, contents.tag);
        return !contents.part.type || add_part(self, &contents.part);
    }
    ms_part target = {ms_pointer_tenure(type) ? ms_type_pointee(type) : NULL};
    if (target.type)
        return ms_space_read_pointer(self->space, part->address, &target.address) &&
               add_part(self, &target);
    if (type->kind == MS_TYPE_ARRAY)
        return add_many(self, type->element, part->address, type->count);
    if (type->kind != MS_TYPE_STRUCT)
        return add_bytes(self, part->address, ms_range_size(ms_part_range(part)));
    for (uint64_t i = 0; i < ms_part_count(part); i++) {
        ms_part member = ms_part_child(part, i);
        if (!add_part(self, &member))
            return false;
    }
    return true;
}

static bool add_part(digest *self, const ms_part *part)
{
    if (self->steps++ >= STEP_LIMIT || self->depth == DEPTH_LIMIT)
        return true;
    self->depth++;
    bool is_read = add_parts(self, part);
    self->depth--;
    return is_read;
}

bool ms_value_digest(const ms_part *part, ms_space *space, uint64_t *out)
{
    digest self = {space};
    bool is_read = add_part(&self, part);
    *out = self.hash;
    return is_read;
}
