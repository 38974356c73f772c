/* A named piece of memory: where a path starts. */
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
    bool is_slice;         /* `name` is an array and not a pointer, so the whole is name[i]@n */
    bool is_parenthesized; /* `name` is a unary expression in parentheses, as `((T *)p)` is */
    bool is_implied;       /* for MS_NAME_OF_POINTER: as a dereference's `is_implied` in ms_step */
    uint64_t identity;     /* if not 0, what tells it from a later object at the same address */
    /* For a device buffer. See ms_wire_buffer in core/device/protocol.h. */
    uint32_t allocation;
    bool is_uninitialised;
    bool is_type_guessed; /* nothing that the program declares says so */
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
 * Whether an expression from outside, such as the user's or a file's, is a cast, `*` or `&` inside
 * one pair of parentheses.
 */
bool ms_expression_is_parenthesized(const char *text);
