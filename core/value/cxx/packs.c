/* Tuples and variants, whose parts go by their index: `t.get<1>()`, for `std::get<1>(t)`. */
#include <inttypes.h>

#include "core/elf/source_names.h"
#include "core/value/cxx/library.h"

enum {
    PART_LIMIT = MS_TYPE_DEPTH_LIMIT, /* the libraries nest them, so there are never more */
};

typedef struct {
    const ms_cxx_layout *layout;
    ms_member elements[PART_LIMIT]; /* by index; without a type if it has no member */
    uint64_t count;
    bool is_unknown; /* some class on the way is only declared */
} tuple_search;

static void search_tuple(tuple_search *search, const ms_type *type, uint64_t offset)
{
    const char *name = ms_unqualified(type->canonical->name), *holder = search->layout->holder;
    search->is_unknown |= type->kind == MS_TYPE_BYTES && type->size;
    if (!ms_starts_with(name, holder)) {
        for (uint32_t i = 0; i < type->member_count; i++)
            if (type->members[i].is_base)
                search_tuple(search, type->members[i].type, offset + type->members[i].offset);
        return;
    }
    uint64_t index = strtoull(name + strlen(holder), NULL, 10);
    ms_member *element = &search->elements[index % PART_LIMIT];
    search->is_unknown |= index >= PART_LIMIT;
    search->count = ms_max(search->count, index + 1);
    element->type = ms_field_find(type, search->layout->held, &element->offset);
    element->offset += offset;
}

bool ms_cxx_find_element(const ms_cxx_layout *layout, const ms_type *tuple, uint64_t index,
                         ms_member *out)
{
    tuple_search search = {layout};
    search_tuple(&search, tuple, 0);
    *out = search.elements[index];
    return out->type != NULL;
}

static int compare_offsets(const void *left, const void *right)
{
    const ms_member *a = left, *b = right;
    return a->offset != b->offset ? MS_ORDER(a->offset, b->offset) : strcmp(a->name, b->name);
}

/* Makes a struct of the elements, named by their indexes, which is what the tuple wraps. */
static ms_error *make_record(ms_cxx_match *match, const tuple_search *search)
{
    ms_member *members = ms_arena_alloc(match->arena, search->count * sizeof *members);
    ms_type record = {MS_TYPE_STRUCT, .name = match->type->name, .size = match->type->size,
                      .members = members, .scope = match->type->scope};
    for (uint64_t i = 0; members && i < search->count; i++) {
        ms_member element = search->elements[i];
        if (!element.type || !ms_type_has_data(element.type))
            continue;
        if (!(element.name = ms_arena_format(match->arena, "%" PRIu64, i)))
            return &ms_no_memory;
        members[record.member_count++] = element;
    }
    if (!members)
        return &ms_no_memory;
    qsort(members, record.member_count, sizeof *members, compare_offsets);
    return ms_types_add(match->type->table, &record, &match->value->element);
}

bool ms_cxx_complete_tuple(ms_cxx_match *match)
{
    uint64_t offset;
    tuple_search search = {match->layout};
    const ms_type *holders = ms_field_find(match->type, match->layout->contents, &offset);
    if (holders)
        search_tuple(&search, holders, offset);
    if (!search.count || search.is_unknown)
        return false;
    ms_error *error = make_record(match, &search);
    ms_swallowed_note_error(error);
    return !error;
}

/* The source's short name for an alternative's type: "string", "vector", "Circle", "int". */
static const char *label_of(ms_arena *arena, const ms_type *type)
{
    const char *name = ms_unqualified(type->canonical->name);
    if (!ms_type_is_record(type) && type->kind != MS_TYPE_ENUM)
        return strchr(type->canonical->name, '<') ? "pointer" : type->canonical->name;
    if (ms_starts_with(type->canonical->name, "std::") && ms_starts_with(name, "basic_"))
        name += strlen("basic_");
    return ms_arena_format(arena, "%.*s", (int)strcspn(name, "<"), name);
}

/* Alternatives whose labels are the same get their indexes after them: "vector#1". */
static bool label_alternatives(ms_arena *arena, ms_contents *alternatives, uint64_t count)
{
    const char *labels[PART_LIMIT];
    for (uint64_t i = 0; i < count; i++)
        if (!(labels[i] = label_of(arena, alternatives[i].part.type)))
            return false;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t alike = 0;
        for (uint64_t k = 0; k < count; k++)
            alike += strcmp(labels[i], labels[k]) == 0;
        ms_contents *own = &alternatives[i];
        own->label = alike > 1 ? ms_arena_format(arena, "%s#%" PRIu64, labels[i], i) : labels[i];
        own->part.step = (ms_step){MS_STEP_METHOD, ms_arena_format(arena, "get<%" PRIu64 ">", i)};
        if (!own->label || !own->part.step.name)
            return false;
    }
    return true;
}

/* A holder has the alternative as a member, or else only bytes for it. */
static const ms_type *find_held(const ms_cxx_layout *layout, const ms_type *holder)
{
    uint64_t offset;
    const ms_type *member = ms_field_find(holder, layout->held, &offset);
    const ms_type *argument = ms_type_argument(holder, 0);
    if (member && argument && strcmp(member->canonical->name, argument->canonical->name) == 0)
        return offset ? NULL : ms_cxx_as_written(member);
    return argument && argument->size <= holder->size ? ms_type_complete_object(argument) : NULL;
}

bool ms_cxx_complete_variant(ms_cxx_match *match)
{
    const ms_cxx_layout *layout = match->layout;
    ms_cxx_details *details = &match->details;
    ms_contents alternatives[PART_LIMIT];
    uint64_t count = 0, start, offset;
    const ms_type *tag = ms_field_find(match->type, layout->tag, &details->tag_offset), *holder;
    if (!tag || tag->kind != MS_TYPE_INT || tag->size > sizeof(uint64_t))
        return false;
    for (const ms_type *rest = ms_field_find(match->type, layout->contents, &start);
         count < PART_LIMIT && (holder = ms_field_find(rest, layout->first, &offset)); count++) {
        alternatives[count] = (ms_contents){{find_held(layout, holder), start + offset}, count};
        if (!alternatives[count].part.type)
            return false;
        rest = ms_field_find(rest, layout->rest, &offset);
        start += offset;
    }
    details->tag_size = tag->size;
    details->alternative_count = count;
    if (count && !(label_alternatives(match->arena, alternatives, count) &&
                   (details->alternatives =
                        ms_arena_copy(match->arena, alternatives, count * sizeof *alternatives))))
        ms_swallowed_note_no_memory();
    return details->alternatives != NULL;
}

bool ms_cxx_read_variant(const ms_value_type *value, ms_space *space, uint64_t address,
                         ms_contents *out)
{
    const ms_cxx_details *details = ms_cxx_details_of(value);
    if (!ms_space_read_unsigned(space, address + details->tag_offset, details->tag_size, &out->tag))
        return false;
    if (out->tag >= details->alternative_count) {
        out->label = "valueless";
        return out->tag == UINT64_MAX >> (64 - 8 * details->tag_size);
    }
    *out = details->alternatives[out->tag];
    out->part.address += address;
    return out->part.type->size != 0;
}
