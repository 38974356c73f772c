/* A named piece of memory, and the spelling of paths into it. */
#pragma once

#include "core/base/ranges.h"
#include "core/types/types.h"

#define MS_HOST_SPACE "host"

/* How an object's `name` relates to it. */
typedef enum {
    MS_NAME_OF_OBJECT,   /* name      name.field    name[i] */
    MS_NAME_OF_POINTER,  /* *name     name->field   (*name)[i] */
    MS_NAME_OF_ELEMENTS, /* name@n    name[first_index + i] */
} ms_name_form;

typedef struct ms_object {
    ms_range range;
    const char *space;   /* the name of a device's space; null on the host */
    const char *name;    /* an expression that a postfix operator can follow; null if it has none */
    const ms_type *type; /* null if untyped; otherwise exactly as large as `range` */
    ms_name_form form;
    uint64_t first_index;
    bool is_slice;     /* `name` is an array and not a pointer, so the whole is spelled name[i]@n */
    uint64_t identity; /* if not 0, what tells it from a later object at the same address */
} ms_object;
typedef MS_ARRAY(ms_object) ms_objects;

typedef struct ms_bit_range {
    uint64_t address;
    uint8_t offset, size;
} ms_bit_range;
typedef MS_ARRAY(ms_bit_range) ms_bit_ranges;

bool ms_bit_ranges_have(const ms_bit_ranges *list, ms_bit_range bits);

static inline const char *ms_object_space(const ms_object *object)
{
    return object->space ? object->space : MS_HOST_SPACE;
}

/* Appends a copy whose strings are in `arena`. */
ms_error *ms_objects_add(ms_objects *objects, ms_arena *arena, const ms_object *object);

/*
 * Spells the part of a named object that `suffix` leads to: "" for all of it, or steps such as
 * ".slots[2].id". An index in `suffix` already includes first_index. The result is a valid WHAT.
 */
void ms_object_spell(ms_text *out, const ms_object *object, const char *suffix);

/*
 * Appends the step to a member: ".id", or nothing for an anonymous one. It lies `offset` into
 * `owner`, the record that `suffix` leads to. If it is inherited, `base` is the innermost base that
 * holds it, and a name that something else hides becomes ".Base::id".
 */
void ms_path_add_member(ms_text *suffix, const ms_type *owner, uint64_t offset,
                        const ms_member *member, const ms_member *base);
/*
 * Appends the steps to what starts at `offset`, going no deeper than needed to reach a `wanted`
 * type (which may be null), and never into a union. Returns the bytes left over.
 */
#define MS_INNERMOST (&ms_innermost) /* as `wanted`: go as deep as there is */
extern const ms_type ms_innermost;
uint64_t ms_path_to_offset(ms_text *suffix, const ms_object *object, uint64_t offset,
                           const ms_type *wanted);
