/*
 * libstdc++'s containers, as the source sees them. Each is recognised by the names and types of its
 * fields and read from plain bytes, so a snapshot or a file serves as well as a live process.
 * Any other layout is no container, and is left to be shown field by field.
 */
#pragma once

#include "core/target/space.h"
#include "core/types/types.h"

typedef enum {
    MS_CONTAINER_VECTOR,
    MS_CONTAINER_STRING,
    MS_CONTAINER_DEQUE,
    MS_CONTAINER_LIST,
    MS_CONTAINER_TREE, /* map, set and their multi forms */
    MS_CONTAINER_HASH, /* the same, unordered */
    /* These have no size to read. */
    MS_CONTAINER_ARRAY,
    MS_CONTAINER_OPTIONAL,
    MS_CONTAINER_UNIQUE_PTR,
    MS_CONTAINER_SHARED_PTR,
} ms_container_kind;

typedef struct ms_container {
    ms_container_kind kind;
    /* A map's mapped type; an array's whole C array; a smart pointer's raw pointer. */
    const ms_type *element;
    uint64_t element_offset; /* in a node; or in the container, if it has no size to read */
    const ms_type *key;      /* null unless it is a map */
    uint64_t key_offset;     /* in a node */
    bool has_unique_keys;
    bool owns_array;    /* a smart pointer to T[] */
    uint64_t fields[8]; /* offsets; which is which depends on the kind */
} ms_container;

bool ms_container_of(const ms_type *type, ms_platform platform, ms_container *out);

static inline bool ms_container_has_size(const ms_container *container)
{
    return container->kind < MS_CONTAINER_ARRAY;
}

static inline bool ms_container_has_nodes(const ms_container *container)
{
    return container->kind >= MS_CONTAINER_LIST && container->kind <= MS_CONTAINER_HASH;
}

/* Whether an optional holds a value. False if its flag is neither 0 nor 1. */
bool ms_optional_read(const ms_container *optional, ms_space *space, uint64_t address,
                      bool *engaged);
/* Where a shared_ptr's count of owners is, as a 4-byte integer; 0 if it has none. */
uint64_t ms_shared_count_address(const ms_container *shared, ms_space *space, uint64_t address);

/* Neighbouring elements. */
typedef struct ms_piece {
    uint64_t start;   /* of the node; the same as `address` where there are no nodes */
    uint64_t address; /* of the first element */
    uint64_t index, count;
} ms_piece;

/* A pass over a container that has a size. It ends on any bytes, cyclic ones too. */
typedef struct ms_cursor {
    uint64_t size;
    ms_range storage; /* a vector's or string's capacity, a table's buckets, a deque's map */

    const ms_container *container;
    ms_space *space;
    uint64_t index, next;
    uint64_t slot, buffer_size; /* of a deque */
    uint64_t landmark;          /* a node that was passed: meeting it again is a cycle */
} ms_cursor;

/* False if the fields make no sense, as before construction. */
bool ms_cursor_open(ms_cursor *cursor, const ms_container *container, ms_space *space,
                    uint64_t address);
/* If it ends while `index` is below `size`, the container is broken. */
bool ms_cursor_next(ms_cursor *cursor, ms_piece *out);

/* Appends up to `limit` characters of a std::string, unescaped. False if it is not one. */
bool ms_read_string(const ms_type *type, ms_space *space, uint64_t address, size_t limit,
                    ms_text *out, uint64_t *length);

/* Appends a number, an enumerator or a quoted string, if the key can be typed back as one. */
bool ms_spell_key(ms_text *out, const ms_type *type, ms_space *space, uint64_t address);
/* Appends a node's subscript: `["b"]`, `[7]`, or `[#2]` for the third entry of a map. */
void ms_spell_subscript(ms_text *out, const ms_container *container, ms_space *space,
                        uint64_t start, uint64_t index);

/* Which offset is which in `fields`. */
enum {
    MS_FIELD_FIRST, /* the first element, character or node; an optional's flag; a count block */
    MS_FIELD_END,   /* where elements end, or how many they are */
    MS_FIELD_STORAGE,
    MS_FIELD_CAPACITY,
    MS_FIELD_FIRST_SLOT, /* the rest are a deque's */
    MS_FIELD_FIRST_LIMIT,
    MS_FIELD_LAST_SLOT,
    MS_FIELD_LAST_BASE,
};
