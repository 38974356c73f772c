/*
 * All that DWARF says about one program counter before any register is read, for this folder
 * alone. It is worked out once and kept, so a deep recursion costs little more than its registers.
 */
#pragma once

#include "core/elf/dwarf/expression.h"

/* A variable, or one part of a variable that the compiler split. */
typedef struct ms_dwarf_variable {
    ms_local local; /* complete already if the value is a constant */
    Dwarf_Die die;
    ms_expression location;
    uint64_t piece_size, piece_offset; /* for a part: its piece's size, and its place in that */
    bool has_variable_length;
} ms_dwarf_variable;

typedef struct ms_dwarf_scope {
    uint64_t pc; /* in the file */
    const char *file;
    bool is_complete;
    MS_ARRAY(const char *) functions;
    MS_ARRAY(ms_dwarf_variable) slots;
    bool is_fortran, is_optimised; /* the second is known only of Fortran */
    ms_imports imports;
    bool lacks_argument_bounds, lacks_local_bounds; /* the code that sets them has yet to run */
    ms_expression cfa, frame_base;
    UT_hash_handle hh;
} ms_dwarf_scope;

ms_error *ms_dwarf_scope_at(ms_dwarf *dwarf, uint64_t pc, const ms_dwarf_scope **out);

/* The function whose code holds `pc`; a null `addr` if there is none. */
ms_error *ms_dwarf_function_at(ms_dwarf *dwarf, uint64_t pc, Dwarf_Die *out);
/* Sets the scope's `cfa`, and its `frame_base` unless the prologue has yet to set that up. */
ms_error *ms_dwarf_describe_frame(ms_dwarf *dwarf, Dwarf_Die *function, ms_dwarf_scope *scope);
/* The first of a unit's rows that is at or after `address`. */
size_t ms_line_rows_seek(Dwarf_Lines *rows, size_t count, uint64_t address);
