/* The types that need no debug info, for casts and -t. */

#include "core/arch/arch.h"
#include "core/base/array.h"
#include "core/types/types.h"

enum {
    WORD = 0, /* as wide as a pointer */
};

typedef struct {
    const char *names; /* separated by commas */
    ms_type_kind kind;
    uint8_t size;
    bool is_signed;
    ms_float_format format;
} builtin;

static const builtin builtins[] = {
    {"void", MS_TYPE_VOID, 0, false, 0},
    {"bool,_Bool", MS_TYPE_BOOL, 1, false, 0},
    {"char,signed char,int8_t,i8", MS_TYPE_INT, 1, true, 0},
    {"unsigned char,uchar,uint8_t,u8", MS_TYPE_INT, 1, false, 0},
    {"short,short int,signed short,int16_t,i16", MS_TYPE_INT, 2, true, 0},
    {"unsigned short,unsigned short int,ushort,uint16_t,u16", MS_TYPE_INT, 2, false, 0},
    {"int,signed,signed int,int32_t,i32", MS_TYPE_INT, 4, true, 0},
    {"unsigned,unsigned int,uint,uint32_t,u32", MS_TYPE_INT, 4, false, 0},
    {"long,long int,signed long,ssize_t,ptrdiff_t,intptr_t", MS_TYPE_INT, WORD, true, 0},
    {"unsigned long,unsigned long int,ulong,size_t,uintptr_t", MS_TYPE_INT, WORD, false, 0},
    {"long long,long long int,int64_t,i64", MS_TYPE_INT, 8, true, 0},
    {"unsigned long long,unsigned long long int,uint64_t,u64", MS_TYPE_INT, 8, false, 0},
    {"f16,half,_Float16", MS_TYPE_FLOAT, 2, true, MS_FLOAT_HALF},
    {"bf16,bfloat16,__bf16", MS_TYPE_FLOAT, 2, true, MS_FLOAT_BRAIN},
    {"float,f32", MS_TYPE_FLOAT, 4, true, MS_FLOAT_SINGLE},
    {"double,f64", MS_TYPE_FLOAT, 8, true, MS_FLOAT_DOUBLE},
};

/* Where `name` stands in the list, or null. */
static const char *find_named(const char *list, const char *name)
{
    for (size_t length = strlen(name); *list; list += *list == ',') {
        size_t word = strcspn(list, ",");
        if (word == length && strncmp(list, name, length) == 0)
            return list;
        list += word;
    }
    return NULL;
}

ms_error *ms_types_builtin(ms_types *types, const char *name, ms_platform platform,
                           const ms_type **out)
{
    for (const builtin *entry = builtins; entry < builtins + MS_COUNT(builtins); entry++) {
        const char *named = find_named(entry->names, name);
        if (!named)
            continue;
        ms_type type = {.kind = entry->kind,
                        .size = entry->size,
                        .is_char = strcmp(name, "char") == 0,
                        .float_format = entry->format};
        type.is_signed = type.is_char ? !ms_arch_of(platform)->char_is_unsigned : entry->is_signed;
        if (entry->kind == MS_TYPE_INT && entry->size == WORD)
            type.size = platform.pointer_size;
        uint64_t variant = type.size * 2 + type.is_signed;
        if ((*out = ms_types_recall(types, named, type.kind, variant)))
            return NULL;
        type.name = ms_arena_string(ms_types_arena(types), name);
        return ms_types_remember(types, named, variant, &type, out);
    }
    return ms_fail_as(MS_ERROR_NOT_FOUND, "no type is named '%s'", name);
}
