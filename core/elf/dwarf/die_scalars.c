/* Base types and enums. */
#include "core/arch/arch.h"
#include "core/elf/dwarf/die_types.h"

enum {
    LARGEST_INTEGER = 16,
};

static ms_float_format find_float_format(ms_platform platform, const char *name, uint64_t size)
{
    ms_float_format long_double = ms_arch_of(platform)->long_double;
    bool says_quad = strstr(name, "128") && !strstr(name, "ibm");
    switch (size) {
    case 2:
        return strstr(name, "bf") ? MS_FLOAT_BRAIN : MS_FLOAT_HALF;
    case 4:
        return MS_FLOAT_SINGLE;
    case 8:
        return MS_FLOAT_DOUBLE;
    case 10:
    case 12:
        return long_double == MS_FLOAT_X87 ? MS_FLOAT_X87 : MS_FLOAT_NONE;
    case 16:
        return says_quad ? MS_FLOAT_QUAD : long_double;
    default:
        return MS_FLOAT_NONE;
    }
}

static ms_error *build_complex(ms_type_builder *b)
{
    static const char *const names[] = {
        [MS_FLOAT_HALF] = "_Float16",   [MS_FLOAT_BRAIN] = "__bf16",
        [MS_FLOAT_SINGLE] = "float",    [MS_FLOAT_DOUBLE] = "double",
        [MS_FLOAT_X87] = "long double", [MS_FLOAT_QUAD] = "_Float128"};
    ms_type part = {.kind = MS_TYPE_FLOAT, .size = b->type.size / 2};
    part.float_format = find_float_format(b->dwarf->module->platform, b->type.name, part.size);
    if (part.float_format == MS_FLOAT_NONE)
        return NULL;
    part.name = names[part.float_format];
    if (strcmp(b->type.name, "complex") == 0) /* all that Clang says */
        b->type.name = ms_arena_format(ms_types_arena(b->dwarf->types), "complex %s", part.name);
    b->type.kind = MS_TYPE_ARRAY;
    b->type.count = 2;
    b->height = 1;
    return ms_types_add(b->dwarf->types, &part, &b->type.element);
}

/* GCC's scalar_storage_order gives a field the byte order that the target does not have. */
static bool is_byte_swapped(ms_type_builder *b)
{
    uint64_t order;
    return ms_die_number(b->die, DW_AT_endianity, &order) && order != DW_END_default &&
           (order == DW_END_big) != b->dwarf->module->platform.big_endian;
}

static bool is_signed_encoding(uint64_t encoding)
{
    return encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
}

ms_error *ms_build_base_type(ms_type_builder *b)
{
    ms_type *type = &b->type;
    uint64_t encoding;
    if (!ms_die_number(b->die, DW_AT_encoding, &encoding) || !type->size || is_byte_swapped(b))
        return NULL;
    switch (encoding) {
    case DW_ATE_boolean:
        if (type->size <= sizeof(uint64_t))
            type->kind = MS_TYPE_BOOL;
        return NULL;
    case DW_ATE_signed:
    case DW_ATE_signed_char:
    case DW_ATE_unsigned:
    case DW_ATE_unsigned_char:
    case DW_ATE_UTF:
        if (type->size <= LARGEST_INTEGER)
            type->kind = MS_TYPE_INT;
        type->is_signed = is_signed_encoding(encoding);
        type->is_char = type->size == 1 && strcmp(type->name, "char") == 0;
        return NULL;
    case DW_ATE_float:
        type->float_format = find_float_format(b->dwarf->module->platform, type->name, type->size);
        if (type->float_format != MS_FLOAT_NONE)
            type->kind = MS_TYPE_FLOAT;
        return NULL;
    case DW_ATE_complex_float:
        return build_complex(b);
    default:
        return NULL;
    }
}

ms_error *ms_build_enum(ms_type_builder *b)
{
    ms_type *type = &b->type;
    const ms_type *underlying;
    MS_TRY(ms_builder_part(b, b->die, &underlying));
    b->height = 0;
    type->size = type->size ? type->size : underlying->size;
    type->is_opaque = !type->size;
    if (!type->size || type->size > sizeof(uint64_t) || is_byte_swapped(b))
        return NULL;

    ms_arena *arena = ms_types_arena(b->dwarf->types);
    MS_AUTO(ms_array_free) MS_ARRAY(ms_enumerator) list = {0};
    bool any_negative = false;
    Dwarf_Die child;
    MS_EACH_CHILD(&child, b->die)
    {
        ms_enumerator item = {.name = dwarf_diename(&child)};
        if (dwarf_tag(&child) != DW_TAG_enumerator || !item.name ||
            !ms_die_number(&child, DW_AT_const_value, &item.value))
            continue;
        any_negative |= (int64_t)item.value < 0;
        MS_TRY(MS_APPEND(&list, item));
    }
    type->is_signed = underlying->kind == MS_TYPE_VOID ? any_negative : underlying->is_signed;
    unsigned bits = (unsigned)type->size * 8;
    MS_EACH (item, &list) {
        item->value = type->is_signed ? (uint64_t)ms_sign_extend(item->value, bits)
                                      : item->value & (UINT64_MAX >> (64 - bits));
    }
    type->kind = MS_TYPE_ENUM;
    type->enumerator_count = (uint32_t)list.count;
    type->enumerators = ms_arena_copy(arena, list.items, list.count * sizeof *list.items);
    return type->enumerators ? NULL : &ms_no_memory;
}
