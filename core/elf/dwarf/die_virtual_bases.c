/*
 * Where the virtual bases of a complete object are. DWARF gives only a way to look that up in a
 * vtable, so they are laid out as the Itanium C++ ABI does it: after the rest, in order. The result
 * is used only if it leaves no doubt and comes to exactly the class's size.
 */
#include "core/elf/dwarf/die_types.h"

enum {
    BASE_LIMIT = 16,
    VISIT_LIMIT = 1000,
};

typedef struct {
    ms_type_builder *builder;
    const ms_type *bases[BASE_LIMIT];
    size_t count, visits;
    bool is_doubtful;
} search;

static bool find_class(search *s, Dwarf_Die *die, Dwarf_Die *out)
{
    *out = *die;
    s->is_doubtful |= ++s->visits > VISIT_LIMIT ||
                      (!ms_tag_is_record(dwarf_tag(die)) && !ms_die_type(die, out)) ||
                      !ms_die_peel(out, true) || dwarf_hasattr(out, DW_AT_declaration) ||
                      dwarf_hasattr(out, DW_AT_alignment);
    return !s->is_doubtful;
}

static ms_error *add_base(search *s, Dwarf_Die *inheritance)
{
    const ms_type *base;
    MS_TRY(ms_builder_part(s->builder, inheritance, &base));
    for (size_t i = 0; i < s->count; i++)
        if (strcmp(s->bases[i]->canonical->name, base->canonical->name) == 0)
            return NULL;
    /* An empty base, or one that is only a vtable pointer, may share its place with another. */
    bool may_share = !base->member_count ||
                     (base->member_count == 1 &&
                      (base->members->is_base ||
                       (base->members->name && strcmp(base->members->name, "_vptr") == 0)));
    s->is_doubtful |= s->count == BASE_LIMIT || base->kind != MS_TYPE_STRUCT ||
                      base->has_unplaced_bases || may_share;
    if (!s->is_doubtful)
        s->bases[s->count++] = base;
    return NULL;
}

/* `die` is the class, or anything whose type it is. */
static ms_error *collect(search *s, Dwarf_Die *die)
{
    Dwarf_Die class, child;
    if (!find_class(s, die, &class))
        return NULL;
    MS_EACH_CHILD(&child, &class)
    {
        uint64_t virtuality = 0;
        s->is_doubtful |=
            dwarf_tag(&child) == DW_TAG_member && dwarf_hasattr(&child, DW_AT_alignment);
        if (dwarf_tag(&child) != DW_TAG_inheritance)
            continue;
        if (ms_die_number(&child, DW_AT_virtuality, &virtuality) && virtuality)
            MS_TRY(add_base(s, &child));
        MS_TRY(collect(s, &child));
    }
    return NULL;
}

static uint64_t alignment_of(const ms_type *type)
{
    uint64_t alignment = ms_type_is_record(type) ? 1
                         : type->element         ? alignment_of(type->element)
                                                 : type->size & -type->size;
    for (uint32_t i = 0; i < type->member_count; i++)
        alignment = ms_max(alignment, alignment_of(type->members[i].type));
    return ms_max(alignment, 1);
}

static uint64_t align_up(uint64_t value, uint64_t alignment)
{
    return ms_align_down(value + alignment - 1, alignment);
}

/*
 * Where a record's data ends, with and without reuse of its bases' tail padding. DWARF does not say
 * which applies.
 */
static ms_range data_end(const ms_type *record)
{
    ms_range end = {0};
    for (uint32_t i = 0; i < record->member_count; i++) {
        const ms_member *member = &record->members[i];
        uint64_t size = ms_member_size(member);
        end.start = ms_max(end.start, member->offset +
                                          (member->is_base ? data_end(member->type).start : size));
        end.end = ms_max(end.end, member->offset + size);
    }
    return end;
}

/* Fills in a member for each base, after the class's own. */
static bool lay_out(const search *s, const ms_type *class, ms_member *members)
{
    ms_range end = data_end(class);
    uint64_t widest = alignment_of(class);
    for (size_t i = 0; i < s->count; i++) {
        const ms_type *base = s->bases[i];
        uint64_t alignment = alignment_of(base), offset = align_up(end.end, alignment);
        /* 32-bit x86 aligns 8-byte members to 4. */
        if (align_up(end.start, alignment) != offset ||
            alignment > s->builder->dwarf->module->platform.pointer_size || offset > class->size ||
            base->size > class->size - offset)
            return false;
        members[i] = (ms_member){.type = base, .offset = offset, .is_base = true};
        end = (ms_range){offset + data_end(base).start, offset + base->size};
        widest = ms_max(widest, alignment);
    }
    return align_up(end.end, widest) == class->size;
}

ms_error *ms_place_virtual_bases(ms_type_builder *builder, Dwarf_Die *die, const ms_type **type)
{
    ms_types *types = builder->dwarf->types;
    const ms_type *class = *type, *known = ms_types_recall(types, class, MS_TYPE_STRUCT, 0);
    if (known) {
        *type = known;
        return NULL;
    }
    search s = {builder};
    MS_TRY(collect(&s, die));
    ms_type placed = *class;
    ms_member *members =
        ms_arena_alloc(ms_types_arena(types), (class->member_count + s.count) * sizeof *members);
    if (!members)
        return &ms_no_memory;
    if (!s.is_doubtful && lay_out(&s, class, members + class->member_count)) {
        memcpy(members, class->members, class->member_count * sizeof *members);
        placed.members = members;
        placed.member_count += (uint32_t)s.count;
    }
    /* It keeps has_unplaced_bases, so that gaps are still not called padding. */
    return ms_types_remember(types, class, 0, &placed, type);
}
