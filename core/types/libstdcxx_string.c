#include "core/types/libstdcxx_string.h"

#include "core/base/array.h"
#include "core/base/ranges.h"

#define STRING "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"

enum {
    LOCAL_SIZE = 16, /* of the buffer inside the object */
};

static ms_error *add_record(ms_types *types, ms_type_kind kind, const char *name,
                            const ms_member *members, uint32_t count, const ms_type **out)
{
    ms_type record = {.kind = kind, .name = name, .member_count = count};
    for (uint32_t i = 0; i < count; i++)
        record.size = ms_max(record.size, members[i].offset + members[i].type->size);
    if ((*out = ms_types_recall(types, name, kind, record.size)))
        return NULL;
    if (!(record.members = ms_arena_copy(ms_types_arena(types), members, count * sizeof *members)))
        return &ms_no_memory;
    return ms_types_remember(types, name, record.size, &record, out);
}

ms_error *ms_types_libstdcxx_string(ms_types *types, const char *name, ms_platform platform,
                                    const ms_type **out)
{
    static const char string_name[] = STRING, holder_name[] = STRING "::_Alloc_hider";
    *out = NULL;
    bool is_holder = strcmp(name, holder_name) == 0;
    if (!is_holder && strcmp(name, string_name) != 0)
        return NULL;
    const ms_type *character, *size, *pointer, *buffer, *holder, *storage;
    MS_TRY(ms_types_builtin(types, "char", platform, &character));
    MS_TRY(ms_types_builtin(types, "size_t", platform, &size));
    MS_TRY(ms_types_pointer_to(types, character, platform, &pointer));
    MS_TRY(ms_types_array_of(types, character, LOCAL_SIZE, &buffer));
    MS_TRY(add_record(types, MS_TYPE_STRUCT, holder_name, &(ms_member){"_M_p", pointer}, 1,
                      is_holder ? out : &holder));
    if (is_holder)
        return NULL;
    const ms_member either[] = {{"_M_local_buf", buffer}, {"_M_allocated_capacity", size}};
    MS_TRY(
        add_record(types, MS_TYPE_UNION, "(anonymous union)", either, MS_COUNT(either), &storage));
    const ms_member members[] = {{"_M_dataplus", holder},
                                 {"_M_string_length", size, size->size},
                                 {NULL, storage, 2 * size->size}};
    return add_record(types, MS_TYPE_STRUCT, string_name, members, MS_COUNT(members), out);
}
