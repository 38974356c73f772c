/* Gives each block of a diff's two sides its type and owner, and so its row of the growth. */
#pragma once

#include "core/diff/growth/growth.h"
#include "core/diff/heap/heap.h"
#include "core/heap/owners.h"
#include "core/heap/reach.h"

/* Blocks with equal traits share a label. It is a hash key, and has no padding. */
typedef struct ms_block_traits {
    const char *owner;
    const ms_type *type;
    const char *class_name; /* from a vtable, for a class without debug info */
    uint64_t size;          /* only without either */
    uint16_t is_array, is_node, is_guess;
    uint16_t has_unowned_holder; /* so `owner` starts at a block, and not at a variable */
} ms_block_traits;

typedef struct ms_label {
    ms_block_traits traits;
    size_t row;
    UT_hash_handle hh;
} ms_label;

typedef struct ms_labelled_side {
    bool is_old;
    const ms_blocks *blocks;
    ms_owners *owners;       /* null until it is needed */
    ms_reach reach;          /* all zeros until it is needed */
    bool is_proven;          /* what its scan does not reach is unreachable */
    const ms_label **labels; /* by block, once there is a scan; null where not yet known */
    ms_place last_place;
    bool has_dropped; /* blocks are asked about that may not have changed; set it before any is */
} ms_labelled_side;

typedef struct ms_labeller {
    ms_diff *diff;
    ms_growth *growth;
    bool may_scan;
    ms_labelled_side old, new;
    ms_arena arena;
    ms_label *labels, *last_label;
    struct ms_row_entry *rows;
    struct ms_label_memo *memos;
    MS_ARRAY(size_t) climbed;
} ms_labeller;

ms_error *ms_labeller_begin(ms_labeller *self, ms_diff *diff, ms_growth *growth, bool may_scan);
void ms_labeller_end(ms_labeller *self);

/* Fills in `side->reach`, unless that has been done. */
ms_error *ms_labeller_scan(ms_labeller *self, ms_labelled_side *side);
/* What typed pointers say of a block. */
ms_error *ms_labeller_ownership(ms_labeller *self, ms_labelled_side *side, const ms_block *block,
                                ms_block_owner *out);
/* `known` is from ms_labeller_ownership. Where it has no owner, the side may be scanned. */
ms_error *ms_labeller_label(ms_labeller *self, ms_labelled_side *side, const ms_block *block,
                            const ms_block_owner *known, const ms_label **out);
/* The name of the class whose vtable the block starts with, or null. */
ms_error *ms_labeller_class(ms_labeller *self, const ms_labelled_side *side, const ms_block *block,
                            const char **out);

/* For a block that has its label: whether that rests on an untyped word in another block. */
bool ms_side_guesses_owner(const ms_labelled_side *side, const ms_block *block);

static inline size_t ms_side_index(const ms_labelled_side *side, const ms_block *block)
{
    return (size_t)(block - side->blocks->all.items);
}
