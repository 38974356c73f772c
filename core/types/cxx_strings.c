#include "core/types/cxx_strings.h"

#include "core/base/array.h"
#include "core/base/ranges.h"

typedef struct {
    const char *outer, *inner; /* the namespaces of the string, and of its arguments */
    const char *nested;        /* what follows its name, for a class within it */
    ms_error *(*make)(const ms_string_parts *parts, const ms_type **out);
} string_class;

static const string_class classes[] = {
    {"std::__cxx11", "std", "", ms_libstdcxx_make_string},
    {"std::__cxx11", "std", "::_Alloc_hider", ms_libstdcxx_make_holder},
    {"std::__1", "std::__1", "", ms_libcxx_make_string},
    {"std::__ndk1", "std::__ndk1", "", ms_libcxx_make_string},
};

/* Each character type, and the integer that it is stored as. */
static const char *const characters[][2] = {{"char", "char"},
                                            {"wchar_t", "i32"},
                                            {"char8_t", "u8"},
                                            {"char16_t", "u16"},
                                            {"char32_t", "u32"}};

ms_error *ms_string_add_record(const ms_string_parts *parts, ms_type_kind kind, const char *name,
                               const ms_member *members, uint32_t count, const ms_type **out)
{
    ms_type record = {.kind = kind, .name = name, .member_count = count};
    for (uint32_t i = 0; i < count; i++)
        record.size = ms_max(record.size, members[i].offset + members[i].type->size);
    record.members = ms_arena_copy(ms_types_arena(parts->types), members, count * sizeof *members);
    return record.members ? ms_types_add(parts->types, &record, out) : &ms_no_memory;
}

static ms_error *find_character(ms_types *types, const char *const names[2], ms_platform platform,
                                const ms_type **out)
{
    MS_TRY(ms_types_builtin(types, names[1], platform, out));
    ms_type own = {MS_TYPE_INT, .name = names[0], .size = (*out)->size,
                   .is_signed = (*out)->is_signed};
    if ((*out)->is_char || (*out = ms_types_recall(types, names, MS_TYPE_INT, 0)))
        return NULL;
    return ms_types_remember(types, names, 0, &own, out);
}

static ms_error *make(ms_types *types, const string_class *class, const char *const character[2],
                      const char *name, ms_platform platform, const ms_type **out)
{
    ms_string_parts parts = {types};
    MS_TRY(find_character(types, character, platform, &parts.character));
    MS_TRY(ms_types_builtin(types, "size_t", platform, &parts.size));
    MS_TRY(ms_types_pointer_to(types, parts.character, platform, &parts.pointer));
    /* Every unit that declares it gets the same record. */
    if ((*out = ms_types_recall(types, class, MS_TYPE_STRUCT, parts.pointer->id)))
        return NULL;
    if (!(parts.name = ms_arena_string(ms_types_arena(types), name)))
        return &ms_no_memory;
    MS_TRY(class->make(&parts, out));
    ms_type kept = **out;
    kept.canonical = NULL;
    return ms_types_remember(types, class, parts.pointer->id, &kept, out);
}

ms_error *ms_types_cxx_string(ms_types *types, const char *name, ms_platform platform,
                              const ms_type **out)
{
    *out = NULL;
    if (!ms_starts_with(name, "std::") || !strstr(name, "::basic_string<"))
        return NULL;
    MS_AUTO(ms_text_free) ms_text known = {0};
    for (const string_class *class = classes; class < classes + MS_COUNT(classes); class ++) {
        for (size_t i = 0; i < MS_COUNT(characters); i++) {
            const char *character = characters[i][0];
            ms_text_truncate(&known, 0);
            ms_text_format(&known,
                           "%s::basic_string<%s, %s::char_traits<%s>, %s::allocator<%s> >%s",
                           class->outer, character, class->inner, character, class->inner,
                           character, class->nested);
            if (strcmp(ms_text_string(&known), name) == 0)
                return make(types, class, characters[i], name, platform, out);
        }
    }
    return ms_text_check(&known);
}
