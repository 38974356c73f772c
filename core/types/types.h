/*
 * What the bytes of an object mean. Types are immutable records in one table, which owns them and
 * lives as long as the debugger, so everything else holds plain pointers. Qualifiers are dropped.
 * A typedef is a copy of its type under another name, so no reader has to look through one.
 *
 * Builders guarantee that members and elements lie inside their parent and that no type contains
 * itself; readers rely on both. What would break either becomes MS_TYPE_BYTES.
 */
#pragma once

#include "core/base/arena.h"
#include "core/base/platform.h"
#include "core/base/scope.h"
#include "core/base/text.h"
#include "core/types/language.h"

typedef struct ms_types ms_types;
typedef struct ms_type ms_type;

enum {
    MS_TYPE_DEPTH_LIMIT = 128, /* of members and elements within each other */
};

typedef enum {
    MS_TYPE_VOID,
    MS_TYPE_BOOL,
    MS_TYPE_INT, /* 1 to 16 bytes */
    MS_TYPE_FLOAT,
    MS_TYPE_ENUM,
    MS_TYPE_POINTER, /* references too */
    MS_TYPE_ARRAY,   /* vectors and complex numbers too */
    MS_TYPE_STRUCT,  /* classes too */
    MS_TYPE_UNION,
    MS_TYPE_FUNCTION,
    MS_TYPE_BYTES, /* a size and a name, but no layout that we can vouch for */
} ms_type_kind;

typedef struct ms_member {
    const char *name; /* null for a base class or an anonymous struct or union */
    const ms_type *type;
    uint64_t offset;
    uint8_t bit_offset; /* 0 to 7 within the byte at `offset`, as ms_decode_bits counts */
    uint8_t bit_size;   /* 0 unless a bitfield */
    bool is_base;
} ms_member;

typedef struct ms_enumerator {
    const char *name;
    uint64_t value; /* sign-extended if the enum is signed */
} ms_enumerator;

/* Finds a type only when it is asked for. Returns null if it cannot. */
typedef struct ms_type_link {
    const ms_type *(*resolve)(void *context, uint64_t key);
    void *context;
    uint64_t key;
    const ms_type *type; /* the answer, once known; may be set from the start */
} ms_type_link;

struct ms_type {
    ms_type_kind kind;
    uint32_t id;              /* its place in the table; set by ms_types_add */
    const char *name;         /* as the source writes it: "size_t", "struct pager *", "int[2][3]" */
    const ms_type *canonical; /* behind all typedefs; itself if it is none */
    uint64_t size;

    bool is_signed;
    bool is_char;      /* plain `char`, whose arrays are text; not signed or unsigned char */
    bool is_reference; /* a C++ reference */
    bool is_opaque;    /* only declared here: no size and no members */
    bool is_reversed;  /* an integer or enum in the byte order that the target does not have */
    bool is_one_less;  /* an integer that is stored as its value less one */
    /* It has virtual bases, which are left out of `members`: gaps are not known to be padding. */
    bool has_unplaced_bases;
    ms_type_link complete_object; /* such a class with them placed: see ms_type_complete_object */
    ms_float_format float_format;
    ms_language language;

    const ms_type *element;
    uint64_t count;     /* 0 for a flexible array member */
    const ms_type *bit; /* for `count` bits in a row, the type of each: see bits.h */
    /* For a level of an array whose subscripts are not C's: see axes.h. Otherwise all zero. */
    const struct ms_axes *axes;
    uint64_t gap; /* bytes between one element and the next */
    uint8_t level;
    bool has_gaps; /* at this level or an inner one */
    ms_type_link pointee;
    const struct ms_descriptor *descriptor; /* for a struct that is one: see descriptor.h */

    /*
     * For an opaque type. One from debug info has its declaration, which core/elf can look up. One
     * from a snapshot file has the answer as its `pointee`, unless the file is too old for that.
     */
    const struct ms_declaration *declaration;
    bool is_looked_up;

    const ms_member *members; /* by offset; a union's in source order */
    uint32_t member_count;
    const ms_enumerator *enumerators;
    uint32_t enumerator_count;
    ms_type_link *arguments; /* a C++ class's template type arguments */
    uint32_t argument_count;
    const ms_enumerator *constants; /* its template's integer arguments, by parameter name */
    uint32_t constant_count;

    const struct ms_type_scope *scope; /* where it comes from: see core/elf/companions.h; or null */
    /* For a copy that a description has made: see core/value/described/rules.h. Otherwise null. */
    const ms_type *declared;
    const struct ms_type_rules *rules;

    /* Set by ms_types_add. core/value keeps here what its providers said, once it has asked. */
    ms_types *table;
    const struct ms_value_type *value_type;
    bool knows_value_type;
    const ms_type *asked_before; /* links those whose answers may have to be forgotten */
};

ms_error *ms_types_create(ms_types **out);
void ms_types_free(ms_types *types);
MS_DEFINE_DROP(ms_types, ms_types_free)

/* For the names, members, enumerators and arguments of a type about to be added. */
ms_arena *ms_types_arena(ms_types *types);
/* Copies the record but not what it points to. A null `canonical` means itself;
 * a null `name` is taken for a failed allocation. */
ms_error *ms_types_add(ms_types *types, const ms_type *record, const ms_type **out);

/* Keeps what the providers said until ms_types_forget_value_types. `value` may be null. */
void ms_type_keep_value_type(const ms_type *type, const struct ms_value_type *value);
/* The same for good, for a type that has just been added. */
void ms_type_fix_value_type(const ms_type *type, const struct ms_value_type *value);
void ms_types_forget_value_types(ms_types *types);

/* State that a provider keeps for as long as the table lives. */
typedef struct ms_types_extension {
    void *state;
    void (*destroy)(void *state);
} ms_types_extension;
ms_types_extension *ms_types_extension_of(ms_types *types);

/* The name of a pointer ("*") or reference ("&") to `pointee`, in the table's arena. */
const char *ms_types_pointer_name(ms_types *types, const ms_type *pointee, const char *sign);

/* A memo for types derived from something else, keyed by `from`, the kind and `count`. */
const ms_type *ms_types_recall(ms_types *types, const void *from, uint64_t kind, uint64_t count);
ms_error *ms_types_remember(ms_types *types, const void *from, uint64_t count,
                            const ms_type *record, const ms_type **out);

/* These three return the same record when asked again. */
ms_error *ms_types_array_of(ms_types *types, const ms_type *element, uint64_t count,
                            const ms_type **out);
ms_error *ms_types_pointer_to(ms_types *types, const ms_type *pointee, ms_platform platform,
                              const ms_type **out);
/* C's own types, <stdint.h>'s, and u8 to i64, f16, bf16, f32, f64. Else MS_ERROR_NOT_FOUND. */
ms_error *ms_types_builtin(ms_types *types, const char *name, ms_platform platform,
                           const ms_type **out);

/* Null when the debug info does not say. `void *` points at an MS_TYPE_VOID. */
const ms_type *ms_type_pointee(const ms_type *pointer);
const ms_type *ms_type_argument(const ms_type *type, uint32_t index);
/* The value of a template's integer parameter. A negative one is sign-extended. */
bool ms_type_constant(const ms_type *type, const char *name, uint64_t *out);
/* A class, with its virtual bases where they lie if it is no base of something else. */
const ms_type *ms_type_complete_object(const ms_type *type);

/* As the debug info has it. */
static inline const ms_type *ms_type_declared(const ms_type *type)
{
    return type->declared ? type->declared : type;
}

static inline bool ms_type_is_record(const ms_type *type)
{
    return type->kind == MS_TYPE_STRUCT || type->kind == MS_TYPE_UNION;
}

static inline bool ms_type_is_text(const ms_type *type)
{
    return type->kind == MS_TYPE_ARRAY && type->element->is_char;
}

/* From one element of an array to the next. */
static inline uint64_t ms_type_stride(const ms_type *array)
{
    return array->element->size + array->gap;
}

/* The innermost element of an array of any rank; any other type itself. */
const ms_type *ms_type_innermost(const ms_type *type);
/* Whether it is an array, of any rank, of floats or plain integers up to 64 bits, and not text. */
bool ms_type_is_numeric_array(const ms_type *type);

/* The bytes that a member touches, from its offset. */
static inline uint64_t ms_member_size(const ms_member *member)
{
    return member->bit_size ? (member->bit_offset + member->bit_size + 7U) / 8 : member->type->size;
}

/*
 * Looks through anonymous members and bases, as the language does. `name` may be `Base::field`, or
 * `Base` for the whole of a base.
 * `out` gets a copy whose offset counts from `record`. False if there is none, or several tie.
 */
bool ms_type_find_member(const ms_type *record, const char *name, ms_member *out);
