/* The inside of an ms_graph, shared by the files that build it and those that read it. */
#pragma once

#include "core/heap/collisions.h"
#include "core/heap/graph.h"
#include "core/value/pointer_map.h"
#include "core/value/vtables.h"

/* How a node is reached from the pointer or container that lies `offset` into its parent. */
typedef enum {
    MS_EDGE_ROOT,      /* `ordinal` is its index among the roots */
    MS_EDGE_POINTER,   /* the same edge has been followed `count` times from the node `ordinal` */
    MS_EDGE_REFERENCE, /* a C++ reference */
    /* These two have `count` elements, of which the first `ordinal` are known to be in use. */
    MS_EDGE_ARRAY, /* a pointer */
    MS_EDGE_TAIL,  /* a flexible array member */
    MS_EDGE_VIA,   /* a pointer that says nothing of its target */
    MS_EDGE_DANGLING,
    MS_EDGE_SHAPED, /* all the elements of a shaped container, as one object */
    /* The rest belong to a container. */
    MS_EDGE_ELEMENTS, /* `count` elements, from index `ordinal` */
    MS_EDGE_ENTRY,    /* number `ordinal` in part `length_kind`; `count` has the bytes around it */
    MS_EDGE_SLOT,     /* number `ordinal`; its key's address is number `count` of `slot_keys` */
    MS_EDGE_STORAGE,  /* `count` bytes, of which the first `ordinal` are a string's header */
    MS_EDGE_USE_COUNT,
} ms_edge;

/* What an array's length rests on. */
typedef enum {
    MS_LENGTH_FILLS, /* a length that fills its block; also all that is no such array */
    MS_LENGTH_PART,  /* a length that leaves room in the block */
    MS_LENGTH_BLOCK, /* the block's size alone */
    MS_LENGTH_KINDS,
} ms_length_kind;

/* The `length_kind` of storage in which other nodes lie. It has only the bytes that they leave. */
#define MS_STORAGE_SURROUNDS MS_LENGTH_PART
/* That of a shaped node or a root whose elements something else may own. */
#define MS_ARRAY_IS_VIEW MS_LENGTH_PART

enum {
    MS_COUNT_BITS = 40,
    MS_HEAD_BITS = 20, /* of an entry's count: the bytes before its element. The rest lie behind */
    MS_OFFSET_BITS = 48,
    MS_NODE_BITS = 30,
};

/* There may be tens of millions, so it is 32 bytes. */
typedef struct ms_record {
    uint64_t address;
    uint64_t offset : MS_OFFSET_BITS;
    uint64_t edge : 4;
    uint64_t length_kind : 2;
    uint64_t is_guess : 1;        /* past `ordinal` elements; or all of it, if it is no array */
    uint64_t is_disputed : 1;     /* a node of another type claims its bytes as well */
    uint64_t is_barred : 1;       /* no pointer is followed out of it */
    uint64_t follows_dispute : 1; /* it is disputed only because its parent is */
    uint64_t is_shared : 1;       /* a second pointer of its type leads to it */
    uint64_t has_moved : 1;       /* its path led elsewhere on the old side, so it is in `moves` */
    uint64_t is_certain : 1;
    uint64_t is_derived : 1;
    uint64_t may_repeat : 1;
    uint64_t is_described : 1;
    uint64_t count : MS_COUNT_BITS;
    uint64_t layout : MS_LAYOUT_BITS; /* of one element */
    ms_node_id parent;
    uint32_t ordinal;
} ms_record;

/* What the walk knows of one block. */
typedef struct ms_block_use {
    uint32_t first : MS_NODE_BITS; /* its first typed node, or else its first at all */
    uint32_t is_shared : 1;        /* it has several, so they are all in `loose` */
    uint32_t has_record : 1;       /* a struct starts it */
    ms_node_id via;                /* the first of the nodes that are nearest its start */
} ms_block_use;

typedef struct ms_span {
    ms_range range;
    ms_node_id node, rival;
} ms_span;

typedef MS_ARRAY(ms_node_id) ms_node_ids;

typedef struct ms_moved_node {
    ms_node_id node;
    ms_range old;
} ms_moved_node;

/* An integer of the program's whose name sounds like a length. */
typedef struct ms_global_count {
    const char *name;
    uint64_t value;
} ms_global_count;

/* The block of a map's key, which is the map's unless something else turns out to own it. */
typedef struct ms_waiting_key {
    ms_record record;
    uint64_t old; /* where that key was on the old side; or 0 */
} ms_waiting_key;

struct ms_graph {
    const ms_blocks *blocks;
    const ms_snapshot *snapshot;
    ms_address_map *address_map;
    ms_work *work;
    ms_memory_space memory;
    ms_layouts layouts;
    ms_arena arena;
    ms_graph_options options;
    ms_runtime *runtime;   /* may be null */
    ms_node_id first_of_c; /* the nodes before it were found from the runtime's variables */
    bool is_in_libraries;  /* of the runtime: they have many objects, and few of those change */
    ms_runtime_variable recent_names[32];

    MS_ARRAY(ms_record) records; /* number 0 is unused */
    MS_ARRAY(ms_root) roots;
    ms_block_use *uses; /* one for each block */
    ms_node_ids dangling;
    MS_ARRAY(uint64_t) slot_keys;
    ms_graph_faults faults;
    ms_graph_pool_owners pool_owners;
    MS_ARRAY(ms_span)
    spans; /* the owner of each byte, among the nodes that share or lack a block */

    ms_collisions collisions; /* in the arena */

    const ms_graph_old_side *old; /* may be null */
    ms_memory_space old_memory;
    struct {
        uint64_t *pages; /* a bit for each that has part of a block that changed, came or went */
        ms_range segment;
        const ms_type *key_type;
        ms_layout *key;
        bool has_any;
    } idle;
    MS_ARRAY(ms_moved_node) moves; /* by node */

    /* Only while it is built. */
    struct {
        ms_node_id *slots; /* those nodes, hashed by address and layout */
        size_t count, capacity;
    } loose;
    MS_ARRAY(ms_global_count) global_counts;
    struct ms_known_vtable *vtables, *old_vtables;
    ms_place last_place;
    struct {
        struct ms_held_block *blocks; /* those that a local claims */
        bool need_walk, are_known;
        ms_ranges dead, were_dead; /* the first bytes of such holders; these outlast the walk */
    } holders;
    MS_ARRAY(ms_waiting_key) keys;
    uint64_t repeats; /* nodes of described containers that were not new */
};

static inline ms_layout *ms_record_layout(const ms_graph *graph, const ms_record *record)
{
    return graph->layouts.all.items[record->layout];
}

static inline bool ms_record_is_array(const ms_record *record)
{
    return record->edge == MS_EDGE_ARRAY || record->edge == MS_EDGE_TAIL ||
           record->edge == MS_EDGE_ELEMENTS;
}

/* A described entry that is all of its node is what a pointer to that node would lead to. */
static inline bool ms_record_is_whole_node(const ms_record *record)
{
    return record->edge == MS_EDGE_ENTRY && record->is_described && !record->count;
}

/* What a view such as a slice leads to may be any part of another object. */
static inline bool ms_record_is_borrowed(const ms_record *record)
{
    if (record->edge == MS_EDGE_SHAPED || record->edge == MS_EDGE_ROOT)
        return record->length_kind == MS_ARRAY_IS_VIEW;
    return (record->edge == MS_EDGE_ELEMENTS || record->edge == MS_EDGE_STORAGE) &&
           !record->is_certain;
}

/* The bytes before its typed part: links and a key, or a string's header. */
static inline uint64_t ms_record_head(const ms_record *record)
{
    return record->edge == MS_EDGE_ENTRY     ? record->count & ((1U << MS_HEAD_BITS) - 1)
           : record->edge == MS_EDGE_STORAGE ? record->ordinal
                                             : 0;
}

/* Where its typed part starts. */
static inline uint64_t ms_record_base(const ms_record *record)
{
    return record->address + ms_record_head(record);
}

static inline bool ms_record_has_length(const ms_record *record)
{
    return record->edge == MS_EDGE_ARRAY || record->edge == MS_EDGE_TAIL;
}

/* How many of its elements pointers may be followed out of. */
static inline uint64_t ms_record_followed(const ms_record *record)
{
    if (ms_record_has_length(record))
        return record->is_barred ? 0 : record->ordinal;
    if (record->is_barred || record->is_guess)
        return 0;
    return ms_record_is_array(record) ? record->count : 1;
}

/* Where the part of it ends that is no guess. */
uint64_t ms_record_known_end(const ms_graph *graph, const ms_record *record);
/* All its bytes. */
ms_range ms_record_range(const ms_graph *graph, const ms_record *record);

/* A pointer or a container that a scan has come to. */
typedef struct ms_pointer_site {
    ms_node_id node;
    uint64_t address;
    ms_layout *layout;
    const ms_layout *owner; /* the struct that it is a member of; null if there is none */
    uint64_t owner_address;
    const ms_slot *slot; /* the owner's */
    bool is_new;    /* it lies in an alternative that its variant did not hold on the old side */
    bool is_single; /* a smart pointer to one object */
    bool is_last;   /* a description says so of what it lies in */
} ms_pointer_site;

static inline bool ms_site_is_last(const ms_pointer_site *site)
{
    return site->is_last || site->layout->is_last;
}

static inline bool ms_graph_read_pointer(const ms_memory_space *memory, const ms_layout *layout,
                                         uint64_t address, uint64_t *out)
{
    if (!layout->described->rules)
        return ms_memory_read_pointer(memory->memory, address, out);
    ms_memory_space copy = *memory;
    return ms_described_read_pointer(layout->described, &copy.space, address, out);
}

/* A record for what is reached from the site. */
static inline ms_record ms_record_from(const ms_graph *graph, const ms_pointer_site *site,
                                       ms_edge edge, uint64_t address, const ms_layout *layout)
{
    return (ms_record){.address = address,
                       .offset = site->address - ms_record_base(&graph->records.items[site->node]),
                       .edge = edge,
                       .layout = layout->id,
                       .parent = site->node};
}

typedef struct ms_scanner {
    ms_error *(*pointer)(ms_graph *graph, void *context, const ms_pointer_site *site,
                         uint64_t value);
    ms_error *(*container)(ms_graph *graph, void *context,
                           const ms_pointer_site *site); /* may be null */
    void *context;
    /* For a struct that declares pools. May be null. */
    ms_error *(*pools)(ms_graph *graph, void *context, const ms_pointer_site *site);
    bool takes_text_as_pointer; /* where a description makes text of one */
} ms_scanner;

/* scan.c: every pointer that is not null and every container that may be followed out of a node. */
ms_error *ms_graph_scan(ms_graph *graph, ms_node_id id, const ms_scanner *scanner);
/* The same for an object that has no node. Its site must be `is_new`. */
ms_error *ms_graph_scan_object(ms_graph *graph, const ms_scanner *scanner,
                               const ms_pointer_site *site);

/* roots.c: appends the roots whose paths start with a handicap of `level` steps. */
enum {
    MS_ROOT_LEVELS = 4,
};
ms_error *ms_graph_add_roots(ms_graph *graph, const ms_objects *given, unsigned level);
ms_error *ms_graph_name_root(ms_graph *graph, ms_root *root);
ms_error *ms_graph_add_root(ms_graph *graph, ms_root root, const ms_type *type, uint64_t address);
/* The WHATs that are a runtime's, or else the others. */
ms_error *ms_graph_add_given(ms_graph *graph, const ms_objects *objects, bool of_runtime);

/* walk.c: finds all nodes, and which of them owns each byte. */
ms_error *ms_graph_walk(ms_graph *graph, const ms_objects *given);

/* Where a pointer leads. */
typedef struct ms_target_room {
    const ms_block *block; /* null if the bounds are unknown */
    uint64_t size;         /* from the address to the end of its block, or of what was captured */
} ms_target_room;

/* follow.c */
/* False unless the address is in the heap, or in a mapping that nothing else names. */
bool ms_graph_room(ms_graph *graph, uint64_t address, ms_target_room *out);
/* Adds what the pointer leads to. `old` is the room where it led on the old side. */
ms_error *ms_graph_follow_pointer(ms_graph *graph, const ms_pointer_site *site, uint64_t value,
                                  const ms_target_room *found, ms_range old);
/* Adds the flexible member of a node that has just been added. */
ms_error *ms_graph_add_tail(ms_graph *graph, ms_node_id id, const ms_target_room *room,
                            ms_range old);
void ms_graph_forget_vtables(ms_graph *graph);

/* moved_from.c */
typedef enum {
    MS_HOLDER_OWNS,
    MS_HOLDER_MAY_OWN,
    MS_HOLDER_WAS_MOVED,
} ms_holder_verdict;
/* For any pointer or container. */
ms_error *ms_graph_judge_holder(ms_graph *graph, const ms_pointer_site *site,
                                ms_holder_verdict *out);
/* Makes guesses of the names of the nodes from `first` on. Their pointers are still followed. */
void ms_graph_doubt_nodes(ms_graph *graph, size_t first);
void ms_graph_forget_holders(ms_graph *graph);

/* runtime.c */
/* Adds the frames' variables and their modules, or with `late` the other modules. */
ms_error *ms_graph_add_runtime_roots(ms_graph *graph, bool late);
/* False if what has been found from the early roots names all that changed, apart from noise. */
bool ms_graph_needs_libraries(ms_graph *graph);
ms_error *ms_graph_name_runtime_root(ms_graph *graph, ms_root *root);
/* Starts a path at a global variable and not at its module, if its name means that here. */
ms_error *ms_graph_drop_scope(ms_graph *graph, const ms_root *root, ms_path *path,
                              const char **name);
ms_error *ms_graph_follow_reference(ms_graph *graph, const ms_pointer_site *site, uint64_t value,
                                    uint64_t old_value, const ms_target_room *room);
/* Whether the runtime has named it. The interpreter's own C types would only do that worse. */
bool ms_graph_is_runtime_block(const ms_graph *graph, const ms_block *block);

/* described.c */
/* If a rule gives the pointer or array at the site a count that fits `room` bytes: gives it to the
 * record, and shortens `old` to the count that it had there. */
ms_error *ms_graph_apply_count(ms_graph *graph, const ms_pointer_site *site, const ms_type *type,
                               uint64_t room, ms_record *record, ms_range *old,
                               ms_rule_outcome *out);
/* Makes the record what its struct is the start of, and empties `old` if that was something else.
 */
ms_error *ms_graph_downcast(ms_graph *graph, uint64_t room, ms_record *record, ms_range *old);
/* Fills in the fault's pointer and place. `type` has the rule. */
ms_error *ms_graph_add_fault(ms_graph *graph, const ms_pointer_site *site, const ms_type *type,
                             ms_graph_fault fault);
/* Whether the site is the value of an entry in a described list or map. */
bool ms_graph_is_entry_value(const ms_graph *graph, const ms_pointer_site *site);
/* For a pointer into a free block. */
ms_error *ms_graph_note_freed_value(ms_graph *graph, const ms_pointer_site *site, uint64_t value);

/* containers.c: adds what a container or a smart pointer owns. */
ms_error *ms_graph_follow_container(ms_graph *graph, const ms_pointer_site *site);

/* shaped.c */
ms_error *ms_graph_follow_shaped(ms_graph *graph, const ms_pointer_site *site);

/* Adds the `keys` whose blocks nothing else has reached. */
ms_error *ms_graph_add_waiting_keys(ms_graph *graph);
/* Computed values have no names, so nodes that lie in the container's storage need no records. */
bool ms_graph_needs_pieces(const ms_cursor *cursor);

/* idle.c: for a graph with a `delta`, whether an entry leads to no change. */
ms_error *ms_graph_is_idle_entry(ms_graph *graph, const ms_cursor *cursor, const ms_piece *piece,
                                 ms_layout *element, bool *out);

/* old_side.c: without an old side, all that these give is 0 or empty. */
/* Where the node's path led, as in ms_node. */
ms_range ms_graph_old_range(const ms_graph *graph, ms_node_id id);
/* Where the path to `address`, within a node, led. */
uint64_t ms_graph_old_address(const ms_graph *graph, ms_node_id id, uint64_t address);
uint64_t ms_graph_old_site(const ms_graph *graph, const ms_pointer_site *site);
/* What the pointer held there, given what it holds now. */
uint64_t ms_graph_old_pointer(const ms_graph *graph, const ms_pointer_site *site, uint64_t value);
/* From an old address to the end of its block. Empty unless the program held that memory. */
ms_range ms_graph_old_room(const ms_graph *graph, uint64_t address);
/* Records it for the node that was added last. `id` may be 0. */
ms_error *ms_graph_set_old(ms_graph *graph, ms_node_id id, ms_range old);

/* lengths.c */
/* Makes `record` an array if its pointer may be to one, and says how much of that is a guess.
 * Shortens `old` if its length field said less on the old side. */
ms_error *ms_graph_extend(ms_graph *graph, const ms_pointer_site *site, const ms_target_room *room,
                          ms_record *record, ms_range *old);
/* The same for the flexible member of `owner`. Leaves the count 0 if nothing lies there. */
void ms_graph_extend_tail(ms_graph *graph, const ms_record *owner, const ms_block *block,
                          ms_record *tail);
/* How many of a member array of pointers are in use, by a count beside it. */
uint64_t ms_graph_slots_in_use(ms_graph *graph, const ms_pointer_site *first);
/* Whether the pointer is named like one that points just past something. */
bool ms_site_marks_end(const ms_graph *graph, const ms_pointer_site *site);
/* Whether most of the pointers in an object there could be pointers; with `all`, every one. */
bool ms_graph_looks_like(ms_graph *graph, const ms_layout *layout, uint64_t address, bool all);

/* records.c: appends the record unless it is known, and gives its id or 0. `block` may be null. */
ms_error *ms_graph_add(ms_graph *graph, const ms_record *record, const ms_block *block,
                       ms_node_id *out);

/* overlaps.c: decides which node owns each byte, and sets `is_disputed`. */
ms_error *ms_graph_resolve_overlaps(ms_graph *graph);

/* paths.c: the pointer or container that lies `offset` into a node, as an object. */
ms_error *ms_graph_site(ms_graph *graph, ms_node_id id, uint64_t offset, ms_path_style style,
                        ms_text *name, ms_object *out);
