/*
 * Clang leaves std::string, or a part of it, undefined where its library is meant to describe it.
 * Few machines have that debug info, but each library's ABI fixes the layout.
 */
#pragma once

#include "core/types/types.h"

/* The definition of the class with this name. Null if it is no part of a standard string. */
ms_error *ms_types_cxx_string(ms_types *types, const char *name, ms_platform platform,
                              const ms_type **out);

/* The rest is for the libraries' own files. */
typedef struct ms_string_parts {
    ms_types *types;
    const char *name; /* lives as long as the table */
    const ms_type *character, *pointer, *size;
} ms_string_parts;

/* Adds a struct or a union that ends with its last member. */
ms_error *ms_string_add_record(const ms_string_parts *parts, ms_type_kind kind, const char *name,
                               const ms_member *members, uint32_t count, const ms_type **out);
ms_error *ms_libstdcxx_make_string(const ms_string_parts *parts, const ms_type **out);
ms_error *ms_libstdcxx_make_holder(const ms_string_parts *parts, const ms_type **out);
ms_error *ms_libcxx_make_string(const ms_string_parts *parts, const ms_type **out);
