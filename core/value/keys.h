/* The keys of maps: reading them, spelling them in a path, and finding them in another snapshot. */
#pragma once

#include "core/base/work.h"
#include "core/value/value.h"

/*
 * A node's key, as a number or as text. False if it is neither, or is not unique. Of the cursor,
 * only the value, the space and the address are used.
 */
bool ms_cursor_key(const ms_cursor *cursor, const ms_piece *piece, ms_datum *out);

/* What tells an entry from the others: its key, or the element itself in a set of slots. */
bool ms_cursor_identity(const ms_cursor *cursor, const ms_piece *piece, ms_datum *out);

static inline uint64_t ms_piece_key_address(const ms_value_type *map, const ms_piece *piece)
{
    return map->storage == MS_STORAGE_SLOTS ? piece->key : piece->start + map->key_offset;
}

/* MS_STEP_NONE if it cannot be typed back. The step's name lies in `text`, which is emptied first.
 */
ms_step ms_key_step(const ms_cursor *cursor, const ms_datum *key, ms_text *text);
/* Whether that would give a step, at less cost. */
bool ms_key_can_be_typed(const ms_cursor *cursor, const ms_datum *key);
/* The step to element number `index` of a piece: its key if that can be typed, and else its place.
 */
ms_step ms_cursor_subscript(const ms_cursor *cursor, const ms_piece *piece, uint64_t index,
                            ms_text *text);

/* Parts are equal if their bytes are. */
bool ms_data_are_equal(const ms_datum *a, ms_space *in_a, const ms_datum *b, ms_space *in_b);

enum {
    MS_MATCHER_WINDOW = 8,
    MS_DESCRIBED_KEY_LIMIT = 200, /* characters */
};

/*
 * Finds the keys of one map in another, which mostly has them in the same order. Start from
 * `{.first = cursor, .cursor = cursor}`.
 */
typedef struct ms_matcher {
    ms_cursor first, cursor;
    struct {
        ms_piece piece;
        ms_datum key;
        bool has_key;            /* it has been read */
    } window[MS_MATCHER_WINDOW]; /* a ring of the next nodes */
    unsigned next, count;
    struct ms_indexed_node *index; /* made once a key is not in the window */
    size_t index_size;
} ms_matcher;

/* `out->count` is 0 if it has no such key. */
ms_error *ms_matcher_find(ms_matcher *matcher, const ms_datum *key, ms_space *space, ms_work *work,
                          ms_piece *out);
/* Keeps in step with a node that is not asked for, and that both maps may have at one address. */
void ms_matcher_pass(ms_matcher *matcher, const ms_piece *node);
void ms_matcher_free(ms_matcher *matcher);
