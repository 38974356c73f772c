#include "core/device/opencl_c/layout.h"

#include "core/base/ranges.h"

#define SIZE_LIMIT (UINT64_C(1) << 31)

enum {
    HEIGHT_LIMIT = 32,
};

static uint64_t round_up(uint64_t size, uint64_t alignment)
{
    return (size + alignment - 1) / alignment * alignment;
}

ms_error *ms_c_lay_out_array(ms_types *types, const ms_c_type *element, uint64_t count,
                             ms_c_type *out)
{
    const ms_type *type = element->type;
    *out = (ms_c_type){NULL, element->alignment, element->height + 1};
    return type && count && count <= SIZE_LIMIT / type->size && out->height < HEIGHT_LIMIT
               ? ms_types_array_of(types, type, count, &out->type)
               : NULL;
}

/* The one scalar type that fills a number, an array or a flat struct; or null. */
static const ms_type *only_scalar(const ms_type *type)
{
    type = ms_type_innermost(type);
    if (!ms_type_is_record(type))
        return type->canonical;
    uint64_t filled = 0;
    const ms_type *first = ms_type_innermost(type->members[0].type)->canonical;
    for (uint32_t i = 0; i < type->member_count; i++)
        if (ms_type_innermost(type->members[i].type)->canonical == first)
            filled += type->members[i].type->size;
    return filled == type->size && !ms_type_is_record(first) ? first : NULL;
}

/* A complex number that is both {x, y} and {real, imag} has one meaning, unlike other unions. */
static bool has_only_aliases(const ms_type *type)
{
    const ms_type *scalar = only_scalar(type->members[0].type);
    for (uint32_t i = 0; scalar && i < type->member_count; i++)
        if (type->members[i].type->size != type->size ||
            only_scalar(type->members[i].type) != scalar)
            return false;
    return scalar;
}

ms_error *ms_c_lay_out_record(ms_types *types, const char *name, bool is_union,
                              const ms_c_fields *fields, ms_c_attributes attributes, ms_c_type *out)
{
    *out = (ms_c_type){NULL, ms_max(attributes.alignment, 1)};
    if (!fields->count)
        return NULL;
    ms_member *members = ms_arena_alloc(ms_types_arena(types), fields->count * sizeof *members);
    if (!members)
        return &ms_no_memory;
    ms_type record = {.kind = is_union ? MS_TYPE_UNION : MS_TYPE_STRUCT,
                      .name = ms_arena_string(ms_types_arena(types), name),
                      .members = members};
    MS_EACH (field, fields) {
        if (!field->type.type || record.size > SIZE_LIMIT || field->type.height >= HEIGHT_LIMIT)
            return NULL;
        bool is_packed = attributes.is_packed || field->attributes.is_packed;
        uint64_t alignment =
            ms_max(is_packed ? 1 : field->type.alignment, field->attributes.alignment);
        uint64_t offset = is_union ? 0 : round_up(record.size, alignment);
        members[record.member_count++] = (ms_member){field->name, field->type.type, offset};
        record.size = ms_max(record.size, offset + field->type.type->size);
        out->alignment = ms_max(out->alignment, alignment);
        out->height = (unsigned)ms_max(out->height, field->type.height + 1);
    }
    record.size = round_up(record.size, out->alignment);
    if (is_union && has_only_aliases(&record)) {
        record.kind = MS_TYPE_STRUCT;
        record.member_count = 1;
    }
    return ms_types_add(types, &record, &out->type);
}
