/* Whose variable the path to a node starts at. */
#pragma once

#include "core/heap/graph.h"

/* Both are null for a WHAT, and for a path that is too long to climb. */
typedef struct ms_origin {
    const ms_loaded_module *module; /* that has the variable, or the function of a local */
    const ms_symbol *symbol;        /* null for a local */
} ms_origin;

ms_origin ms_graph_origin(const ms_graph *graph, ms_node_id id);
/* Whether it starts at a variable of a runtime. */
bool ms_graph_is_of_runtime(const ms_graph *graph, ms_node_id id);
/* Whether the path goes through an entry of a described list or map. */
bool ms_graph_is_in_described_entry(const ms_graph *graph, ms_node_id id);
