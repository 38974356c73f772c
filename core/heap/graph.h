/*
 * Names for the heap of one snapshot. Typed pointers are followed breadth first from the WHATs,
 * locals, globals and thread-locals, so each object is found by its shortest path. An object is
 * a small record of the step that led to it, and its path is made only when it is asked for.
 *
 * Nothing is followed into a free block, the stack or a union. A name that rests on less than the
 * debug info, a vtable or a length is a guess: it is marked, it loses to any better claim, and no
 * pointer is followed out of it.
 *
 * In a diff, each step is taken in the old snapshot as well, so that every node knows where its
 * path led there. Paths that lead to the same object on both sides are found first.
 */
#pragma once

#include "core/alloc/blocks.h"
#include "core/delta/delta.h"
#include "core/snapshot/names.h"
#include "core/value/described/rules.h"
#include "core/value/runtime.h"

typedef struct ms_graph ms_graph;

/* Objects count from 1, in the order in which they were found. */
typedef uint32_t ms_node_id;

/* Where paths start. */
typedef struct ms_root {
    const ms_object *given; /* a WHAT; or one of the next three */
    const ms_local *local;
    const ms_symbol *symbol;
    const ms_runtime_variable *variable;
    const ms_loaded_module *module;
    const ms_thread *thread;
    const ms_frame *frame;
    const char *name, *label; /* once known; `name` stays null if no WHAT can reach it */
    ms_variable old;          /* the same variable on the old side; all zeros if there is none */
} ms_root;

/* The old side of a diff. */
typedef struct ms_graph_old_side {
    const ms_blocks *blocks;
    bool is_same_process;
    /* Sets `root->old`. `range` is the root's on the new side. */
    ms_error *(*find_root)(void *context, ms_root *root, ms_range range);
    /* Whether the old side lays a type out in the same way. Null if both are of one build. */
    ms_error *(*has_type)(void *context, const ms_type *type, bool *out);
    void *context;
    /* Whether bytes are known to be equal, which spares unpacking them twice. May be null. */
    bool (*is_unchanged)(void *context, ms_range range);
} ms_graph_old_side;

typedef struct ms_graph_options {
    /* An object goes by the longest-lived variable that reaches it, however far that is: the
     * program's globals, then the locals of main and of other callers, and last the innermost. */
    bool is_by_lifetime;
    /* If `delta` is set, it may leave out entries of large containers that lead to no change
     * from the other snapshot, which is of the same process. */
    ms_delta *delta;
    const ms_blocks *other;
} ms_graph_options;

/* `blocks` and `address_map` are of one snapshot. They are borrowed, as are `roots` and `old`,
 * which may be null. */
ms_error *ms_graph_create(const ms_blocks *blocks, ms_address_map *address_map,
                          const ms_objects *roots, const ms_graph_old_side *old, ms_work *work,
                          ms_graph **out);
ms_error *ms_graph_create_with(const ms_blocks *blocks, ms_address_map *address_map,
                               const ms_objects *roots, const ms_graph_old_side *old,
                               ms_graph_options options, ms_work *work, ms_graph **out);
/* Whether it has left out no entry. */
bool ms_graph_is_whole(const ms_graph *graph);
void ms_graph_free(ms_graph *graph);
MS_DEFINE_DROP(ms_graph, ms_graph_free)

typedef enum {
    MS_NODE_ROOT,     /* a variable or a WHAT, where paths start */
    MS_NODE_OBJECT,   /* what a typed pointer points at, or what a container holds */
    MS_NODE_STORAGE,  /* a container's own: buckets, spare capacity, a string's characters */
    MS_NODE_VIA,      /* an untyped pointer's target: its range is empty */
    MS_NODE_DANGLING, /* what a pointer into a free block would point at */
} ms_node_kind;

typedef struct ms_node {
    ms_node_kind kind;
    ms_range range;
    const ms_type *type; /* exactly as large as `range`; null if untyped */
    uint64_t start;      /* before `range`, where a container keeps links and a key in front */
    uint64_t end;        /* past `range`, where it keeps them behind */
    uint64_t source;     /* the address of the pointer or container that leads here, or 0 */
    bool in_container;   /* `source` is a container, and this is part of its value */
    uint64_t known_end;  /* its name is a guess from here on */
    /* With an old side: where its path led there, counted from `start`, and for as far as it held.
     * Empty if it led nowhere. The same for `source`, or 0. */
    ms_range old;
    uint64_t old_source;
    bool may_repeat;   /* it could well be the first of an array, though nothing says so */
    bool is_derived;   /* its type is not the pointer's, but what its vtable says */
    bool is_tail;      /* a flexible array member */
    bool is_described; /* a description says what it is, or how long */
    bool is_certain;   /* no larger object can be hiding behind its type */
} ms_node;

ms_error *ms_graph_node(ms_graph *graph, ms_node_id id, ms_node *out);

typedef struct ms_old_place {
    ms_range new;   /* from the node's `start`; empty for an untyped target */
    ms_range old;   /* as in ms_node, but never empty */
    bool is_scalar; /* a plain pointer leads to it, and it is one scalar or several */
} ms_old_place;
/*
 * With an old side: gives each node whose path led somewhere there, the shortest paths first. With
 * `owners_only`, just those that name their first bytes, and as far as they do.
 */
ms_error *ms_graph_each_old_place(ms_graph *graph, bool owners_only,
                                  ms_error *(*take)(void *context, ms_old_place place),
                                  void *context);

/* What is at an address. Each id is 0 where there is none. */
typedef struct ms_heap_owner {
    ms_range holds;   /* the range around the address for which this is the same */
    ms_node_id node;  /* the object or storage there, counted from its `start` */
    ms_node_id rival; /* another one, whose type disagrees: one of the two pointers is stale */
    ms_node_id via;   /* the best pointer into the same block */
} ms_heap_owner;

ms_heap_owner ms_graph_find(const ms_graph *graph, uint64_t address);
/* The best pointer that dangles at an object around `address`, or 0. */
ms_node_id ms_graph_find_dangling(const ms_graph *graph, uint64_t address);

typedef enum {
    MS_PATH_EXACT, /* a valid WHAT, and plain C wherever the objects are */
    MS_PATH_SHORT, /* for reading: `head->next{500}` */
    MS_PATH_OWNER, /* the same without indexes and keys: `cache.items[]->name` */
} ms_path_style;

/*
 * The node as a named object, with its name in `name`. Storage has the name of
 * its container, and an untyped target that of its pointer.
 */
ms_error *ms_graph_object(ms_graph *graph, ms_node_id id, ms_path_style style, ms_text *name,
                          ms_object *out);
/* The frame of the local that its exact path starts from; null if it starts elsewhere. */
ms_error *ms_graph_frame(ms_graph *graph, ms_node_id id, const ms_frame **out);
/* The pointer or container that leads to the node, as a named object. The node is no root. */
ms_error *ms_graph_source(ms_graph *graph, ms_node_id id, ms_path_style style, ms_text *name,
                          ms_object *out);
/* The type of the container that the node is in, or null. */
const ms_type *ms_graph_container(ms_graph *graph, ms_node_id id);

/* As ms_described_noise, for the member that leads to the node, which is no root. */
ms_noise ms_graph_source_noise(ms_graph *graph, ms_node_id id, uint64_t *from);

typedef enum {
    MS_LOCAL_IS_ALIVE,
    MS_LOCAL_WAS_DEAD, /* on the old side */
    MS_LOCAL_IS_DEAD,
} ms_local_life;

/* Whether a part of a Rust local is known to have been dropped, or moved from. */
ms_local_life ms_graph_life_of(const ms_graph *graph, ms_range part);

/* A pointer within a node. */
typedef struct ms_graph_pointer {
    ms_node_id node;
    uint64_t address; /* 0 for one in a register */
    uint64_t value;
    bool is_end; /* it is named like one that points just past something */
} ms_graph_pointer;

/* Gives each pointer that is not null and could be followed, the shortest paths first. */
ms_error *ms_graph_each_pointer(ms_graph *graph,
                                ms_error *(*take)(void *context, ms_graph_pointer pointer),
                                void *context);
ms_error *ms_graph_name_pointer(ms_graph *graph, ms_graph_pointer pointer, ms_path_style style,
                                ms_text *name, ms_object *out);

typedef enum {
    MS_FAULT_NONSENSE, /* a count is negative or huge, a chain is a cycle, or memory is missing */
    MS_FAULT_TOO_LONG, /* by its count, it runs past the end of its block */
    MS_FAULT_FREED,    /* it lies in a free block */
} ms_fault_kind;

/* What a description claims of a member, and the memory contradicts. */
typedef struct ms_graph_fault {
    ms_fault_kind kind;
    ms_graph_pointer pointer; /* the member, and where it leads */
    uint64_t size;            /* that it claims there; 0 if it is not known */
    const char *place;        /* of the rule: "FILE:LINE" */
    /* It is a node, a key or a value of a list or a map, which a program does not leave stale. */
    bool is_entry;
} ms_graph_fault;
typedef MS_ARRAY(ms_graph_fault) ms_graph_faults;

/* The first few thousand, by the shortest paths. */
const ms_graph_faults *ms_graph_faults_of(const ms_graph *graph);

/* A struct that declares pools. */
typedef MS_ARRAY(ms_part) ms_graph_pool_owners;
const ms_graph_pool_owners *ms_graph_pool_owners_of(const ms_graph *graph);
