/*
 * A program may have several types of one name, such as its own `dict` and that of a library that
 * it includes. The one that a description means is the nearest to the types that it is about.
 */
#include "core/base/hash.h"
#include "core/value/described/binding.h"

enum {
    SEARCH_LIMIT = 20000, /* types */
};

typedef struct seen {
    const ms_type *type;
    UT_hash_handle hh;
} seen;

/* The table's order is that of the search. */
typedef struct {
    seen *types;
    ms_arena arena;
} search;

static void free_search(search *self)
{
    HASH_CLEAR(hh, self->types);
    ms_arena_free(&self->arena);
}

static ms_error *add(search *self, const ms_type *type)
{
    seen *entry;
    HASH_FIND_PTR(self->types, &type, entry);
    if (entry || !type || HASH_COUNT(self->types) == SEARCH_LIMIT)
        return NULL;
    if (!(entry = ms_arena_copy(&self->arena, &(seen){type}, sizeof *entry)))
        return &ms_no_memory;
    HASH_ADD_PTR(self->types, type, entry);
    return ms_hash_check(&entry->hh);
}

static bool has_name(const ms_type *type, const char *name)
{
    return !type->is_opaque &&
           strcmp(ms_without_type_keyword(type->name), ms_without_type_keyword(name)) == 0;
}

ms_error *ms_binding_choose_namesake(const ms_binding *binding, const ms_type *near,
                                     const char *name, const ms_type **out)
{
    MS_AUTO(free_search) search self = {0};
    MS_TRY(add(&self, near ? ms_type_declared(near) : NULL));
    for (size_t i = 0; i < binding->description->rules.count; i++)
        if (!binding->subjects[i].is_ambiguous)
            MS_TRY(add(&self, binding->subjects[i].type));
    *out = NULL;
    for (const seen *next = self.types; next && !*out; next = next->hh.next) {
        const ms_type *type = next->type;
        *out = has_name(type, name)              ? type
               : has_name(type->canonical, name) ? type->canonical
                                                 : NULL;
        MS_TRY(add(&self, type->kind == MS_TYPE_POINTER ? ms_type_pointee(type) : type->element));
        for (uint32_t i = 0; i < type->member_count; i++)
            MS_TRY(add(&self, type->members[i].type));
    }
    return NULL;
}
