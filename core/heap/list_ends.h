/*
 * A walk by shortest paths names half of a doubly linked list from its head, and half from its
 * tail. This picks one of the pointers into such a list to stand for them all.
 */
#pragma once

#include "core/heap/internal.h"

/* Start from `{graph}`. */
typedef struct ms_list_ends {
    ms_graph *graph;
    ms_node_ids variables; /* the roots that are pointers to structs */
    bool has_variables;
    uint64_t steps; /* taken so far; all searches together take a few times the nodes, at most */
} ms_list_ends;

void ms_list_ends_free(ms_list_ends *ends);

/*
 * `record` is what a pointer leads to. If that is in a doubly linked list, gives it the `parent`
 * and `offset` of the best pointer into that list, among the members of the same object or else the
 * variables. One to an end of the list is better, and then one at a lower address.
 */
ms_error *ms_list_ends_choose(ms_list_ends *ends, ms_record *record);
