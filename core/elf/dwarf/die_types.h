/*
 * ms_types from DWARF, for this folder alone. A type is built once, with all that it contains;
 * what it only points at waits until someone follows the link.
 */
#pragma once

#include "core/elf/dwarf/dwarf.h"

enum {
    MS_DWARF_RANK_LIMIT = 16,
};

typedef struct ms_array_shape {
    size_t rank;
    uint64_t counts[MS_DWARF_RANK_LIMIT]; /* the slowest first; 0 where unknown */
    bool is_variable;                     /* some bound is only known at run time */
    bool is_irregular; /* it has strides or a descriptor, or too many dimensions */
} ms_array_shape;

/* Gives the value of a bound that is an expression or a variable. */
typedef struct ms_bound_reader {
    bool (*read)(void *context, Dwarf_Attribute *bound, uint64_t *out);
    void *context;
} ms_bound_reader;

/* `bounds` may be null. If it gives every bound, the shape is not variable. */
void ms_die_array_shape(ms_dwarf *dwarf, Dwarf_Die *array, const ms_bound_reader *bounds,
                        ms_array_shape *out);

/* The type of a variable, member or other DIE that has one; void if it has none. */
ms_error *ms_dwarf_type_of(ms_dwarf *dwarf, Dwarf_Die *die, const ms_type **out);
ms_error *ms_dwarf_type(ms_dwarf *dwarf, Dwarf_Die *type, const ms_type **out);
/* Whether it is a variable-length array, or a pointer to one. */
bool ms_die_has_variable_length(ms_dwarf *dwarf, Dwarf_Die *variable);
/* The type that such a variable has now. Null if `bounds` cannot tell. */
ms_error *ms_dwarf_variable_length_type(ms_dwarf *dwarf, Dwarf_Die *variable,
                                        const ms_bound_reader *bounds, const ms_type **out);

/* One type that is being built. */
typedef struct ms_type_builder {
    ms_dwarf *dwarf;
    Dwarf_Die *die;
    ms_type type;
    unsigned level;  /* how many enclosing types are being built */
    unsigned height; /* how deeply its parts nest */
} ms_type_builder;

/* The type of `die`, as a part of what `builder` makes. */
ms_error *ms_builder_part(ms_type_builder *builder, Dwarf_Die *die, const ms_type **out);
/* A link to the type of `die`. */
ms_error *ms_builder_link(ms_type_builder *builder, Dwarf_Die *die, ms_type_link *out);
/* A link to `type` itself. */
ms_error *ms_builder_link_type(ms_type_builder *builder, Dwarf_Die *type, ms_type_link *out);
ms_error *ms_builder_link_complete_object(ms_type_builder *builder);
/* Each fills in `builder->type`, whose name and size are set, or leaves it MS_TYPE_BYTES. */
ms_error *ms_build_base_type(ms_type_builder *builder);
ms_error *ms_build_enum(ms_type_builder *builder);
ms_error *ms_build_record(ms_type_builder *builder);

/* Whether GCC's scalar_storage_order gave a type the byte order that the target does not have. */
bool ms_die_is_reversed(const ms_dwarf *dwarf, Dwarf_Die *type);
/* The compiler of a DIE's unit, with the options that it recorded; "" if that is not known. */
const char *ms_die_producer(ms_dwarf *dwarf, Dwarf_Die *die);

/* Replaces `type`, that of the complete object `die`, by one that has its virtual bases too. */
ms_error *ms_place_virtual_bases(ms_type_builder *builder, Dwarf_Die *die, const ms_type **type);

/* Where a member starts, in bits from the start of its record. False if that is not a constant. */
bool ms_die_member_position(Dwarf_Die *member, bool big_endian, uint64_t *out);

/*
 * Visits the largest members and elements of `type` that lie wholly inside `bytes`, each with its
 * name appended to `name`. This names the pieces of a variable that the compiler split.
 */
typedef ms_error *ms_part_visitor(void *context, const ms_text *name, const ms_type *type,
                                  uint64_t offset);
ms_error *ms_type_visit_parts(const ms_type *type, ms_range bytes, ms_text *name,
                              ms_part_visitor *visit, void *context);
