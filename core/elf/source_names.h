/* Names as a programmer writes them, from the forms that compilers and linkers give them. */
#pragma once

#include "core/base/string_view.h"
#include "core/base/text.h"

/* Appends a linkage name demangled, without parameters, return type or the linker's suffixes. */
void ms_format_symbol(ms_text *out, const char *linkage);
/* The same for one of Rust's, without its hash. False, and adds nothing, for any other. */
bool ms_format_rust_symbol(ms_text *out, const char *linkage);
/* Appends a function's name from a debugger, which may leave Rust's half demangled:
 * "a::$LT$::h0f.." */
void ms_format_debuggers_name(ms_text *out, const char *name);
/* Whether a linkage name could stand for something whose unqualified name is `identifier`. */
bool ms_symbol_mentions(const char *linkage, const char *identifier);

/* Appends a type's name with GCC's "long unsigned int" and the like in their usual form. */
void ms_format_type_name(ms_text *out, const char *name);
/* Appends a form of a type's name on which GCC, Clang and the demangler agree. */
void ms_format_type_key(ms_text *out, const char *name);

/* What follows the last "::" outside template arguments. */
const char *ms_unqualified(const char *name);
/*
 * The last name before any template arguments or parameters: "f" of "int ns::f<int>(int)". A place
 * that a debugger found for a function is an inlined copy if a function inlined there has its stem.
 */
ms_string_view ms_function_stem(const char *name);
/* Of the identifier or number that `text` starts with. */
size_t ms_word_length(const char *text);
