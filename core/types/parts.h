/*
 * Stepping into a type: the one place that knows where a struct's members and an array's elements
 * are, and what they are called. It reads no memory. A walk recurses with ms_part_child or
 * ms_part_child_at, and keeps its own rule for when to stop. For a view that sees through
 * std::array and the like, which needs the bytes, see core/value/value.h.
 */
#pragma once

#include "core/types/path.h"

/* A value, or a member or an element of one. */
typedef struct ms_part {
    const ms_type *type;
    uint64_t address;             /* or an offset, if the walk started from 0 */
    uint8_t bit_offset, bit_size; /* as in ms_member */
    ms_step step;                 /* from its parent */
} ms_part;

static inline ms_part ms_object_part(const ms_object *object)
{
    return (ms_part){object->type, object->range.start};
}

/* The bytes that it touches. */
static inline ms_range ms_part_range(const ms_part *part)
{
    uint64_t size =
        part->bit_size ? (part->bit_offset + part->bit_size + 7U) / 8 : part->type->size;
    return (ms_range){part->address, part->address + size};
}

/* Its elements, or its members with each base and each anonymous member as one. */
static inline uint64_t ms_part_count(const ms_part *part)
{
    return part->type->kind == MS_TYPE_ARRAY ? part->type->count : part->type->member_count;
}

/* An array's `index` may be past its count, as for a flexible member. */
ms_part ms_part_child(const ms_part *parent, uint64_t index);

/*
 * The child that holds `address`. Of several, it is the last with data:
 * a class can reuse the tail padding of its base, and an empty one overlaps its neighbours.
 * Only for bits in a row is it a bitfield, the first of that byte. `out` may be `parent`.
 */
bool ms_part_child_at(const ms_part *parent, uint64_t address, ms_part *out);

/* A struct whose members go by their places: "0", "1" and so on. */
bool ms_type_is_tuple(const ms_type *type);
/* As ms_part_child, but a tuple's are in the order of their names, wherever they lie. */
ms_part ms_part_in_source_order(const ms_part *parent, uint64_t index);

/* False for a struct that has nothing in it but empty bases. */
bool ms_type_has_data(const ms_type *type);
