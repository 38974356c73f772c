/*
 * What many blocks have in common: a type, and an owner. An owner is the path of the pointer or
 * container that leads to a block, without indexes, keys and steps that only go on through the same
 * structure: `cache.items[]->name` stands for `cache.items[7]->next->next->name` too.
 *
 * Nodes whose paths differ only in those ways share a "route", and a name is made once a route.
 */
#pragma once

#include "core/heap/graph.h"

typedef struct ms_owners ms_owners;

/* The graph must outlive it. */
ms_error *ms_owners_create(ms_graph *graph, ms_owners **out);
void ms_owners_free(ms_owners *owners);
MS_DEFINE_DROP(ms_owners, ms_owners_free)

/* Strings live as long as the ms_owners. All is zero if no path leads into the block. */
typedef struct ms_block_owner {
    const char *owner;
    const ms_type *type; /* of the block's object, or of each; null if no pointer says */
    bool is_array;
    bool is_node; /* of a container, with links and any key around that object */
    bool is_guess;
    bool is_in_container;
    bool is_steady; /* its path led to the same object on the old side */
} ms_block_owner;

ms_error *ms_owners_find(ms_owners *owners, const ms_block *block, ms_block_owner *out);
/* The owner of what the word at `address` holds, though it is no typed pointer: a union, say. Null
 * if the word is in no named object. */
ms_error *ms_owners_name_word(ms_owners *owners, uint64_t address, const char **out);

/* Whether the word at `address` is surely no part of what a typed pointer says is in the block. */
bool ms_is_past_object(const ms_graph *graph, const ms_block *block, uint64_t address);

/* The offset of the same place in the first element of every array around it. `leaf` gets the type
 * of the innermost part there. */
uint64_t ms_type_first_offset(const ms_type *type, uint64_t offset, const ms_type **leaf);
