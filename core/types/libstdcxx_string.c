#include "core/base/array.h"
#include "core/types/cxx_strings.h"

enum {
    LOCAL_SIZE = 16, /* of the buffer inside the object */
};

ms_error *ms_libstdcxx_make_holder(const ms_string_parts *parts, const ms_type **out)
{
    return ms_string_add_record(parts, MS_TYPE_STRUCT, parts->name,
                                &(ms_member){"_M_p", parts->pointer}, 1, out);
}

ms_error *ms_libstdcxx_make_string(const ms_string_parts *parts, const ms_type **out)
{
    const ms_type *size = parts->size, *buffer, *holder, *storage;
    ms_string_parts nested = *parts;
    nested.name = ms_arena_format(ms_types_arena(parts->types), "%s::_Alloc_hider", parts->name);
    MS_TRY(ms_libstdcxx_make_holder(&nested, &holder));
    MS_TRY(ms_types_array_of(parts->types, parts->character, LOCAL_SIZE / parts->character->size,
                             &buffer));
    const ms_member either[] = {{"_M_local_buf", buffer}, {"_M_allocated_capacity", size}};
    MS_TRY(ms_string_add_record(parts, MS_TYPE_UNION, "(anonymous union)", either, MS_COUNT(either),
                                &storage));
    const ms_member members[] = {{"_M_dataplus", holder},
                                 {"_M_string_length", size, size->size},
                                 {NULL, storage, 2 * size->size}};
    return ms_string_add_record(parts, MS_TYPE_STRUCT, parts->name, members, MS_COUNT(members),
                                out);
}
