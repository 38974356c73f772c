/* Rust's own kinds of types and names in DWARF, for this folder alone. */
#pragma once

#include "core/elf/dwarf/die_types.h"

static inline bool ms_die_is_rust(ms_dwarf *dwarf, Dwarf_Die *die)
{
    return ms_language_from_dwarf(ms_die_language(dwarf, die)) == MS_LANGUAGE_RUST;
}

/*
 * Where a generic type lies within itself, as in a map of maps, rustc may give the inner one a size
 * and no members. Another unit may have the whole of it.
 */
bool ms_die_is_rust_stub(ms_dwarf *dwarf, Dwarf_Die *die);
/* As ms_build_record, for one that is all a variant part. */
ms_error *ms_build_rust_enum(ms_type_builder *builder, Dwarf_Die *variant_part);
/* A tuple's "__1" is "1". `name` may be null. */
const char *ms_rust_member_name(const char *name);
/* Replaces a type by a typedef under its short name, if it has one: `Vec<i32>`. */
ms_error *ms_rust_add_short_name(ms_types *types, const ms_type **type);
/* Leaves the name that thread_local! was given, in place of that of the static inside it. */
void ms_rust_trim_thread_local(ms_text *name);
