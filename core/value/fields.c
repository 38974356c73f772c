#include "core/value/fields.h"

static bool find_step(const ms_type *type, const char *name, ms_member *out)
{
    if (*name != '#')
        return ms_type_find_member(type, name, out);
    unsigned long place = strtoul(name + 1, NULL, 10);
    if (place < type->member_count)
        *out = type->members[place];
    return place < type->member_count;
}

/* `path` ends at a `|` too. */
static bool follow_path(const ms_type *type, const char *path, ms_member *out)
{
    *out = (ms_member){.type = type};
    while (*path && *path != '|') {
        char name[64] = "";
        size_t length = strcspn(path, ".|");
        memcpy(name, path, ms_min(length, sizeof name - 1));
        uint64_t offset = out->offset;
        if (!find_step(out->type, name, out))
            return false;
        out->offset += offset;
        path += length + (path[length] == '.');
    }
    return true;
}

bool ms_field_find_member(const ms_type *type, const char *path, ms_member *out)
{
    while (type && !follow_path(type, path, out)) {
        if (!(path = strchr(path, '|')))
            return false;
        path++;
    }
    return type != NULL;
}

const ms_type *ms_field_find(const ms_type *type, const char *path, uint64_t *offset)
{
    ms_member member;
    bool is_found = ms_field_find_member(type, path, &member) && !member.bit_size;
    *offset = is_found ? member.offset : 0;
    return is_found ? member.type : NULL;
}

const ms_type *ms_field_find_word(const ms_type *type, const char *path, uint64_t word,
                                  uint64_t *offset)
{
    const ms_type *field = ms_field_find(type, path, offset);
    bool is_word = field && field->size == word &&
                   (field->kind == MS_TYPE_POINTER || field->kind == MS_TYPE_INT);
    return is_word ? field : NULL;
}

bool ms_value_keep_details(ms_value_type *value, ms_arena *arena, const void *details, size_t size)
{
    if (!(value->details = ms_arena_copy(arena, details, size)))
        ms_swallowed_note_error(&ms_no_memory);
    return value->details != NULL;
}

bool ms_cursor_set_storage(ms_cursor *cursor, uint64_t start, uint64_t count, uint64_t unit)
{
    uint64_t size;
    cursor->storage.start = start;
    return !__builtin_mul_overflow(count, unit, &size) &&
           !__builtin_add_overflow(start, size, &cursor->storage.end);
}
