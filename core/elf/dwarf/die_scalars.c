/* Base types and enums. */
#include "core/arch/arch.h"
#include "core/elf/dwarf/die_types.h"
#include "core/elf/dwarf/fortran.h"
#include "core/types/axes.h"

enum {
    LARGEST_INTEGER = 16,
    FIRST_CLANG_TO_EXTEND = 19, /* a _BitInt to the whole of its bytes */
};

static bool mentions(const char *name, const char *const *words)
{
    while (*words && !strcasestr(name, *words))
        words++;
    return *words != NULL;
}

/* DWARF gives a float only a size and a name, and 16 bytes hold three different formats. */
static ms_float_format find_wide_format(ms_type_builder *b)
{
    static const char *const quads[] = {"float128", "f128", "ieee128", "_Quad", "float_128", NULL};
    static const char *const fortran_quads[] = {"kind=16", "real*16", "complex*32", NULL};
    static const char *const extended[] = {"float80", "kind=10", "real*10", NULL};
    static const char *const native[] = {"long double", "_Float64x", "long_long_float", NULL};
    const char *name = b->type.name;
    ms_float_format long_double = ms_arch_of(b->dwarf->module->platform)->long_double;
    if (mentions(name, quads) || long_double == MS_FLOAT_QUAD)
        return MS_FLOAT_QUAD;
    if (long_double != MS_FLOAT_X87)
        return MS_FLOAT_NONE;
    if (mentions(name, fortran_quads))
        return MS_FLOAT_QUAD;
    if (mentions(name, extended))
        return MS_FLOAT_X87;
    if (!mentions(name, native))
        return MS_FLOAT_NONE;
    const char *producer = ms_die_producer(b->dwarf, b->die);
    if (!strstr(producer, "-mlong-double-128") && !strstr(producer, "Android"))
        return MS_FLOAT_X87;
    return strstr(name, "long double") ? MS_FLOAT_QUAD : MS_FLOAT_NONE;
}

static ms_float_format find_float_format(ms_type_builder *b, uint64_t size)
{
    static const char *const brains[] = {"bf", "kind=3", NULL};
    static const char *const halves[] = {"16", "half", "kind=2", "complex", NULL};
    switch (size) {
    case 2:
        return mentions(b->type.name, brains)   ? MS_FLOAT_BRAIN
               : mentions(b->type.name, halves) ? MS_FLOAT_HALF
                                                : MS_FLOAT_NONE;
    case 4:
        return MS_FLOAT_SINGLE;
    case 8:
        return MS_FLOAT_DOUBLE;
    case 10:
    case 12:
        return ms_arch_of(b->dwarf->module->platform)->long_double == MS_FLOAT_X87 ? MS_FLOAT_X87
                                                                                   : MS_FLOAT_NONE;
    case 16:
        return find_wide_format(b);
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
    part.float_format = find_float_format(b, part.size);
    if (part.float_format == MS_FLOAT_NONE || b->type.size % 2)
        return NULL;
    part.name = names[part.float_format];
    if (strcmp(b->type.name, "complex") == 0) /* all that Clang says */
        b->type.name = ms_arena_format(ms_types_arena(b->dwarf->types), "complex %s", part.name);
    b->type.kind = MS_TYPE_ARRAY;
    b->type.count = 2;
    b->height = 1;
    MS_TRY(ms_types_add(b->dwarf->types, &part, &b->type.element));
    if (!ms_die_is_fortran(b->dwarf, b->die))
        return NULL;
    const ms_type *pair;
    MS_TRY(ms_types_complex(b->dwarf->types, b->type.element, b->type.name, MS_LANGUAGE_FORTRAN,
                            &pair));
    b->type.axes = pair->axes;
    return NULL;
}

bool ms_die_is_reversed(const ms_dwarf *dwarf, Dwarf_Die *type)
{
    uint64_t order;
    return ms_die_number(type, DW_AT_endianity, &order) && order != DW_END_default &&
           (order == DW_END_big) != dwarf->module->platform.big_endian;
}

/* Whether bits beyond its width may hold anything, so that its bytes are not its value. */
static bool has_loose_bits(ms_type_builder *b)
{
    uint64_t bits = 0;
    ms_die_number(b->die, DW_AT_bit_size, &bits);
    if (!strstr(b->type.name, "_BitInt") && !strstr(b->type.name, "_ExtInt"))
        return false;
    const char *version = strstr(ms_die_producer(b->dwarf, b->die), "clang version ");
    return bits != b->type.size * 8 && (!version || strtol(version + strlen("clang version "), NULL,
                                                           10) < FIRST_CLANG_TO_EXTEND);
}

static bool is_signed_encoding(uint64_t encoding)
{
    return encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
}

ms_error *ms_build_base_type(ms_type_builder *b)
{
    ms_type *type = &b->type;
    uint64_t encoding;
    if (!ms_die_number(b->die, DW_AT_encoding, &encoding) || !type->size)
        return NULL;
    bool is_reversed = type->size > 1 && ms_die_is_reversed(b->dwarf, b->die);
    switch (encoding) {
    case DW_ATE_boolean:
        if (type->size <= sizeof(uint64_t) && !is_reversed)
            type->kind = MS_TYPE_BOOL;
        return NULL;
    case DW_ATE_signed:
    case DW_ATE_signed_char:
    case DW_ATE_unsigned:
    case DW_ATE_unsigned_char:
    case DW_ATE_UTF:
        if (type->size > LARGEST_INTEGER || has_loose_bits(b))
            return NULL;
        type->kind = MS_TYPE_INT;
        type->is_reversed = is_reversed;
        type->is_signed = is_signed_encoding(encoding);
        type->is_char = type->size == 1 && strcmp(type->name, "char") == 0;
        return NULL;
    case DW_ATE_float:
        type->float_format = is_reversed ? MS_FLOAT_NONE : find_float_format(b, type->size);
        if (type->float_format != MS_FLOAT_NONE)
            type->kind = MS_TYPE_FLOAT;
        return NULL;
    case DW_ATE_complex_float:
        return is_reversed ? NULL : build_complex(b);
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
    if (!type->size || type->size > sizeof(uint64_t))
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
    type->is_reversed = type->size > 1 && ms_die_is_reversed(b->dwarf, b->die);
    type->enumerator_count = (uint32_t)list.count;
    type->enumerators = ms_arena_copy(arena, list.items, list.count * sizeof *list.items);
    return type->enumerators ? NULL : &ms_no_memory;
}
