#include "core/types/types.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/base/hash.h"
#include "core/base/swallowed.h"

typedef struct {
    const void *from;
    uint64_t kind, count;
} derived_key;

typedef struct {
    derived_key key;
    const ms_type *type;
    UT_hash_handle hh;
} derived_type;

struct ms_types {
    ms_arena arena;
    uint32_t count;
    derived_type *derived;
    const ms_type *last_asked;
    ms_types_extension extension;
};

ms_error *ms_types_create(ms_types **out)
{
    *out = calloc(1, sizeof **out);
    return *out ? NULL : &ms_no_memory;
}

void ms_types_free(ms_types *types)
{
    if (types->extension.destroy)
        types->extension.destroy(types->extension.state);
    HASH_CLEAR(hh, types->derived);
    ms_arena_free(&types->arena);
    free(types);
}

ms_arena *ms_types_arena(ms_types *types)
{
    return &types->arena;
}

ms_error *ms_types_add(ms_types *types, const ms_type *record, const ms_type **out)
{
    ms_type *type = record->name ? ms_arena_copy(&types->arena, record, sizeof *record) : NULL;
    if (!type)
        return &ms_no_memory;
    type->id = types->count++;
    type->table = types;
    type->value_type = NULL;
    type->knows_value_type = false;
    if (!type->canonical)
        type->canonical = type;
    *out = type;
    return NULL;
}

/* Keeping the answer does not change what the type means. */
void ms_type_fix_value_type(const ms_type *type, const struct ms_value_type *value)
{
    ms_type *cache = (ms_type *)type;
    cache->value_type = value;
    cache->knows_value_type = true;
}

void ms_type_keep_value_type(const ms_type *type, const struct ms_value_type *value)
{
    if (!type->knows_value_type) {
        ((ms_type *)type)->asked_before = type->table->last_asked;
        type->table->last_asked = type;
    }
    ms_type_fix_value_type(type, value);
}

void ms_types_forget_value_types(ms_types *types)
{
    for (; types->last_asked; types->last_asked = types->last_asked->asked_before)
        ((ms_type *)types->last_asked)->knows_value_type = false;
}

ms_types_extension *ms_types_extension_of(ms_types *types)
{
    return &types->extension;
}

/* Quicker than uthash's own, and a shaped container asks once for each instance. */
static unsigned hash_of(const derived_key *key)
{
    const uint64_t odd = 0x9e3779b97f4a7c15U;
    return (unsigned)((((uintptr_t)key->from + key->kind) * odd + key->count) * odd >> 32);
}

const ms_type *ms_types_recall(ms_types *types, const void *from, uint64_t kind, uint64_t count)
{
    derived_key key = {from, kind, count};
    derived_type *found;
    HASH_FIND_BYHASHVALUE(hh, types->derived, &key, sizeof key, hash_of(&key), found);
    return found ? found->type : NULL;
}

ms_error *ms_types_remember(ms_types *types, const void *from, uint64_t count,
                            const ms_type *record, const ms_type **out)
{
    derived_type *entry = ms_arena_alloc(&types->arena, sizeof *entry);
    if (!entry)
        return &ms_no_memory;
    MS_TRY(ms_types_add(types, record, out));
    entry->key = (derived_key){from, record->kind, count};
    entry->type = *out;
    HASH_ADD_BYHASHVALUE(hh, types->derived, key, sizeof entry->key, hash_of(&entry->key), entry);
    return ms_hash_check(&entry->hh);
}

/* Where a declarator goes in a type's name: "int[3]" before the "[", "void (*)(int)" at the ")". */
static int declarator_place(const ms_type *type)
{
    const char *name = type->name;
    size_t length = strlen(name);
    /* The parentheses of `real(kind=8)` are no declarator. */
    if (type->language == MS_LANGUAGE_FORTRAN)
        return (int)strcspn(name, "[");
    if (type->canonical != type || ms_type_is_record(type) || type->kind == MS_TYPE_ENUM)
        return (int)length;
    int depth = 0;
    for (size_t i = 0; i < length; i++) {
        depth += (name[i] == '<') - (name[i] == '>');
        if (depth)
            continue;
        if (ms_starts_with(name + i, "(anonymous"))
            i += strcspn(name + i, ")");
        else if (name[i] == '[' || name[i] == ')' || (name[i] == '(' && name[i + 1] != '*'))
            return (int)i;
    }
    return (int)length;
}

const char *ms_types_pointer_name(ms_types *types, const ms_type *pointee, const char *sign)
{
    int place = declarator_place(pointee);
    const char *name = pointee->name, *rest = name + place;
    const char *space = place && strchr("*&( ", name[place - 1]) ? "" : " ";
    bool bracket = *rest == '[' || *rest == '(';
    return ms_arena_format(&types->arena, bracket ? "%.*s%s(%s)%s" : "%.*s%s%s%s", place, name,
                           space, sign, rest);
}

ms_error *ms_types_array_of(ms_types *types, const ms_type *element, uint64_t count,
                            const ms_type **out)
{
    if ((*out = ms_types_recall(types, element, MS_TYPE_ARRAY, count)))
        return NULL;
    ms_type array = {
        .kind = MS_TYPE_ARRAY, .element = element, .count = count, .language = element->language};
    if (__builtin_mul_overflow(element->size, count, &array.size))
        return ms_fail("%" PRIu64 " elements of '%s' do not fit in memory", count, element->name);
    char digits[24] = "";
    if (count)
        snprintf(digits, sizeof digits, "%" PRIu64, count);
    int place = declarator_place(element);
    array.name = ms_arena_format(&types->arena, "%.*s[%s]%s", place, element->name, digits,
                                 element->name + place);
    return ms_types_remember(types, element, count, &array, out);
}

ms_error *ms_types_pointer_to(ms_types *types, const ms_type *pointee, ms_platform platform,
                              const ms_type **out)
{
    if ((*out = ms_types_recall(types, pointee, MS_TYPE_POINTER, platform.pointer_size)))
        return NULL;
    ms_type pointer = {.kind = MS_TYPE_POINTER,
                       .name = ms_types_pointer_name(types, pointee, "*"),
                       .size = platform.pointer_size,
                       .language = pointee->language,
                       .pointee.type = pointee};
    return ms_types_remember(types, pointee, platform.pointer_size, &pointer, out);
}

/* A link caches its answer, which does not change what the type means. */
static const ms_type *follow(const ms_type_link *constant)
{
    ms_type_link *link = (ms_type_link *)constant;
    if (!link->type && link->resolve) {
        const ms_type *(*resolve)(void *, uint64_t) = MS_TAKE(link->resolve);
        uint64_t swallowed_errors = ms_swallowed_count();
        link->type = resolve(link->context, link->key);
        if (!link->type && ms_swallowed_count() != swallowed_errors)
            link->resolve = resolve;
    }
    return link->type;
}

const ms_type *ms_type_pointee(const ms_type *pointer)
{
    return follow(&pointer->canonical->pointee);
}

const ms_type *ms_type_argument(const ms_type *type, uint32_t index)
{
    return index < type->argument_count ? follow(&type->arguments[index]) : NULL;
}

bool ms_type_constant(const ms_type *type, const char *name, uint64_t *out)
{
    for (uint32_t i = 0; i < type->constant_count; i++) {
        if (strcmp(type->constants[i].name, name) == 0) {
            *out = type->constants[i].value;
            return true;
        }
    }
    return false;
}

const ms_type *ms_type_complete_object(const ms_type *type)
{
    const ms_type *placed = type->has_unplaced_bases ? follow(&type->complete_object) : NULL;
    return placed && placed->kind == type->kind && placed->size == type->size ? placed : type;
}

const ms_type *ms_type_innermost(const ms_type *type)
{
    while (type->kind == MS_TYPE_ARRAY)
        type = type->element;
    return type;
}

bool ms_type_is_numeric_array(const ms_type *type)
{
    const ms_type *element = ms_type_innermost(type);
    bool is_plain_integer = element->kind == MS_TYPE_INT && !element->is_char &&
                            !element->is_reversed && element->size <= sizeof(uint64_t);
    return element != type && (element->kind == MS_TYPE_FLOAT || is_plain_integer);
}

/* The rest of `name` after "Base::", or null. */
static const char *after_base(const ms_member *member, const char *name)
{
    const char *base = member->type->canonical->name;
    size_t length = strlen(base);
    bool named =
        member->is_base && ms_starts_with(name, base) && ms_starts_with(name + length, "::");
    return named ? name + length + 2 : NULL;
}

static unsigned count_members(const ms_type *record, const char *name, ms_member *out)
{
    for (uint32_t i = 0; i < record->member_count; i++) {
        if (record->members[i].name && strcmp(record->members[i].name, name) == 0) {
            *out = record->members[i];
            return 1;
        }
    }
    unsigned found = 0;
    /* An anonymous member's fields are the record's own, and hide those of a base. */
    for (int bases = 0; bases < 2 && !found; bases++) {
        for (uint32_t i = 0; i < record->member_count; i++) {
            const ms_member *member = &record->members[i];
            if (member->name || member->is_base != bases)
                continue;
            const char *rest = after_base(member, name);
            ms_member inner = {.type = member->type};
            unsigned matches = count_members(member->type, rest ? rest : name, &inner);
            if (!matches && bases && strcmp(member->type->canonical->name, name) == 0)
                matches = 1;
            if (matches) {
                *out = inner;
                out->offset += member->offset;
            }
            found += matches;
        }
    }
    return found;
}

bool ms_type_find_member(const ms_type *record, const char *name, ms_member *out)
{
    return count_members(record, name, out) == 1;
}
