/*
 * One HTML file that needs no network: the shell, style and scripts of the folder page/, then any
 * number of JSON documents, which the scripts draw. The page is whole after each document, so a
 * trace can go on appending. Names reach it only as JSON strings, and are only ever set as text.
 */
#pragma once

#include "core/base/json.h"
#include "core/diff/changes.h"
#include "core/footprint/rollup.h"

enum {
    MS_PAGE_OPENING_SIZE = 48, /* the bytes that opening a document takes, about */
};

void ms_page_begin(ms_sink *out);
/* The caller writes the document's other members between these two. */
ms_json ms_page_open_document(ms_sink *out, const char *kind);
void ms_page_close_document(ms_json *json);

/* Like ms_json_string, but with control characters made visible, and cut to a bounded length. */
void ms_page_add_name(ms_json *json, const char *key, const char *name);

/* What a flame graph shows of a node: its width, and the figure that colours it. */
typedef struct ms_flame {
    uint64_t (*value)(const uint64_t *sums);
    uint64_t (*reference)(const uint64_t *sums);
    bool is_growth; /* the reference is the earlier value; otherwise the whole it is a part of */
} ms_flame;

/* Adds `tree`, as `[name, value, reference, child...]`. In a large tree, small nodes are merged. */
void ms_page_add_flame(ms_json *json, const char *title, const ms_rollup_node *root,
                       const ms_flame *flame);

typedef struct ms_heat_limits {
    unsigned maps;
    unsigned side; /* of each, in cells */
    size_t bytes;  /* no map is begun once this many are written */
} ms_heat_limits;

/* Adds `heat` and `omitted_arrays`. Arrays with a new NaN or Inf are the last to be left out. */
ms_error *ms_page_add_heat(ms_json *json, ms_diff *diff, ms_heat_limits limits);
