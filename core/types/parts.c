#include "core/types/parts.h"

ms_part ms_part_child(const ms_part *parent, uint64_t index)
{
    const ms_type *type = parent->type;
    if (type->kind == MS_TYPE_ARRAY)
        return (ms_part){type->element, parent->address + index * ms_type_stride(type),
                         .step = {MS_STEP_INDEX, .number = index, .owner = type->axes ? type : NULL,
                                  .language = type->language}};
    if (type->bit)
        return (ms_part){type->bit, parent->address + index / 8, index % 8, 1,
                         .step = {MS_STEP_INDEX, .number = index}};
    const ms_member *member = &type->members[index];
    /* The members of a base or an anonymous member are named from the record around it. */
    ms_step step = parent->step.kind == MS_STEP_INLINE ? parent->step : (ms_step){.owner = type};
    step.kind = member->name ? MS_STEP_MEMBER : MS_STEP_INLINE;
    step.name = member->name;
    step.language = type->language;
    step.number += member->offset;
    if (member->is_base)
        step.base = member->type;
    return (ms_part){member->type, parent->address + member->offset, member->bit_offset,
                     member->bit_size, step};
}

bool ms_type_is_tuple(const ms_type *type)
{
    const char *name = type->kind == MS_TYPE_STRUCT && type->member_count ? type->members->name : 0;
    return name && *name >= '0' && *name <= '9';
}

ms_part ms_part_in_source_order(const ms_part *parent, uint64_t index)
{
    const ms_type *type = parent->type;
    for (uint32_t i = 0; ms_type_is_tuple(type) && i < type->member_count; i++)
        if (type->members[i].name && strtoull(type->members[i].name, NULL, 10) == index)
            return ms_part_child(parent, i);
    return ms_part_child(parent, index);
}

bool ms_type_has_data(const ms_type *type)
{
    for (uint32_t i = 0; i < type->member_count; i++)
        if (!type->members[i].is_base || ms_type_has_data(type->members[i].type))
            return true;
    return !ms_type_is_record(type) && type->size;
}

bool ms_part_child_at(const ms_part *parent, uint64_t address, ms_part *out)
{
    const ms_type *type = parent->type;
    uint64_t offset = address - parent->address;
    if (type->kind == MS_TYPE_ARRAY) {
        uint64_t stride = ms_type_stride(type);
        if (!stride || (type->gap && offset % stride >= type->element->size))
            return false;
        *out = ms_part_child(parent, offset / stride);
        return true;
    }
    if (type->bit && offset < type->size && offset * 8 < type->count) {
        *out = ms_part_child(parent, offset * 8);
        return true;
    }
    const ms_member *found = NULL;
    for (uint32_t i = 0; i < type->member_count && type->members[i].offset <= offset; i++) {
        const ms_member *member = &type->members[i];
        if (!member->bit_size && offset - member->offset < member->type->size &&
            ((!found && !member->is_base) || ms_type_has_data(member->type)))
            found = member;
    }
    if (found)
        *out = ms_part_child(parent, (uint64_t)(found - type->members));
    return found != NULL;
}
