#include "core/base/array.h"
#include "core/types/cxx_strings.h"

/* With the latest names. The short form's size is left out: it is a byte of `__cap_`. */
ms_error *ms_libcxx_make_string(const ms_string_parts *parts, const ms_type **out)
{
    uint64_t word = parts->size->size, unit = parts->character->size;
    const ms_type *buffer, *long_form, *short_form, *either;
    MS_TRY(ms_types_array_of(parts->types, parts->character, 3 * word / unit - 1, &buffer));
    const ms_member fields[] = {{"__cap_", parts->size},
                                {"__size_", parts->size, word},
                                {"__data_", parts->pointer, 2 * word}};
    MS_TRY(ms_string_add_record(parts, MS_TYPE_STRUCT, "__long", fields, MS_COUNT(fields),
                                &long_form));
    MS_TRY(ms_string_add_record(parts, MS_TYPE_STRUCT, "__short",
                                &(ms_member){"__data_", buffer, unit}, 1, &short_form));
    const ms_member forms[] = {{"__l", long_form}, {"__s", short_form}};
    MS_TRY(ms_string_add_record(parts, MS_TYPE_UNION, "__rep", forms, MS_COUNT(forms), &either));
    return ms_string_add_record(parts, MS_TYPE_STRUCT, parts->name, &(ms_member){"__rep_", either},
                                1, out);
}
