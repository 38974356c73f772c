/*
 * Rust's standard library, one file for each family of types. A type is recognised by its name, and
 * by the names and types of its fields, so a release with another layout is shown field by field.
 */
#pragma once

#include "core/types/rust.h"
#include "core/value/fields.h"

/* Each is as `recognise` in provider.h, for a struct of Rust's. */
typedef bool ms_rust_recogniser(const ms_type *type, ms_platform platform, ms_arena *arena,
                                ms_value_type *out);
ms_rust_recogniser ms_rust_recognise_enum, ms_rust_recognise_wrapper, ms_rust_recognise_lazy,
    ms_rust_recognise_pointer, ms_rust_recognise_sequence, ms_rust_recognise_hash_table,
    ms_rust_recognise_btree;

/* Whether its full name starts with one of `prefixes`, which have `|` between. */
bool ms_rust_is_named(const ms_type *type, const char *prefixes);
/* Goes into a struct for as long as it has only one member with a size. `type` may be null. */
const ms_type *ms_rust_peel(const ms_type *type, uint64_t *offset);
/* A field that is one word, however it is wrapped. `path` is as for ms_field_find. */
const ms_type *ms_rust_find_word(const ms_type *type, const char *path, ms_platform platform,
                                 uint64_t *offset);
/* Whether a container's storage can be where it says, as far as the memory map tells. */
bool ms_rust_has_sound_storage(const ms_cursor *cursor);
/* Makes it a map, or a set if its values have no size. False if there is no key to go by. */
bool ms_rust_set_entry_types(ms_value_type *out, const ms_type *key, const ms_type *value);
