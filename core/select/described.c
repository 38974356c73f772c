/*
 * The operators of a WHAT on what descriptions have rules about. Each adds to what the declared
 * type allows, and takes nothing from it.
 */
#include "core/select/operand.h"
#include "core/value/described/rules.h"

static bool is_in_memory(const ms_operand *operand)
{
    return operand->has_address && operand->object.type && !operand->bitfield.bit_size;
}

static void become(ms_operand *operand, const ms_part *part)
{
    if (!operand->declared)
        operand->declared = operand->object.type;
    operand->object.type = part->type;
    operand->object.range = ms_part_range(part);
}

void ms_operand_settle(const ms_operators *ops, ms_operand *operand)
{
    ms_part part = ms_object_part(&operand->object);
    if (!is_in_memory(operand))
        return;
    ms_described_settle(&part, ops->scope->memory);
    if (part.type != operand->object.type)
        become(operand, &part);
}

bool ms_operand_to_entries(const ms_operators *ops, ms_operand *operand, const char *name)
{
    ms_space *memory = ops->scope->memory;
    ms_operand settled = *operand;
    ms_operand_settle(ops, &settled);
    const ms_value_type *value = ms_operand_value_type(ops, &settled);
    if (!name && ms_value_is_container(value) && value->is_described) {
        bool is_one = value->kind != MS_VALUE_TEXT && (!value->alias || operand->is_entries);
        *operand = is_one ? settled : *operand;
        return is_one;
    }
    const ms_type *type = settled.object.type;
    if (!name && type && type->kind == MS_TYPE_POINTER && !ms_described_has_count(type)) {
        ms_error *error = ms_operand_dereference(ops, &settled);
        ms_error_free(error);
        if (error)
            return false;
    }
    ms_part part = ms_object_part(&settled.object);
    if (!is_in_memory(&settled) || !ms_described_find_entries(&part, memory, name, &part))
        return false;
    become(operand, &part);
    operand->has_address = operand->is_entries = true;
    operand->declared = NULL;
    return true;
}

bool ms_operand_find_member(const ms_operators *ops, ms_operand *operand, const char *name,
                            ms_member *out)
{
    ms_platform platform = ops->scope->memory->platform;
    ms_operand settled = *operand;
    ms_operand_settle(ops, &settled);
    /* A struct's own members come before those of what a rule makes it, and an instance's rules
     * come with those of its struct. */
    const ms_type *own = operand->object.type, *meant = settled.object.type;
    bool is_instance = ms_type_declared(meant) == ms_type_declared(own);
    const ms_type *types[] = {is_instance ? meant : own, meant, operand->declared};
    for (size_t i = 0; i < MS_COUNT(types); i++)
        if (types[i] && ms_type_is_record(types[i]) &&
            ms_type_find_member(ms_described(types[i], platform), name, out))
            return true;
    return false;
}
