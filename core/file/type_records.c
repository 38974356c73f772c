#include "core/file/records.h"

#include "core/types/bits.h"

enum {
    IS_SIGNED = 1,
    IS_CHAR = 2,
    IS_REFERENCE = 4,
    IS_OPAQUE = 8,
    HAS_UNPLACED_BASES = 16,
    IS_LOOKED_UP = 32,
    IS_REVERSED = 64,
    IS_BITS = 128,
    IS_ONE_LESS = 256,

    /*
     * Bounds a walk: two members at each level, both of the next level's type, grow exponentially.
     */
    NESTED_MEMBER_LIMIT = 1 << 22,
};

_Static_assert(MS_TYPE_BYTES == 10 && MS_FLOAT_QUAD == 6, "these numbers are in files");

void ms_put_type(ms_text *out, const ms_catalog *catalog, const ms_type *type)
{
    ms_wire_put(out, ms_catalog_type_number(catalog, type));
}

static void put_member(ms_text *out, const ms_catalog *catalog, const ms_member *member)
{
    size_t start = out->length;
    ms_wire_put_string(out, member->name);
    ms_put_type(out, catalog, member->type);
    ms_wire_put(out, member->offset);
    ms_wire_put(out, member->bit_offset);
    ms_wire_put(out, member->bit_size);
    ms_wire_put(out, member->is_base);
    ms_wire_put_record(out, start);
}

static void put_named_numbers(ms_text *out, const ms_enumerator *items, uint32_t count)
{
    ms_wire_put(out, count);
    for (uint32_t i = 0; i < count; i++) {
        ms_wire_put_string(out, items[i].name);
        ms_wire_put(out, items[i].value);
    }
}

/* What the pointee field holds. */
static const ms_type *linked_type(const ms_catalog *catalog, const ms_type *type)
{
    if (type->kind == MS_TYPE_POINTER)
        return ms_type_pointee(type);
    return type->has_unplaced_bases ? ms_type_complete_object(type)
                                    : ms_catalog_definition(catalog, type);
}

static void put_layout(ms_text *out, const ms_catalog *catalog, const ms_type *type)
{
    ms_wire_put(out, type->is_signed * IS_SIGNED | type->is_char * IS_CHAR |
                         type->is_reference * IS_REFERENCE | type->is_opaque * IS_OPAQUE |
                         type->has_unplaced_bases * HAS_UNPLACED_BASES |
                         (type->declaration || type->is_looked_up) * IS_LOOKED_UP |
                         type->is_reversed * IS_REVERSED | (type->bit != NULL) * IS_BITS |
                         type->is_one_less * IS_ONE_LESS);
    /* A reader that does not know of reversed bytes must not decode them. */
    ms_wire_put(out, type->is_reversed ? MS_TYPE_BYTES : type->kind);
    ms_wire_put(out, type->size);
    ms_wire_put(out, type->float_format);
    ms_put_type(out, catalog, type->element);
    ms_wire_put(out, type->count);
    ms_put_type(out, catalog, linked_type(catalog, type));
    ms_wire_put(out, type->member_count);
    for (uint32_t i = 0; i < type->member_count; i++)
        put_member(out, catalog, &type->members[i]);
    put_named_numbers(out, type->enumerators, type->enumerator_count);
    ms_wire_put(out, type->argument_count);
    for (uint32_t i = 0; i < type->argument_count; i++)
        ms_put_type(out, catalog, ms_type_argument(type, i));
    if (type->is_reversed)
        ms_wire_put(out, type->kind);
    ms_wire_put(out, type->language);
    put_named_numbers(out, type->constants, type->constant_count);
    ms_put_type(out, catalog, ms_type_axes(type) ? ms_type_shaped_element(type) : NULL);
    if (ms_type_axes(type))
        ms_put_axes(out, type->axes);
    ms_put_descriptor(out, type->descriptor);
}

void ms_put_types(ms_text *out, const ms_catalog *catalog)
{
    ms_wire_put(out, catalog->types.count - catalog->written_types);
    for (size_t i = catalog->written_types; i < catalog->types.count; i++) {
        const ms_type *type = catalog->types.items[i];
        size_t start = out->length;
        ms_wire_put_string(out, type->name);
        /* A complete object's class has its virtual bases among its members. */
        bool has_layout = type->canonical == type || type->members != type->canonical->members;
        ms_put_type(out, catalog, type->canonical == type ? NULL : type->canonical);
        ms_wire_put(out, has_layout);
        if (has_layout)
            put_layout(out, catalog, type);
        ms_wire_put_record(out, start);
    }
}

/* A type's depth and number of members, counting nested ones. */
typedef struct ms_type_nesting {
    unsigned depth;
    uint64_t members;
} nesting;

typedef struct {
    ms_tables *tables;
    size_t total;      /* of the numbers that will exist */
    nesting *nestings; /* by number */
    nesting *current;
    const ms_type *bit;
} type_reader;

const ms_type *ms_get_type(ms_wire_reader *in, const ms_tables *tables)
{
    uint64_t number = ms_wire_get(in);
    bool exists = ms_wire_expect(in, number < tables->type_count, "a type does not exist");
    return exists ? tables->types[number] : NULL;
}

/* A type that this one contains. It must come earlier, so none can contain itself. */
static const ms_type *get_inner(ms_wire_reader *in, const type_reader *reader, unsigned levels)
{
    uint64_t number = ms_wire_get_up_to(in, reader->tables->type_count - 1);
    if (number) {
        const nesting *inner = &reader->nestings[number];
        reader->current->depth = ms_max(reader->current->depth, inner->depth + levels);
        reader->current->members += inner->members + levels;
    }
    return reader->tables->types[number];
}

static const ms_type *resolve_link(void *types, uint64_t number)
{
    return ((const ms_type **)types)[number];
}

static ms_type_link get_link(ms_wire_reader *in, const type_reader *reader)
{
    return (ms_type_link){resolve_link, reader->tables->types,
                          ms_wire_get_up_to(in, reader->total - 1)};
}

static bool is_integer(const ms_type *type)
{
    return type->kind == MS_TYPE_INT || type->kind == MS_TYPE_ENUM || type->kind == MS_TYPE_BOOL;
}

static bool member_fits(const ms_member *member, const ms_type *parent)
{
    if (!member->type || member->type->has_gaps || member->offset > parent->size ||
        ms_member_size(member) > parent->size - member->offset)
        return false;
    if (member->bit_size)
        return is_integer(member->type) && member->name && !member->is_base;
    return !member->bit_offset && !(member->is_base && member->name);
}

static void get_members(ms_wire_reader *in, const type_reader *reader, ms_type *type)
{
    size_t count;
    ms_member *members = ms_wire_get_array(in, sizeof *members, &count);
    for (size_t i = 0; i < count && !*in->problem; i++) {
        ms_wire_reader record = ms_wire_get_record(in);
        ms_member *member = &members[i];
        member->name = ms_wire_get_string_or_null(&record);
        member->type = get_inner(&record, reader, 1);
        member->offset = ms_wire_get(&record);
        member->bit_offset = (uint8_t)ms_wire_get_up_to(&record, 7);
        member->bit_size = (uint8_t)ms_wire_get_up_to(&record, 64);
        member->is_base = ms_wire_get_up_to(&record, 1);
    }
    type->members = members;
    type->member_count = (uint32_t)count;
}

static const ms_enumerator *get_named_numbers(ms_wire_reader *in, uint32_t *out_count)
{
    size_t count;
    ms_enumerator *enumerators = ms_wire_get_array(in, sizeof *enumerators, &count);
    for (size_t i = 0; i < count && !*in->problem; i++) {
        enumerators[i].name = ms_wire_get_string(in);
        enumerators[i].value = ms_wire_get(in);
    }
    *out_count = (uint32_t)count;
    return enumerators;
}

static void get_layout(ms_wire_reader *in, const type_reader *reader, ms_type *type)
{
    type->kind = (ms_type_kind)ms_wire_get_up_to(in, MS_TYPE_BYTES);
    type->size = ms_wire_get(in);
    type->float_format = (ms_float_format)ms_wire_get_up_to(in, MS_FLOAT_QUAD);
    type->element = get_inner(in, reader, 1);
    type->count = ms_wire_get(in);
    type->pointee = get_link(in, reader);
    get_members(in, reader, type);
    type->enumerators = get_named_numbers(in, &type->enumerator_count);
    size_t count;
    type->arguments = ms_wire_get_array(in, sizeof *type->arguments, &count);
    type->argument_count = (uint32_t)count;
    for (size_t i = 0; i < count; i++)
        type->arguments[i] = get_link(in, reader);
}

static bool float_fits(const ms_type *type)
{
    static const uint8_t sizes[] = {
        [MS_FLOAT_HALF] = 2,   [MS_FLOAT_BRAIN] = 2, [MS_FLOAT_SINGLE] = 4,
        [MS_FLOAT_DOUBLE] = 8, [MS_FLOAT_X87] = 10,  [MS_FLOAT_QUAD] = 16};
    if (type->float_format == MS_FLOAT_X87 && (type->size == 12 || type->size == 16))
        return true;
    return type->float_format != MS_FLOAT_NONE && type->size == sizes[type->float_format];
}

static bool is_sound(const ms_type *type)
{
    for (uint32_t i = 0; i < type->member_count; i++) {
        const ms_member *member = &type->members[i];
        if (!member_fits(member, type) ||
            (i && type->kind != MS_TYPE_UNION && member[-1].offset > member->offset))
            return false;
    }
    uint64_t size;
    if ((type->kind == MS_TYPE_ARRAY) != (type->element != NULL) ||
        (type->member_count && (!ms_type_is_record(type) || type->is_opaque)) ||
        (type->is_char && (type->kind != MS_TYPE_INT || type->size != 1)))
        return false;
    if (type->is_opaque)
        return !type->size && (ms_type_is_record(type) || type->kind == MS_TYPE_BYTES);
    switch (type->kind) {
    case MS_TYPE_BOOL:
    case MS_TYPE_INT:
    case MS_TYPE_ENUM:
        return type->size >= 1 && type->size <= 16;
    case MS_TYPE_POINTER:
        return type->size >= 1 && type->size <= 8;
    case MS_TYPE_FLOAT:
        return float_fits(type);
    case MS_TYPE_ARRAY:
        return type->axes || (!type->element->has_gaps &&
                              !__builtin_mul_overflow(type->element->size, type->count, &size) &&
                              size == type->size);
    default:
        return true;
    }
}

/* Its levels are made anew, since their own records cannot say where the gaps are. */
static void get_shape(ms_wire_reader *in, const type_reader *reader, ms_type *type)
{
    const ms_type *element = in->at < in->end ? get_inner(in, reader, 0) : NULL, *shaped = NULL;
    ms_axes axes = {.language = type->language};
    if (!element)
        return;
    ms_get_axes(in, &axes);
    reader->current->depth += axes.rank;
    if (!*in->problem)
        ms_swallowed_note_error(ms_types_shaped(element->table, element, &axes, &shaped));
    if (shaped && shaped != element && shaped->size == type->size)
        *type = (ms_type){MS_TYPE_ARRAY,
                          .size = shaped->size,
                          .language = axes.language,
                          .element = shaped->element,
                          .count = shaped->count,
                          .axes = shaped->axes,
                          .gap = shaped->gap,
                          .has_gaps = shaped->has_gaps};
}

static void get_one(ms_wire_reader *in, const type_reader *reader, ms_type *type)
{
    const char *name = ms_wire_get_string(in);
    const ms_type *canonical = get_inner(in, reader, 0);
    if (!ms_wire_get_up_to(in, 1) && ms_wire_expect(in, canonical, "a type has no layout") &&
        canonical) {
        *type = *canonical;
        type->name = name;
        return;
    }
    uint64_t flags = ms_wire_get(in);
    get_layout(in, reader, type);
    if (flags & IS_REVERSED)
        type->kind = (ms_type_kind)ms_wire_get_up_to(in, MS_TYPE_BYTES);
    uint64_t language = in->at < in->end ? ms_wire_get(in) : MS_LANGUAGE_C;
    type->language = language < MS_LANGUAGE_COUNT ? (ms_language)language : MS_LANGUAGE_C;
    if (in->at < in->end)
        type->constants = get_named_numbers(in, &type->constant_count);
    get_shape(in, reader, type);
    type->descriptor = ms_get_descriptor(in);
    type->is_reversed = flags & IS_REVERSED && is_integer(type);
    type->is_one_less = flags & IS_ONE_LESS && type->kind == MS_TYPE_INT;
    if (flags & IS_BITS && type->kind == MS_TYPE_BYTES &&
        ms_bytes_for_bits(type->count) <= type->size)
        type->bit = reader->bit;
    type->is_looked_up = flags & IS_LOOKED_UP;
    if (canonical && canonical->kind == type->kind && canonical->size == type->size)
        type->canonical = canonical->canonical;
    type->name = name;
    type->is_signed = flags & IS_SIGNED;
    type->is_char = flags & IS_CHAR;
    type->is_reference = flags & IS_REFERENCE;
    type->is_opaque = flags & IS_OPAQUE;
    type->has_unplaced_bases = flags & HAS_UNPLACED_BASES;
    if (type->has_unplaced_bases && type->kind == MS_TYPE_STRUCT) {
        type->complete_object = type->pointee;
        type->pointee = (ms_type_link){0};
    }
    /* As with bad debug info, such a type loses its layout, and the file is still read. */
    if (reader->current->depth > MS_TYPE_DEPTH_LIMIT ||
        reader->current->members > NESTED_MEMBER_LIMIT || !is_sound(type)) {
        *type = (ms_type){.kind = MS_TYPE_BYTES, .name = name, .size = type->size};
        *reader->current = (nesting){0};
    }
}

/* The links of earlier types go on using the list that they were read with. */
static ms_error *make_room(ms_tables *tables, ms_arena *arena, size_t total)
{
    if (total <= tables->type_room)
        return NULL;
    size_t room = ms_max(total, 2 * tables->type_room);
    const ms_type **types = ms_arena_alloc(arena, room * sizeof *types);
    nesting *nestings = types ? reallocarray(tables->nestings, room, sizeof *nestings) : NULL;
    if (!nestings)
        return &ms_no_memory;
    memset(nestings + tables->type_room, 0, (room - tables->type_room) * sizeof *nestings);
    for (size_t i = 0; i < tables->type_count; i++)
        types[i] = tables->types[i];
    tables->types = types;
    tables->nestings = nestings;
    tables->type_room = room;
    return NULL;
}

ms_error *ms_get_types(ms_wire_reader *in, ms_tables *tables)
{
    ms_types *types = ms_module_set_types(tables->module_set);
    in->arena = ms_types_arena(types);
    size_t first = ms_max(tables->type_count, 1), total = first + ms_wire_get_count(in);
    MS_TRY(make_room(tables, in->arena, total));
    nesting *nestings = tables->nestings;
    const ms_type *bit;
    MS_TRY(ms_types_builtin(types, "bool", (ms_platform){0}, &bit));
    for (tables->type_count = first; tables->type_count < total; tables->type_count++) {
        ms_wire_reader record = ms_wire_get_record(in);
        ms_type type = {0};
        get_one(&record,
                &(type_reader){tables, total, nestings, &nestings[tables->type_count], bit}, &type);
        MS_TRY(ms_wire_check(in));
        MS_TRY(ms_tables_scope(tables, &type.scope));
        MS_TRY(ms_types_add(types, &type, &tables->types[tables->type_count]));
    }
    return ms_wire_check(in);
}
