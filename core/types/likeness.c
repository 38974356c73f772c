#include "core/types/likeness.h"

enum {
    /* Types share their parts, so a walk could take exponentially long. Past this, they differ. */
    STEP_LIMIT = 1 << 20,
};

static bool has_same_name(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool is_placed_alike(const ms_member *a, const ms_member *b)
{
    return a->offset == b->offset && a->type->size == b->type->size &&
           a->bit_offset == b->bit_offset && a->bit_size == b->bit_size;
}

static bool are_twins(const ms_type *a, const ms_type *b, unsigned *steps)
{
    if (a == b)
        return true;
    if (++*steps > STEP_LIMIT || a->kind != b->kind || a->size != b->size ||
        !has_same_name(a->name, b->name) || a->member_count != b->member_count)
        return false;
    for (uint32_t i = 0; i < a->member_count; i++) {
        const ms_member *x = &a->members[i], *y = &b->members[i];
        if (!has_same_name(x->name, y->name) || !is_placed_alike(x, y) ||
            !are_twins(x->type, y->type, steps))
            return false;
    }
    return a->kind != MS_TYPE_ARRAY || are_twins(a->element, b->element, steps);
}

bool ms_types_are_twins(const ms_type *a, const ms_type *b)
{
    return are_twins(a, b, &(unsigned){0});
}

static bool is_integer(const ms_type *type)
{
    return type->kind == MS_TYPE_INT || type->kind == MS_TYPE_ENUM || type->kind == MS_TYPE_POINTER;
}

static bool is_same_number(const ms_type *a, const ms_type *b)
{
    if (a->size != b->size || a->is_reversed != b->is_reversed)
        return false;
    if (is_integer(a) && is_integer(b))
        return a->is_signed == b->is_signed || a->is_char || b->is_char;
    return a->kind == b->kind && a->float_format == b->float_format && !ms_type_is_record(a);
}

/* The number that the type is nothing but a row of; otherwise its innermost element. */
static const ms_type *repeated_part(const ms_type *type, unsigned *steps)
{
    type = ms_type_innermost(type);
    const ms_type *part = NULL;
    uint64_t covered = 0;
    for (uint32_t i = 0; type->kind == MS_TYPE_STRUCT && i < type->member_count; i++) {
        const ms_member *member = &type->members[i];
        if (++*steps > STEP_LIMIT || member->bit_size)
            return type;
        const ms_type *own = repeated_part(member->type, steps);
        if (part && !is_same_number(part, own))
            return type;
        part = own;
        covered += member->type->size;
    }
    return part && covered == type->size ? part : type;
}

static bool hold_same_numbers(const ms_type *a, const ms_type *b, unsigned *steps)
{
    a = repeated_part(a, steps);
    b = repeated_part(b, steps);
    if (a->canonical == b->canonical || is_same_number(a, b))
        return true;
    if (++*steps > STEP_LIMIT || !ms_type_is_record(a) || a->kind != b->kind ||
        a->size != b->size || a->member_count != b->member_count)
        return false;
    for (uint32_t i = 0; i < a->member_count; i++)
        if (!is_placed_alike(&a->members[i], &b->members[i]) ||
            !hold_same_numbers(a->members[i].type, b->members[i].type, steps))
            return false;
    return true;
}

bool ms_types_hold_same_numbers(const ms_type *a, const ms_type *b)
{
    return hold_same_numbers(a, b, &(unsigned){0});
}
