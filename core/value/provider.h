/*
 * What a library's file gives to core/value. To add a library, write its ms_value_provider and list
 * it in providers.c. Every function gets bytes that may be garbage, and must end on them.
 */
#pragma once

#include "core/value/shaped.h"

/* Each is as its namesake in value.h, and null where the kind has no use for it. */
typedef struct ms_value_ops {
    /* For a variant. Gives the tag and any label, and the part unless it is empty. */
    bool (*contents)(const ms_value_type *value, ms_space *space, uint64_t address,
                     ms_contents *out);
    uint64_t (*count_address)(const ms_value_type *value, ms_space *space, uint64_t address);
    /* The cursor has its value, space and address, and is otherwise zero. */
    bool (*open)(ms_cursor *cursor, uint64_t address);
    /* Not for contiguous storage. `out` has its index and the count that is left. */
    bool (*next)(ms_cursor *cursor, ms_piece *out);
    bool (*is_unlinked)(ms_space *space, uint64_t node);

    /* These may be null, where the fields of the value type and of the cursor say it all. */
    void (*place)(const ms_value_type *value, ms_piece *piece);
    bool (*storage)(const ms_cursor *cursor, unsigned number, ms_range *out);
    /* A map that has this needs no `key` type. */
    bool (*read_entry)(const ms_cursor *cursor, const ms_piece *piece, bool wants_key,
                       ms_datum *out);

    /* All that MS_STORAGE_SHAPED needs. False if the bytes make no sense. */
    bool (*read_shape)(const ms_value_type *value, ms_space *space, uint64_t address,
                       ms_shape_reading *out);
} ms_value_ops;

typedef struct ms_value_provider {
    /* `out` starts as zero. Its details go into `arena`; null from that is to be noted. */
    bool (*recognise)(const ms_type *type, ms_platform platform, ms_arena *arena,
                      ms_value_type *out);
    bool (*is_observer)(const ms_type *type); /* may be null */
} ms_value_provider;

/* In the order in which they are asked, and ending with null. */
extern const ms_value_provider *const ms_value_providers[];
