/*
 * What the C++ standard libraries have in common. Each is a table that says, for each family of
 * types, where its fields are and which of the functions here read them. A type is recognised by
 * the names and types of its fields, so one with another layout is left to be shown field by field.
 */
#pragma once

#include "core/value/fields.h"

typedef enum {
    MS_CXX_VECTOR,
    MS_CXX_BIT_VECTOR,
    MS_CXX_VALARRAY,
    MS_CXX_SPAN,
    MS_CXX_STRING,
    MS_CXX_STRING_VIEW,
    MS_CXX_DEQUE,
    MS_CXX_LIST,
    MS_CXX_FORWARD_LIST,
    MS_CXX_TREE,
    MS_CXX_HASH,
    MS_CXX_ARRAY,
    MS_CXX_BITSET,
    MS_CXX_ATOMIC,
    MS_CXX_TUPLE,
    MS_CXX_OPTIONAL,
    MS_CXX_VARIANT,
    MS_CXX_UNIQUE_PTR,
    MS_CXX_SHARED_PTR,
    MS_CXX_FAMILY_COUNT,
} ms_cxx_family;

/* The fields that are one word wide. A library may number more of its own from MS_CXX_OWN on. */
enum {
    MS_CXX_FIRST,    /* the first element, character or node; a block of counts */
    MS_CXX_END,      /* where the elements end, or how many they are */
    MS_CXX_CAPACITY, /* the same for the storage */
    MS_CXX_STORAGE,  /* a table's buckets; a deque's map */
    MS_CXX_OWN,
    MS_CXX_ROOT = MS_CXX_CAPACITY, /* of a tree */
    MS_CXX_FIELD_LIMIT = 8,
};

/* A cursor's state. */
enum {
    MS_CXX_NEXT,        /* node or element */
    MS_CXX_LANDMARK,    /* for ms_is_cycle */
    MS_CXX_SLOT,        /* in a deque's map */
    MS_CXX_BUFFER_SIZE, /* of a deque */
};

/* Which word of a node holds each link. */
typedef struct ms_cxx_links {
    uint8_t next, previous;
    uint8_t left, right, parent;
    uint8_t root; /* of a tree's head, which is a node that lies in the container */
} ms_cxx_links;

/* What is known of a recognised type: the `details` of its value type. */
typedef struct ms_cxx_details {
    uint64_t offsets[MS_CXX_FIELD_LIMIT];
    unsigned field_count;
    ms_cxx_links links;
    uint64_t size;                 /* of a span whose type says it */
    uint64_t local_offset;         /* of the characters that a string keeps in itself */
    uint64_t local_count;          /* how many fit there, with the NUL */
    uint64_t tag_offset, tag_size; /* of an optional or a variant */
    const ms_contents *alternatives;
    uint64_t alternative_count;
} ms_cxx_details;

/* A type that is being recognised. */
typedef struct ms_cxx_match {
    const ms_type *type;
    const struct ms_cxx_layout *layout;
    ms_platform platform;
    ms_arena *arena;
    ms_value_type *value;
    ms_cxx_details details;
} ms_cxx_match;

/* Every path is as for ms_field_find. */
typedef struct ms_cxx_layout {
    /* Fills in the value's element, and what else it needs. The fields have been found. */
    bool (*complete)(ms_cxx_match *match);
    ms_value_ops ops;
    const char *fields[MS_CXX_FIELD_LIMIT];
    ms_cxx_links links;
    const char *contents; /* the member that leads to the element: see each `complete` */
    const char *tag;      /* of an optional or a variant */
    const char *first;    /* in a variant's union, the holder of its first alternative */
    const char *rest;     /* and the union of the others */
    const char *holder;   /* how the name starts of a class that holds one element of a tuple */
    const char *held;     /* the element in such a holder, or in a node */
} ms_cxx_layout;

/* `name` is the type's, after the library's namespace. `layouts` are by family. */
bool ms_cxx_recognise(const ms_cxx_layout *layouts, const char *name, const ms_type *type,
                      ms_platform platform, ms_arena *arena, ms_value_type *out);
/* Iterators, views and weak pointers. */
bool ms_cxx_is_observer(const ms_type *type);

/* completions.c. Each may be a layout's `complete`. */
/* The elements are what the first field points at. */
bool ms_cxx_complete_buffer(ms_cxx_match *match);
/* The same, with the size in the type if there is no field `contents`. */
bool ms_cxx_complete_span(ms_cxx_match *match);
/* The same, with the buffer `contents` inside it. */
bool ms_cxx_complete_string(ms_cxx_match *match);
bool ms_cxx_complete_bit_vector(ms_cxx_match *match);
/* In these, `contents` is the element itself. */
bool ms_cxx_complete_array(ms_cxx_match *match);
bool ms_cxx_complete_bitset(ms_cxx_match *match);
bool ms_cxx_complete_atomic(ms_cxx_match *match);
bool ms_cxx_complete_optional(ms_cxx_match *match);
bool ms_cxx_complete_pointer(ms_cxx_match *match);
/* The rest of that, once the element is known. */
bool ms_cxx_check_pointer(ms_cxx_match *match);
/* Looks through a library's own typedef, such as `vector<int>::value_type`. It may be null. */
const ms_type *ms_cxx_as_written(const ms_type *type);
/* Gives nodes the `entry` that lies `offset` into each: a pair, if they are a map's. */
bool ms_cxx_set_entry(ms_cxx_match *match, const ms_type *entry, uint64_t offset);
/* The type of a node, found through the allocator or the link `type`, by its member `held`. */
const ms_type *ms_cxx_find_node(const ms_type *type, const char *held);

/* packs.c. `contents` has the holders as its bases, or is the union. */
bool ms_cxx_complete_tuple(ms_cxx_match *match);
bool ms_cxx_complete_variant(ms_cxx_match *match);
bool ms_cxx_read_variant(const ms_value_type *value, ms_space *space, uint64_t address,
                         ms_contents *out);
/* The element with this index, with its offset in `tuple`. False if there is none with a member. */
bool ms_cxx_find_element(const ms_cxx_layout *layout, const ms_type *tuple, uint64_t index,
                         ms_member *out);

/* walkers.c */
static inline const ms_cxx_details *ms_cxx_details_of(const ms_value_type *value)
{
    return value->details;
}

/* Reads all of the layout's fields, and takes the first two for the first element and the size. */
bool ms_cxx_read_fields(ms_cursor *cursor, uint64_t address, uint64_t field[MS_CXX_FIELD_LIMIT]);
/* Makes it `size` elements from `first` on, with room for `room`. */
bool ms_cxx_set_buffer(ms_cursor *cursor, uint64_t first, uint64_t size, uint64_t room);
/* The same for `size` bits, in `room` bytes. */
bool ms_cxx_set_bits(ms_cursor *cursor, uint64_t first, uint64_t size, uint64_t room);

/* Pointers to the first element, to their end, and perhaps to the end of the storage. */
bool ms_cxx_open_bounded(ms_cursor *cursor, uint64_t address);
/* A pointer and a count. */
bool ms_cxx_open_counted(ms_cursor *cursor, uint64_t address);
bool ms_cxx_open_list(ms_cursor *cursor, uint64_t address);
bool ms_cxx_open_forward_list(ms_cursor *cursor, uint64_t address);
bool ms_cxx_open_tree(ms_cursor *cursor, uint64_t address);
bool ms_cxx_open_hash(ms_cursor *cursor, uint64_t address);

bool ms_cxx_next_buffer(ms_cursor *cursor, ms_piece *out);
bool ms_cxx_next_node(ms_cursor *cursor, ms_piece *out);
bool ms_cxx_next_tree_node(ms_cursor *cursor, ms_piece *out);
/* For a node whose first two words lead to its neighbours, in either order. */
bool ms_cxx_is_unlinked(ms_space *space, uint64_t node);

bool ms_cxx_read_optional(const ms_value_type *value, ms_space *space, uint64_t address,
                          ms_contents *out);
/* It follows the vtable pointer of the block of counts. */
uint64_t ms_cxx_find_use_count(const ms_value_type *value, ms_space *space, uint64_t address);
