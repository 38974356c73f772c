/* Structs, classes and unions, and the parts of them that a range of bytes covers. */
#include <inttypes.h>

#include "core/elf/dwarf/die_rust.h"
#include "core/elf/dwarf/fortran.h"
#include "core/types/parts.h"
#include "core/types/rust.h"

typedef struct {
    ms_type_builder *builder;
    MS_ARRAY(ms_member) members;
    MS_ARRAY(ms_type_link) arguments;
    MS_ARRAY(ms_enumerator) constants;
    bool has_unplaced_bases;
    bool is_reversed; /* its scalars have the byte order that the target does not have */
    bool is_broken;
    bool is_rust;
} layout;

static void free_layout(layout *l)
{
    ms_array_free(&l->members);
    ms_array_free(&l->arguments);
    ms_array_free(&l->constants);
}

static bool find_byte_offset(Dwarf_Die *member, uint64_t *out)
{
    Dwarf_Attribute location;
    *out = 0;
    if (!dwarf_attr(member, DW_AT_data_member_location, &location) ||
        dwarf_formudata(&location, out) == 0)
        return true;
    Dwarf_Op *ops;
    size_t count;
    if (dwarf_getlocation(&location, &ops, &count) != 0 || count != 1 ||
        ops->atom != DW_OP_plus_uconst)
        return false;
    *out = ops->number;
    return true;
}

bool ms_die_member_position(Dwarf_Die *member, bool big_endian, uint64_t *out)
{
    if (dwarf_hasattr(member, DW_AT_data_bit_offset))
        return ms_die_number(member, DW_AT_data_bit_offset, out);
    if (!find_byte_offset(member, out) || __builtin_mul_overflow(*out, 8, out))
        return false;
    if (!dwarf_hasattr(member, DW_AT_bit_offset))
        return true;
    /* The older form counts from the top bit of a storage unit, and is negative when packed. */
    uint64_t from_top, bits, unit;
    Dwarf_Die type;
    if (!ms_die_number(member, DW_AT_bit_offset, &from_top) ||
        !ms_die_number(member, DW_AT_bit_size, &bits) ||
        (!ms_die_number(member, DW_AT_byte_size, &unit) &&
         (!ms_die_type(member, &type) || dwarf_aggregate_size(&type, &unit) != 0)))
        return false;
    *out += big_endian ? from_top : unit * 8 - from_top - bits;
    return true;
}

static ms_error *make_bytes(layout *l, ms_member *member, uint64_t size)
{
    ms_type bytes = {.kind = MS_TYPE_BYTES, .name = member->type->name, .size = size};
    return ms_types_add(l->builder->dwarf->types, &bytes, &member->type);
}

static bool fits(const layout *l, const ms_member *member)
{
    uint64_t size = l->builder->type.size;
    return member->offset <= size && ms_member_size(member) <= size - member->offset;
}

static ms_error *append(layout *l, ms_member member)
{
    l->is_broken |= !fits(l, &member) || member.type->kind == MS_TYPE_VOID ||
                    member.type->kind == MS_TYPE_FUNCTION;
    return MS_APPEND(&l->members, member);
}

static ms_error *append_bytes(layout *l, const char *name, const ms_type *type, ms_range bytes)
{
    if (bytes.start >= bytes.end)
        return NULL;
    ms_member member = {name, type, bytes.start};
    MS_TRY(make_bytes(l, &member, ms_range_size(bytes)));
    return append(l, member);
}

static ms_error *append_bitfield(layout *l, ms_member member, uint64_t position, uint64_t bits)
{
    ms_type_kind kind = member.type->kind;
    uint64_t first = position % 8, end = position + bits;
    if ((kind == MS_TYPE_INT || kind == MS_TYPE_BOOL || kind == MS_TYPE_ENUM) && bits <= 64 &&
        bits <= member.type->size * 8 && (!l->is_reversed || first + bits <= 8)) {
        /* The other byte order also counts bits from the other end. */
        member.bit_offset = (uint8_t)(l->is_reversed ? 8 - first - bits : first);
        member.bit_size = (uint8_t)bits;
        return append(l, member);
    }
    /* It cannot be decoded. A byte that it shares may change for its neighbour, so has no name. */
    ms_range own = {(position + 7) / 8, end / 8};
    MS_TRY(append_bytes(l, NULL, member.type, (ms_range){position / 8, own.start}));
    MS_TRY(append_bytes(l, member.name, member.type, own));
    return append_bytes(l, NULL, member.type,
                        (ms_range){ms_max(own.start, own.end), (end + 7) / 8});
}

/* GCC marks the types of a record's numbers as reversed, but neither the record nor its enums. */
static bool has_reversed_member(ms_dwarf *dwarf, Dwarf_Die *member)
{
    Dwarf_Die type = *member;
    for (int i = 0;
         i < MS_DWARF_RANK_LIMIT && ms_die_type(&type, &type) && ms_die_peel(&type, true); i++)
        if (dwarf_tag(&type) != DW_TAG_array_type)
            return dwarf_hasattr(&type, DW_AT_endianity) && ms_die_is_reversed(dwarf, &type);
    return false;
}

static ms_error *reverse_enum(layout *l, ms_member *member)
{
    const ms_type *element = ms_type_innermost(member->type);
    if (element->kind != MS_TYPE_ENUM || element->size == 1 || element->is_reversed)
        return NULL;
    if (element != member->type)
        return make_bytes(l, member, member->type->size);
    ms_type reversed = *element;
    reversed.is_reversed = true;
    reversed.canonical = NULL;
    return ms_types_add(l->builder->dwarf->types, &reversed, &member->type);
}

/* A base's size counts its virtual bases and its tail padding, which it does not bring along. */
static ms_error *trim_base(layout *l, ms_member *base)
{
    ms_type trimmed = *base->type;
    trimmed.size = 0;
    trimmed.name = base->type->canonical->name;
    trimmed.canonical = NULL;
    for (uint32_t i = 0; i < trimmed.member_count; i++) {
        const ms_member *member = &trimmed.members[i];
        trimmed.size = ms_max(trimmed.size, member->offset + ms_member_size(member));
    }
    return ms_types_add(l->builder->dwarf->types, &trimmed, &base->type);
}

static ms_error *add_member(layout *l, Dwarf_Die *die, bool is_base)
{
    uint64_t virtuality = 0, position, bits = 0;
    if (dwarf_hasattr(die, DW_AT_declaration) || dwarf_hasattr(die, DW_AT_external))
        return NULL; /* a static member */
    if (is_base && ms_die_number(die, DW_AT_virtuality, &virtuality) && virtuality) {
        l->has_unplaced_bases = true;
        return NULL;
    }
    if (!ms_die_member_position(die, l->builder->dwarf->module->platform.big_endian, &position)) {
        l->is_broken = true;
        return NULL;
    }
    ms_member member = {
        .name = is_base ? NULL : dwarf_diename(die), .offset = position / 8, .is_base = is_base};
    MS_TRY(ms_builder_part(l->builder, die, &member.type));
    /* GNU Fortran gives no type to an allocatable array of the type that it is in. */
    if (member.type->kind == MS_TYPE_VOID && ms_die_is_fortran(l->builder->dwarf, die))
        MS_TRY(ms_types_add(l->builder->dwarf->types,
                            &(ms_type){MS_TYPE_BYTES, .name = "(unknown type)", .is_opaque = true},
                            &member.type));
    if (dwarf_hasattr(die, DW_AT_bit_size))
        ms_die_number(die, DW_AT_bit_size, &bits);
    if (!member.name && !is_base && !ms_type_is_record(member.type) &&
        member.type->kind != MS_TYPE_BYTES)
        return NULL; /* an unnamed bitfield is padding */
    if (member.name &&
        (ms_starts_with(member.name, "_vptr.") || ms_starts_with(member.name, "_vptr$")))
        member.name = "_vptr";
    if (l->is_rust)
        member.name = ms_rust_member_name(member.name);

    if (bits)
        return append_bitfield(l, member, position, bits);
    if (l->is_reversed)
        MS_TRY(reverse_enum(l, &member));
    /* rustc gives a slice at the end of a struct the type of one element. */
    if (l->is_rust && !fits(l, &member) && !member.type->is_opaque)
        MS_TRY(ms_types_array_of(l->builder->dwarf->types, member.type, 0, &member.type));
    if (is_base && member.type->member_count &&
        (member.type->has_unplaced_bases || !fits(l, &member)))
        MS_TRY(trim_base(l, &member));
    l->has_unplaced_bases |= is_base && member.type->has_unplaced_bases;
    return append(l, member);
}

static ms_error *add_argument(layout *l, Dwarf_Die *die)
{
    ms_type_link link;
    if (dwarf_tag(die) != DW_TAG_template_type_parameter)
        return NULL;
    MS_TRY(ms_builder_link(l->builder, die, &link));
    return MS_APPEND(&l->arguments, link);
}

static ms_error *add_constant(layout *l, Dwarf_Die *die)
{
    ms_enumerator constant = {dwarf_diename(die)};
    if (!constant.name || !ms_die_number(die, DW_AT_const_value, &constant.value))
        return NULL;
    return MS_APPEND(&l->constants, constant);
}

static ms_error *add_child(layout *l, Dwarf_Die *child)
{
    Dwarf_Die packed;
    switch (dwarf_tag(child)) {
    case DW_TAG_member:
        return add_member(l, child, false);
    case DW_TAG_inheritance:
        return add_member(l, child, true);
    case DW_TAG_variant_part:
        l->is_broken = true;
        return NULL;
    case DW_TAG_template_value_parameter:
        return add_constant(l, child);
    case DW_TAG_GNU_template_parameter_pack:
        MS_EACH_CHILD(&packed, child)
        MS_TRY(add_argument(l, &packed));
        return NULL;
    default:
        return add_argument(l, child);
    }
}

/* A member whose type has no known definition reaches up to whatever comes next. */
static ms_error *size_opaque_member(layout *l, ms_member *member, bool is_union)
{
    uint64_t end = l->has_unplaced_bases ? UINT64_MAX : l->builder->type.size;
    MS_EACH (other, &l->members) {
        if (other->offset > member->offset)
            end = ms_min(end, other->offset);
        else if (!is_union && other != member && ms_type_has_data(other->type) &&
                 other->offset + ms_member_size(other) > member->offset)
            end = member->offset;
    }
    return make_bytes(l, member, end == UINT64_MAX ? 0 : end - member->offset);
}

/* Stable, and quick when the members are in order already, as they nearly always are. */
static void sort_members(ms_member *members, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        ms_member moved = members[i];
        size_t at = i;
        for (; at > 0 && members[at - 1].offset > moved.offset; at--)
            members[at] = members[at - 1];
        members[at] = moved;
    }
}

/* The type that one of Rust's vtables is for is kept as its argument. */
static ms_error *add_vtable_owner(layout *l)
{
    Dwarf_Die owner;
    ms_type_link link;
    if (!l->is_rust || !ms_die_follow(l->builder->die, DW_AT_containing_type, &owner))
        return NULL;
    ms_enumerator alignment = {MS_RUST_ALIGNMENT};
    if (ms_die_number(&owner, DW_AT_alignment, &alignment.value))
        MS_TRY(MS_APPEND(&l->constants, alignment));
    MS_TRY(ms_builder_link_type(l->builder, &owner, &link));
    return MS_APPEND(&l->arguments, link);
}

ms_error *ms_build_record(ms_type_builder *builder)
{
    ms_type *type = &builder->type;
    bool is_union = dwarf_tag(builder->die) == DW_TAG_union_type;
    ms_type_kind kind = is_union ? MS_TYPE_UNION : MS_TYPE_STRUCT;
    if (dwarf_hasattr(builder->die, DW_AT_declaration) ||
        ms_die_is_rust_stub(builder->dwarf, builder->die)) {
        type->is_opaque = !type->size;
        type->kind = type->is_opaque ? kind : MS_TYPE_BYTES;
        return NULL;
    }
    MS_AUTO(free_layout)
    layout l = {builder, .is_rust = ms_die_is_rust(builder->dwarf, builder->die)};
    Dwarf_Die child;
    if (l.is_rust && dwarf_child(builder->die, &child) == 0 &&
        dwarf_tag(&child) == DW_TAG_variant_part)
        return ms_build_rust_enum(builder, &child);
    MS_TRY(add_vtable_owner(&l));
    MS_EACH_CHILD(&child, builder->die)
    l.is_reversed |=
        dwarf_tag(&child) == DW_TAG_member && has_reversed_member(builder->dwarf, &child);
    MS_EACH_CHILD(&child, builder->die)
    MS_TRY(add_child(&l, &child));
    /* GCC describes a transparent union without its members. */
    if (l.is_broken || (is_union && !l.members.count && type->size > 1))
        return NULL;
    if (!is_union)
        sort_members(l.members.items, l.members.count);
    if (ms_die_is_fortran(builder->dwarf, builder->die))
        MS_TRY(ms_fortran_type_components(builder->dwarf, l.members.items, l.members.count));
    MS_EACH (member, &l.members) {
        if (member->type->is_opaque)
            MS_TRY(size_opaque_member(&l, member, is_union));
    }

    ms_arena *arena = ms_types_arena(builder->dwarf->types);
    type->kind = kind;
    type->has_unplaced_bases = l.has_unplaced_bases;
    if (l.has_unplaced_bases)
        MS_TRY(ms_builder_link_complete_object(builder));
    type->member_count = (uint32_t)l.members.count;
    type->members = ms_arena_copy(arena, l.members.items, l.members.count * sizeof(ms_member));
    type->argument_count = (uint32_t)l.arguments.count;
    type->arguments =
        ms_arena_copy(arena, l.arguments.items, l.arguments.count * sizeof(ms_type_link));
    type->constant_count = (uint32_t)l.constants.count;
    type->constants =
        ms_arena_copy(arena, l.constants.items, l.constants.count * sizeof(ms_enumerator));
    return type->members && type->arguments && type->constants ? NULL : &ms_no_memory;
}

typedef struct {
    ms_range bytes;
    ms_text *name;
    ms_part_visitor *visit;
    void *context;
    ms_path path;
} part_search;

static ms_error *visit_part(part_search *s, ms_part part);

static ms_error *visit_children(part_search *s, const ms_part *parent, ms_range within)
{
    for (uint64_t i = 0; parent->type->kind == MS_TYPE_STRUCT && i < ms_part_count(parent); i++) {
        ms_part member = ms_part_child(parent, i);
        if (!member.bit_size && ms_type_has_data(member.type))
            MS_TRY(visit_part(s, member));
    }
    for (ms_part element; parent->type->kind == MS_TYPE_ARRAY && within.start < within.end &&
                          ms_part_child_at(parent, within.start, &element);
         within.start = ms_part_range(&element).end)
        MS_TRY(visit_part(s, element));
    return NULL;
}

static ms_error *visit_whole(part_search *s, const ms_part *part)
{
    size_t length = s->name->length;
    ms_path_format_from(s->name, NULL, &s->path);
    ms_error *error = s->visit(s->context, s->name, part->type, part->address);
    ms_text_truncate(s->name, length);
    return error;
}

static ms_error *visit_part(part_search *s, ms_part part)
{
    ms_range common = ms_range_clip(ms_part_range(&part), s->bytes);
    if (!ms_range_size(common))
        return NULL;
    size_t depth = s->path.steps.count;
    ms_path_push(&s->path, part.step);
    bool is_whole = part.step.kind != MS_STEP_INLINE && ms_range_size(common) == part.type->size;
    MS_TRY(is_whole ? visit_whole(s, &part) : visit_children(s, &part, common));
    ms_path_truncate(&s->path, depth);
    return NULL;
}

ms_error *ms_type_visit_parts(const ms_type *type, ms_range bytes, ms_text *name,
                              ms_part_visitor *visit, void *context)
{
    part_search search = {bytes, name, visit, context};
    ms_error *error = visit_part(&search, (ms_part){type});
    ms_path_free(&search.path);
    return error;
}
