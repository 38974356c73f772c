/*
 * A rollup is a tree of names in which each node holds the sums of all that was added at or below
 * it. Every size table and flame graph is made from one. The caller decides what the columns mean.
 * Start from `{0}`; the rollup owns its nodes and their names.
 */
#pragma once

#include "core/base/arena.h"
#include "core/base/array.h"
#include "core/base/hash.h"
#include "core/base/text.h"

enum {
    MS_ROLLUP_COLUMNS = 12,
    MS_ROLLUP_DEPTH_LIMIT = 64, /* deeper names are counted in their ancestor at this depth */
};

typedef struct ms_rollup_node {
    const char *name;
    struct ms_rollup_node *parent;
    struct ms_rollup_node *children; /* a hash table by name; ms_rollup_next walks it */
    unsigned depth;                  /* 0 for the root */
    bool is_symbol;                  /* a part of its parent, and not a further step of a path */
    uint64_t sums[MS_ROLLUP_COLUMNS];
    uint64_t handed_on; /* for the caller: how much of it has been given to its children */
    UT_hash_handle hh;
} ms_rollup_node;

typedef struct ms_rollup {
    ms_rollup_node root;
    ms_arena arena;
} ms_rollup;

void ms_rollup_free(ms_rollup *rollup);

/* Each moves `*node` down, making what is not there yet. A path has `/` between its steps. */
ms_error *ms_rollup_enter(ms_rollup *rollup, ms_rollup_node **node, const char *name);
ms_error *ms_rollup_enter_path(ms_rollup *rollup, ms_rollup_node **node, const char *path);
ms_error *ms_rollup_enter_symbol(ms_rollup *rollup, ms_rollup_node **node, const char *name);

/* Adds to the node and to all above it. */
void ms_rollup_add(ms_rollup_node *node, unsigned column, uint64_t amount);

static inline ms_rollup_node *ms_rollup_next(const ms_rollup_node *child)
{
    return child->hh.next;
}

/* "drivers/uart.c", or with a symbol "drivers/uart.c:uart_send". */
void ms_rollup_format_path(ms_text *out, const ms_rollup_node *node);

typedef struct ms_rollup_row {
    const char *label;
    uint64_t sums[MS_ROLLUP_COLUMNS];
    uint64_t rank; /* for ms_rollup_sort */
} ms_rollup_row;
typedef MS_ARRAY(ms_rollup_row) ms_rollup_rows;

/*
 * Cuts the tree into rows that add up to its root: one for each node at `depth`, and one for what
 * a shallower node holds outside its children. Symbols get rows only if `symbols` is set.
 */
ms_error *ms_rollup_list(ms_rollup *rollup, unsigned depth, bool symbols, ms_rollup_rows *out);
/* The highest rank first, then by label. */
void ms_rollup_sort(ms_rollup_rows *rows);
