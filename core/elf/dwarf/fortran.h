/* What Fortran's DWARF has that C's does not, for this folder alone. */
#pragma once

#include "core/elf/dwarf/die_types.h"
#include "core/elf/dwarf/scope.h"

/*
 * Whether it is of a Fortran unit whose bounds can be believed. Flang 19 drops declared lower
 * bounds and strides, and calls derived types integers, so its arrays are left as C's.
 */
bool ms_die_is_fortran(ms_dwarf *dwarf, Dwarf_Die *die);

/* fortran_types.c */
/* Arrays and CHARACTER. Leaves `out` null for any other type, and where bounds are not constant. */
ms_error *ms_build_fortran_type(ms_type_builder *builder, const ms_type **out);
/* Whether a variable's type has a bound or a length that only its frame can give. */
bool ms_fortran_has_variable_shape(Dwarf_Die *variable);
/* The type that it has now. The last bound may be unknown; null if any other is. */
ms_error *ms_fortran_variable_shape(ms_dwarf *dwarf, Dwarf_Die *variable,
                                    const ms_bound_reader *bounds, const ms_type **out);
/*
 * GNU Fortran gives no type to an assumed-shape argument whose lower bound varies, `a(low:)`. But
 * each assumed-shape argument has a twin: a nameless variable that points at its elements.
 */
bool ms_fortran_is_untyped_argument(Dwarf_Die *variable);
/* If it is a twin, gives its pointer type. */
bool ms_fortran_is_twin(Dwarf_Die *variable, Dwarf_Die *pointer);
/* For a variable that points at CHARACTER of deferred length: what says where that length is. */
bool ms_fortran_find_length(Dwarf_Die *variable, Dwarf_Attribute *out);
/* Retypes such a variable at a fixed address. Leaves any other type alone. */
ms_error *ms_fortran_type_static(ms_dwarf *dwarf, Dwarf_Die *variable, uint64_t address,
                                 const ms_type **type);
/* The same for the components of a derived type. */
ms_error *ms_fortran_type_components(ms_dwarf *dwarf, ms_member *members, size_t count);
/* A COMMON block of that size at that address, as a struct. */
ms_error *ms_fortran_common_type(ms_dwarf *dwarf, Dwarf_Die *block, ms_range range,
                                 const ms_type **out);

/* fortran_scope.c */
/* Sets the scope's imports, and how far the function's entry code has come. */
ms_error *ms_fortran_describe_scope(ms_dwarf *dwarf, Dwarf_Die *function, ms_dwarf_scope *scope);
/* Where unoptimised code has worked out its arguments' bounds; 0 if it has no need to. */
uint64_t ms_fortran_bounds_ready(ms_dwarf *dwarf, Dwarf_Die *function);

/* fortran_locals.c: gives a local that has been placed the shape that it has in this frame. */
ms_error *ms_fortran_shape_local(ms_dwarf *dwarf, const ms_dwarf_scope *scope,
                                 const ms_dwarf_machine *machine, const ms_bound_reader *bounds,
                                 const ms_dwarf_variable *slot, ms_local *local);
