#include "core/snapshot/object.h"

#include <inttypes.h>

bool ms_bit_ranges_have(const ms_bit_ranges *list, ms_bit_range bits)
{
    MS_EACH (listed, list)
        if (listed->address == bits.address && listed->offset == bits.offset)
            return true;
    return false;
}

ms_error *ms_objects_add(ms_objects *objects, ms_arena *arena, const ms_object *object)
{
    ms_object copy = *object;
    if ((copy.name && !(copy.name = ms_arena_string(arena, copy.name))) ||
        (copy.space && !(copy.space = ms_arena_string(arena, copy.space))))
        return &ms_no_memory;
    return MS_APPEND(objects, copy);
}

/* `*(T *)p` needs no second pair of parentheses, though `((T *)p)->field` does. */
static void add_operand_of_prefix(ms_text *out, const char *name)
{
    size_t length = strlen(name), close = 0;
    for (int depth = 0; name[0] == '(' && close < length; close++) {
        depth += (name[close] == '(') - (name[close] == ')');
        if (!depth)
            break;
    }
    bool unary = name[0] == '(' && (name[1] == '(' || name[1] == '*' || name[1] == '&');
    if (unary && close + 1 == length && !strpbrk(name, "+?|/") && !strstr(name, " - "))
        ms_text_add_bytes(out, name + 1, length - 2);
    else
        ms_text_add(out, name);
}

void ms_object_spell(ms_text *out, const ms_object *object, const char *suffix)
{
    if (object->form == MS_NAME_OF_POINTER && !*suffix) {
        ms_text_add(out, "*");
        add_operand_of_prefix(out, object->name);
    } else if (object->form == MS_NAME_OF_POINTER && *suffix == '.') {
        ms_text_format(out, "%s->%s", object->name, suffix + 1);
    } else if (object->form == MS_NAME_OF_POINTER) {
        ms_text_format(out, "(*%s)%s", object->name, suffix);
    } else if (object->form == MS_NAME_OF_ELEMENTS && !*suffix && object->type) {
        ms_text_add(out, object->name);
        if (object->first_index || object->is_slice)
            ms_text_format(out, "[%" PRIu64 "]", object->first_index);
        ms_text_format(out, "@%" PRIu64, object->type->count);
    } else {
        ms_text_add(out, object->name);
        ms_text_add(out, suffix);
    }
}

void ms_path_add_member(ms_text *suffix, const ms_type *owner, uint64_t offset,
                        const ms_member *member, const ms_member *base)
{
    if (!member->name)
        return;
    ms_text_add(suffix, ".");
    ms_member found;
    if (base && !(ms_type_find_member(owner, member->name, &found) && found.offset == offset))
        ms_text_format(suffix, "%s::", base->type->canonical->name);
    ms_text_add(suffix, member->name);
}

/* The last one wins, since a derived class can reuse the tail padding of its base. */
static const ms_member *member_at(const ms_type *record, uint64_t offset)
{
    const ms_member *found = NULL;
    for (uint32_t i = 0; i < record->member_count && record->members[i].offset <= offset; i++) {
        const ms_member *member = &record->members[i];
        bool is_empty_base = member->is_base && !member->type->member_count;
        if (!member->bit_size && !is_empty_base && offset - member->offset < member->type->size)
            found = member;
    }
    return found;
}

const ms_type ms_innermost = {.name = "", .canonical = &ms_innermost};

static bool is_same_type(const ms_type *a, const ms_type *b)
{
    return a->canonical == b->canonical || strcmp(a->canonical->name, b->canonical->name) == 0;
}

uint64_t ms_path_to_offset(ms_text *suffix, const ms_object *object, uint64_t offset,
                           const ms_type *wanted)
{
    const ms_type *type = object->type, *owner = type;
    const ms_member *base = NULL;
    uint64_t first_index = object->first_index, in_owner = offset;
    /* The best answer so far: the outermost named thing that starts at the address. */
    size_t best_length = suffix->length;
    uint64_t best_rest = offset;
    bool must_index = object->form == MS_NAME_OF_ELEMENTS;

    while (type && (offset || must_index || (wanted && !is_same_type(type, wanted)))) {
        const ms_member *member = type->kind == MS_TYPE_STRUCT ? member_at(type, offset) : NULL;
        if (wanted == MS_INNERMOST && ms_type_is_text(type) && !must_index)
            break;
        if (type->kind == MS_TYPE_ARRAY && type->element->size) {
            type = type->element;
            ms_text_format(suffix, "[%" PRIu64 "]", first_index + offset / type->size);
            offset %= type->size;
            first_index = 0;
        } else if (member) {
            ms_path_add_member(suffix, owner, in_owner - (offset - member->offset), member, base);
            type = member->type;
            offset -= member->offset;
            if (!member->name) {
                base = member->is_base ? member : base;
                continue;
            }
        } else {
            break;
        }
        owner = type;
        in_owner = offset;
        base = NULL;
        if (best_rest || must_index || wanted == MS_INNERMOST ||
            (wanted && is_same_type(type, wanted))) {
            best_length = suffix->length;
            best_rest = offset;
        }
        must_index = false;
    }
    ms_text_truncate(suffix, best_length);
    return best_rest;
}
