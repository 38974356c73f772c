/*
 * What a value means in its source, where that differs from its fields: a vector is its elements,
 * and an optional its contents. A provider (provider.h) recognises one library's types and reads
 * them from plain bytes, so a snapshot or a file serves as well as a live process. Everything else
 * asks only for the kind and the storage. A type that no provider knows is shown field by field.
 */
#pragma once

#include "core/target/space.h"
#include "core/types/parts.h"
#include "core/types/rust.h"

typedef enum {
    /* These have contents inside their own bytes. */
    MS_VALUE_WRAPPER, /* always the same ones, which go by its name: std::array */
    MS_VALUE_VARIANT, /* its bytes say which, if any: std::optional */
    MS_VALUE_POINTER, /* a smart pointer, whose contents are its raw pointer */
    /* These are containers, with a size and a cursor. */
    MS_VALUE_TEXT,
    MS_VALUE_SEQUENCE,
    MS_VALUE_SET,
    MS_VALUE_MAP,
} ms_value_kind;

/* Where a container keeps its elements. */
typedef enum {
    MS_STORAGE_CONTIGUOUS, /* in one buffer, which may move */
    MS_STORAGE_SEGMENTED,  /* in several, which stay while the ends move */
    MS_STORAGE_NODES,      /* each on its own, behind links and any key */
    /*
     * Many to a block, among which they may move at any time, so each is known by its key: a hash
     * table with open addressing, or a B-tree. A piece is one element, and says where its key is.
     */
    MS_STORAGE_SLOTS,
    MS_STORAGE_SHAPED, /* in one array with axes: see shaped.h */
} ms_storage;

typedef struct ms_value_type {
    ms_value_kind kind;
    ms_storage storage;
    /* A container's element, a map's mapped type, or contents whose type is fixed; else null. */
    const ms_type *element;
    uint64_t element_offset; /* in a node; for contents, in the value */
    const ms_type *key;      /* null unless it is a map whose keys lie in its nodes */
    uint64_t key_offset;     /* in a node */
    bool has_unique_keys;
    bool has_named_keys;   /* a key that is an identifier is written as a member */
    bool has_shape_inside; /* shaped, by nothing but its own bytes */
    bool is_ring;          /* segmented, with every piece inside its `storage` */
    bool is_borrowed;      /* a view of elements that something else owns, and names better */
    bool is_counted;       /* text that no NUL ends */
    bool owns_array;       /* a smart pointer to T[] */
    const char *method; /* what a WHAT calls for a variant's contents; null if it needs no call */
    const char *count_method;  /* the same for a smart pointer's count of owners, if it has one */
    const ms_type *count_type; /* of that count; null for `int` */

    ms_tenure tenure;   /* of a container, over its elements */
    bool is_plain_data; /* no alternative of a variant has a pointer */
    /* What a wrapper keeps besides its contents, such as a lock: by offset, with their steps. */
    const ms_part *states;
    unsigned state_count;
    bool is_header; /* those belong to the pointers that lead to it: the counts of an Rc */

    /* Its row tells all that its own bytes mean, so it has one between two processes too. */
    bool has_row_across_runs;

    /* A description made it: see described/rules.h. Its type may then be of any kind. */
    bool is_described;
    bool has_mixed_keys;      /* some may be text, and others not */
    bool has_computed_values; /* they lie in no element: use ms_cursor_value */
    /*
     * For a list or a map that is only kept in a member: the name that it goes by in place of that
     * member's, or "" if that of the struct. Otherwise null.
     */
    const char *alias;

    const struct ms_value_ops *ops;
    const void *details; /* the provider's own */
} ms_value_type;

/* Null for a plain type. Providers are asked once, and the answer lives as long as the type. */
const ms_value_type *ms_value_type_find(const ms_type *type, ms_platform platform);
static inline const ms_value_type *ms_value_type_of(const ms_type *type, ms_platform platform)
{
    return type->knows_value_type ? type->value_type : ms_value_type_find(type, platform);
}

/* Whether it only refers to what something else owns, and may outlive that: an iterator. */
bool ms_type_is_observer(const ms_type *type);

/* `value` may be null for all three. */
static inline bool ms_value_is(const ms_value_type *value, ms_value_kind kind)
{
    return value && value->kind == kind;
}

static inline bool ms_value_is_container(const ms_value_type *value)
{
    return value && value->kind >= MS_VALUE_TEXT;
}

static inline bool ms_value_is_vector(const ms_value_type *value)
{
    return ms_value_is(value, MS_VALUE_SEQUENCE) && value->storage == MS_STORAGE_CONTIGUOUS;
}

/* A vector of bits. Its size counts those, but its element and its one piece count their bytes. */
static inline bool ms_value_is_packed(const ms_value_type *value)
{
    return ms_value_is_vector(value) && value->element && value->element->bit;
}

static inline bool ms_type_has_row_across_runs(const ms_type *type, const ms_value_type *value)
{
    return ms_conventions_of(type->language)->has_rows_across_runs ||
           (value && value->has_row_across_runs);
}

/* Whether its elements lie within what it gives as storage, which is then the rest of that. */
static inline bool ms_value_surrounds_elements(const ms_value_type *value)
{
    return value->storage == MS_STORAGE_SLOTS || value->is_ring;
}

typedef struct ms_contents {
    ms_part part;      /* its type is null if the variant is empty */
    uint64_t tag;      /* which of its alternatives a variant holds */
    const char *label; /* that alternative as the source has it: "nullopt"; may be null */
} ms_contents;

/* A wrapper's contents and states, in the order in which they lie. `index` is up to `state_count`.
 */
ms_part ms_wrapper_part(const ms_value_type *wrapper, uint64_t address, unsigned index);
/* For what is no container. False if the bytes make no sense, as before construction. */
bool ms_value_contents(const ms_value_type *value, ms_space *space, uint64_t address,
                       ms_contents *out);
/* Where a smart pointer's count of owners is; 0 if it has none. */
uint64_t ms_value_count_address(const ms_value_type *value, ms_space *space, uint64_t address);
ms_error *ms_value_count_type(const ms_value_type *value, ms_platform platform,
                              const ms_type **out);

/*
 * The contents of `part`, if they are all there is to it: those of a wrapper, of a variant, or of a
 * smart pointer that is nothing but a pointer. `other`, which may be null, is the same memory at
 * another time: a variant must hold the same alternative in both. A base is not looked through,
 * since it has no name to lend. `out` may be `part`.
 */
bool ms_value_look_through(const ms_part *part, ms_space *space, ms_space *other, ms_part *out);

/*
 * Moves past all that a path leaves out before a member or a subscript: contents without a step,
 * and pointers with a tenure. Stays where it is unless its language has those.
 */
void ms_value_see_through(ms_part *part, ms_space *space);

/*
 * A class goes by the container, variant or smart pointer that it derives from: `stack[1]`. Finds
 * that base, unless there is none or there are several. `out` may be `part`.
 */
bool ms_value_find_base(const ms_part *part, ms_platform platform, ms_part *out);
/* Gives a step into one of several such bases the name of that base. Leaves other steps alone. */
void ms_value_name_base(ms_part *part, ms_platform platform);

/* Whether `part` is a variant whose bytes make sense. Its plain fields are then never shown. */
bool ms_value_is_sound_variant(const ms_part *part, ms_space *space);

/* Neighbouring elements. */
typedef struct ms_piece {
    uint64_t start;   /* of the node; the same as `address` where there are no nodes */
    uint64_t address; /* of the first element */
    uint64_t index, count;
    uint64_t end; /* of a node that goes on past its element; otherwise 0 */
    uint8_t part; /* below 4, for a container that keeps its nodes in several ways */
    /* These two are for slots. In a set, the key is the element. */
    uint64_t key;   /* its address */
    ms_range block; /* more storage, given once, with the first element that lies in it */
} ms_piece;

#define MS_SIZE_UNKNOWN UINT64_MAX

/* A pass over a container. It ends on any bytes, cyclic ones too. A copy is a pass of its own. */
typedef struct ms_cursor {
    uint64_t size;
    ms_range storage;    /* a vector's or string's capacity, a table's buckets, a deque's map */
    uint64_t first, end; /* where its elements start and end, unless they are in nodes */

    const ms_value_type *value;
    ms_space *space;
    uint64_t address, index;
    bool is_broken;    /* it ended where it should not have */
    uint64_t state[9]; /* the provider's own */
} ms_cursor;

/* False if `value` is null or no container, or if the bytes make no sense. */
bool ms_cursor_open(ms_cursor *cursor, const ms_value_type *value, ms_space *space,
                    uint64_t address);
/* The same, but where only a pass would tell the size, that is MS_SIZE_UNKNOWN. */
bool ms_cursor_start(ms_cursor *cursor, const ms_value_type *value, ms_space *space,
                     uint64_t address);
bool ms_cursor_next(ms_cursor *cursor, ms_piece *out);
/* The elements of a packed vector, as bits in a row. */
ms_error *ms_cursor_bits(const ms_cursor *cursor, ms_part *out);
/* The memory that it has besides its nodes, by number from 0. False after the last. */
bool ms_cursor_storage(const ms_cursor *cursor, unsigned number, ms_range *out);
/* Fills in a node's piece from its `start` and its `part`. */
void ms_value_place_node(const ms_value_type *value, ms_piece *piece);
/* For a sequence of nodes: whether the bytes show that this node is in no such container. */
bool ms_value_is_unlinked(const ms_value_type *value, ms_space *space, uint64_t node);

/* As ms_datum_read_text in text.h, for an MS_VALUE_TEXT. False if it is not one. */
bool ms_value_read_text(const ms_type *type, ms_space *space, uint64_t address, size_t limit,
                        ms_text *out, uint64_t *length);

/* After the path to the member that holds a container: makes it the path to be subscripted. */
void ms_path_to_entries(ms_path *path, const ms_value_type *container);

typedef enum {
    MS_DATUM_NUMBER,
    MS_DATUM_PART, /* `value` is its address */
    MS_DATUM_TEXT, /* likewise */
    MS_DATUM_LABEL,
    MS_DATUM_COMPOUND, /* a key with parts: `value` is its address, and `length` its digest */
} ms_datum_kind;

/* A key or a value that need not lie in memory as it reads. */
typedef struct ms_datum {
    ms_datum_kind kind;
    const ms_type *type; /* of a number or a part; of a character, if text is wide */
    uint64_t value;
    uint64_t length;  /* of text, in bytes */
    ms_range storage; /* of text that a string owns; otherwise empty */
    const char *label;
} ms_datum;

/* For a container with `has_computed_values`. */
bool ms_cursor_value(const ms_cursor *cursor, const ms_piece *piece, ms_datum *out);
