/*
 * One HTML file that needs no network: the shell, style and scripts of core/report/page, then any
 * number of JSON documents, which the scripts draw. The page is whole after each document, so a
 * trace can go on appending. Names reach it only as JSON strings, and are only ever set as text.
 */
#pragma once

#include "core/base/sink.h"
#include "core/footprint/rollup.h"

enum {
    MS_PAGE_OPENING_SIZE = 48, /* the bytes that opening a document takes, about */
};

void ms_page_begin(ms_sink *out);
/* The caller writes the document's other members between these two, each after a comma. */
void ms_page_open_document(ms_sink *out, const char *kind);
void ms_page_close_document(ms_sink *out);

/* A JSON string, escaped for reading and cut to a bounded length. A null string is JSON's null. */
void ms_page_add_name(ms_sink *out, const char *name);
/* `,"key":` and such a string. */
void ms_page_add_member(ms_sink *out, const char *key, const char *name);

/* What a flame graph shows of a node: its width, and the figure that colours it. */
typedef struct ms_flame {
    uint64_t (*value)(const uint64_t *sums);
    uint64_t (*reference)(const uint64_t *sums);
    bool is_growth; /* the reference is the earlier value; otherwise the whole it is a part of */
} ms_flame;

/* As `[name, value, reference, child...]`. In a large tree, small nodes are merged. */
void ms_page_add_flame(ms_sink *out, const char *title, const ms_rollup_node *root,
                       const ms_flame *flame);
