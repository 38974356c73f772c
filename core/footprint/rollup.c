#include "core/footprint/rollup.h"

#include <string.h>

#include "core/base/scope.h"

static void free_tables(ms_rollup_node *node)
{
    for (ms_rollup_node *child = node->children; child; child = ms_rollup_next(child))
        free_tables(child);
    HASH_CLEAR(hh, node->children);
}

void ms_rollup_free(ms_rollup *rollup)
{
    free_tables(&rollup->root);
    ms_arena_free(&rollup->arena);
    *rollup = (ms_rollup){0};
}

static ms_error *enter(ms_rollup *rollup, ms_rollup_node **node, const char *name, size_t length,
                       bool is_symbol)
{
    ms_rollup_node *parent = *node, *child;
    if (parent->depth == MS_ROLLUP_DEPTH_LIMIT)
        return NULL;
    HASH_FIND(hh, parent->children, name, length, child);
    if (!child) {
        child = ms_arena_alloc(&rollup->arena, sizeof *child + length + 1);
        if (!child)
            return &ms_no_memory;
        child->name = memcpy(child + 1, name, length);
        child->parent = parent;
        child->depth = parent->depth + 1;
        child->is_symbol = is_symbol;
        HASH_ADD_KEYPTR(hh, parent->children, child->name, length, child);
        MS_TRY(ms_hash_check(&child->hh));
    }
    *node = child;
    return NULL;
}

ms_error *ms_rollup_enter(ms_rollup *rollup, ms_rollup_node **node, const char *name)
{
    return enter(rollup, node, name, strlen(name), false);
}

ms_error *ms_rollup_enter_symbol(ms_rollup *rollup, ms_rollup_node **node, const char *name)
{
    return enter(rollup, node, name, strlen(name), true);
}

ms_error *ms_rollup_enter_path(ms_rollup *rollup, ms_rollup_node **node, const char *path)
{
    for (size_t length; *path; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        if (length)
            MS_TRY(enter(rollup, node, path, length, false));
    }
    return NULL;
}

void ms_rollup_add(ms_rollup_node *node, unsigned column, uint64_t amount)
{
    for (; node && amount; node = node->parent)
        node->sums[column] += amount;
}

void ms_rollup_format_path(ms_text *out, const ms_rollup_node *node)
{
    if (node->depth > 1) {
        ms_rollup_format_path(out, node->parent);
        ms_text_add(out, node->is_symbol ? ":" : "/");
    }
    if (node->depth)
        ms_text_add(out, node->name);
}

static ms_error *cut(ms_rollup *rollup, const ms_rollup_node *node, unsigned depth, bool symbols,
                     ms_rollup_rows *out)
{
    ms_rollup_row row = {0};
    memcpy(row.sums, node->sums, sizeof row.sums);
    const ms_rollup_node *first = node->depth < depth ? node->children : NULL;
    for (const ms_rollup_node *child = first; child; child = ms_rollup_next(child)) {
        if (child->is_symbol && !symbols)
            continue;
        MS_TRY(cut(rollup, child, depth, symbols, out));
        for (unsigned column = 0; column < MS_ROLLUP_COLUMNS; column++)
            row.sums[column] -= child->sums[column];
    }
    static const uint64_t nothing[MS_ROLLUP_COLUMNS];
    if (memcmp(row.sums, nothing, sizeof nothing) == 0)
        return NULL;

    MS_AUTO(ms_text_free) ms_text label = {0};
    ms_rollup_format_path(&label, node);
    MS_TRY(ms_text_check(&label));
    row.label = ms_arena_string(&rollup->arena, ms_text_string(&label));
    return row.label ? MS_APPEND(out, row) : &ms_no_memory;
}

ms_error *ms_rollup_list(ms_rollup *rollup, unsigned depth, bool symbols, ms_rollup_rows *out)
{
    return cut(rollup, &rollup->root, depth, symbols, out);
}

static int compare_rows(const void *left, const void *right)
{
    const ms_rollup_row *a = left, *b = right;
    return a->rank != b->rank ? MS_ORDER(b->rank, a->rank) : strcmp(a->label, b->label);
}

void ms_rollup_sort(ms_rollup_rows *rows)
{
    MS_SORT(rows, compare_rows);
}
